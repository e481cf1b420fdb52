"""The codes of findings about layouts."""

from kmeta.core.findings import Codes

CODES = Codes(warnings=["address_unknown", "other_address_space", "self_overlap"])
finding = CODES.finding
