"""Which of a kernel's compiled forms NVIDIA's driver loads on a chip."""

from collections.abc import Iterable

from kmeta.analysis.chips import runs_on, sm_number


def latest_targets(code_format: str, targets: Iterable[str], chip: str | None) -> list[str]:
    """The latest that run on the chip. sm_90 and sm_90a are equally late, so both are given."""
    running = {target for target in targets if not chip or runs_on(code_format, target, chip)}
    latest = max((sm_number(target) or 0 for target in running), default=0)
    return sorted(target for target in running if (sm_number(target) or 0) == latest)
