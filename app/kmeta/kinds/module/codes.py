"""The codes of a comparison of two builds."""

from kmeta.core.findings import Codes

CODES = Codes(
    errors=[
        "spills_grew",
        "stack_grew",
        "occupancy_fell",
        "arguments_changed",
        "target_lost",
        "nothing_read",
        "over_limit",
    ],
    warnings=["kernel_lost", "new_kernel_spills", "not_compared"],
)
finding = CODES.finding
