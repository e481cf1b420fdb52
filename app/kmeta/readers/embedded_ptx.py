"""Finding the PTX of one kernel inside a binary."""

from kmeta.analysis.chips import runs_on, sm_number
from kmeta.core.errors import KmetaError
from kmeta.frontends.call import chosen_kernel
from kmeta.kinds.module.selection import Selection
from kmeta.readers.files import read_file
from kmeta.readers.harvest import Harvest
from kmeta.readers.piece import Piece


class _PtxHarvest(Harvest):
    def __init__(self) -> None:
        super().__init__(Selection(None, None))
        self.codes: dict[str, dict[str, str]] = {}

    def takes(self, name: str) -> bool:
        return False

    def note_ptx(self, code: str, target: str, names: list[str]) -> None:
        for name in names:
            self.codes.setdefault(name, {}).setdefault(target, code)


def embedded_ptx(piece: Piece, kernel: str | None, chip: str | None) -> tuple[str, str]:
    """The code and the kernel's whole name, for the latest target that the chip runs."""
    harvest = _PtxHarvest()
    read_file(piece, harvest)
    if not harvest.codes:
        detail = "this binary holds no PTX; build it with -gencode arch=compute_80,code=compute_80"
        raise KmetaError("unsupported", detail)
    name = chosen_kernel(list(harvest.codes), kernel)
    by_target = harvest.codes[name]
    target = max(
        by_target, key=lambda one: (not chip or runs_on("ptx", one, chip), sm_number(one) or 0)
    )
    return by_target[target], name
