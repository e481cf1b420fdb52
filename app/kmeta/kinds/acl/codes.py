"""The codes of findings about Arm Compute Library tensors."""

from kmeta.core.findings import Codes

CODES = Codes(
    warnings=[
        "element_count_overflow",
        "narrowed_sub_tensor",
        "outside_dispatch",
        "relative_ignored",
    ]
)
finding = CODES.finding
