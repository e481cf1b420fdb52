"""The codes of findings about Halide buffers."""

from kmeta.core.findings import Codes

CODES = Codes(
    errors=[
        "allocation_too_large",
        "bad_dimensions",
        "bad_type",
        "constraint_violated",
        "device_dirty_on_cpu",
        "device_interface_no_device",
        "extents_too_large",
        "host_and_device_dirty",
        "host_is_null",
        "no_device_interface",
        "unaligned_host",
    ],
    warnings=[
        "bounds_query",
        "coordinate_overflow",
        "device_dropped",
        "element_count_overflow",
        "inconsistent_device_state",
        "lanes_ignored",
    ],
)
finding = CODES.finding
