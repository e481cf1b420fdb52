"""The codes of findings about SYCL accessors."""

from kmeta.core.findings import Codes

CODES = Codes(
    errors=[
        "bad_image_format",
        "bad_image_mode",
        "bad_pitch",
        "empty_image",
        "linear_filter_on_integers",
        "no_init_on_read",
        "origin_without_sub_buffer",
        "repeat_needs_normalized",
        "sub_buffer_misaligned",
    ],
    warnings=["allocation_grown", "dpcpp_refuses", "offset_with_no_offset"],
)
finding = CODES.finding
