"""The codes of findings about the rules that several kinds share."""

from kmeta.core.findings import Codes

CODES = Codes(
    errors=["launch_refused", "over_budget", "zero_element_size"],
    warnings=["left_behind", "type_assumed"],
)
finding = CODES.finding
