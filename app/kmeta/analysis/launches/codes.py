"""The codes of findings about the accesses of real code."""

from kmeta.core.findings import Codes

CODES = Codes(
    errors=[
        "assert_fails",
        "barrier_divergence",
        "data_race",
        "index_wraps",
        "misaligned_access",
        "not_fully_written",
    ],
    warnings=["outside_image", "unwritten_read", "warp_race", "write_race"],
)
finding = CODES.finding
