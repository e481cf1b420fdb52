"""The codes of findings about the accesses of real code."""

from kmeta.core.findings import Codes

CODES = Codes(
    errors=["assert_fails", "index_wraps", "misaligned_access", "not_fully_written"],
    warnings=["write_race"],
)
finding = CODES.finding
