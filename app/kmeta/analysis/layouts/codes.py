"""The codes of findings about layouts."""

from kmeta.core.findings import Codes

CODES = Codes(
    errors=["alignment_violated", "tensor_map_refused"],
    warnings=[
        "address_imprecise",
        "address_unknown",
        "other_address_space",
        "self_overlap",
        "use_after_free",
    ],
)
finding = CODES.finding
