"""The codes of findings about Beignet's image sets and programs."""

from kmeta.core.findings import Codes

CODES = Codes(
    errors=[
        "blank_device",
        "constant_outside_data",
        "not_an_image_argument",
        "relocation_outside_constants",
        "repeated_index",
        "repeated_register",
        "slot_outside_curbe",
        "unknown_device",
    ],
    warnings=[
        "index_outside_table",
        "maps_disagree",
        "repeated_kernel",
        "slot_without_patch",
        "unsorted_images",
    ],
)
finding = CODES.finding
