"""The codes of findings about a launch as a whole."""

from kmeta.core.findings import Codes

CODES = Codes(errors=["arguments_differ", "launch_refused"])
finding = CODES.finding
