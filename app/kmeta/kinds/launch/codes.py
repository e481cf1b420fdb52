"""The codes of findings about a launch as a whole."""

from kmeta.core.findings import Codes

CODES = Codes(
    # Only a recorded program can have the last three.
    errors=["arguments_differ", "launch_refused", "bad_free", "copy_out_of_bounds", "host_pointer"]
)
finding = CODES.finding
