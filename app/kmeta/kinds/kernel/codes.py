"""The codes of findings about kernels."""

from kmeta.core.findings import Codes

CODES = Codes(
    errors=["repeated_binding", "write_to_read_only"],
    warnings=["aliased_arguments", "never_runs", "rounding_differs", "tile_past_extent"],
)
finding = CODES.finding
