"""Which tile sizes fit a device."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import product
from math import inf, prod

from pydantic import Field

from kmeta.analysis.chips import CHIPS
from kmeta.analysis.nests.nest import LoopRange
from kmeta.core.budget import report_progress
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.limits import MAX_FIT_COMBINATIONS
from kmeta.core.model import Maybe, Result, added
from kmeta.core.text import pointer, quoted, suggestion
from kmeta.kinds.devices import Device
from kmeta.kinds.kernel.model import Kernel
from kmeta.kinds.kernel.nest import Nest
from kmeta.kinds.kernel.staging import in_whole_tiles, tiled_arguments
from kmeta.prover.solver import GaveUp, attempt


class Fitting(Result):
    """One choice of tile sizes that fits."""

    tile_sizes: dict[str, int]
    bytes: int
    bytes_per_iteration: float = Field(description="One copy of the tiles over one full tile.")
    unstaged_bytes: int | None = Field(
        default=None,
        description="The tiles of written arguments that are not staged, which live in registers. "
        "Null where the solver cannot size them.",
    )
    past_registers: bool = added(False, "Those tiles leave none of the device's registers free.")
    whole_tile_bytes: Maybe[int] = Field(
        default=None, description="`bytes` as a compiler counts, where a tile outgrows its loop."
    )


class FitResult(Result):
    """The choices that fit, best reuse first."""

    fitting: list[Fitting]
    rejected: int
    reason: Maybe[str] = Field(default=None, description="Where nothing fits: by how much.")


def fitting_tile_sizes(
    kernel: Kernel,
    choices: Mapping[str, Sequence[int]],
    device: Device,
    copies: int,
    max_unstaged_bytes: int | None,
) -> FitResult:
    if (budget := device.local_memory_size) is None:
        raise malformed("fit needs the device's local_memory_size", "/device")
    nest = kernel.nest()
    combinations = _combinations(nest.loops, choices)
    sizing = _Sizing(nest, kernel.local_memory_bytes(copies), copies, device)
    ranked, least_bytes, least_unstaged_bytes = [], inf, inf
    for number, sizes in enumerate(combinations):
        report_progress(number, len(combinations))
        loops = [loop._replace(tile=sizes.get(loop.name, loop.tile)) for loop in nest.loops]
        one_copy, needed = sizing.staged_bytes(loops)
        least_bytes = min(least_bytes, needed)
        if needed > budget:
            continue
        unstaged = sizing.unstaged_bytes(loops, is_needed=max_unstaged_bytes is not None)
        if (
            unstaged is not None
            and max_unstaged_bytes is not None
            and unstaged > max_unstaged_bytes
        ):
            least_unstaged_bytes = min(least_unstaged_bytes, unstaged)
            continue
        iterations = prod(loop.tile_extent for loop in loops)
        cost = Fraction(one_copy, iterations or 1)
        choice = Fitting(
            tile_sizes=sizes,
            bytes=needed,
            bytes_per_iteration=float(cost),
            unstaged_bytes=unstaged,
            past_registers=sizing.is_past_registers(unstaged),
            whole_tile_bytes=sizing.whole_tile_bytes(loops),
        )
        ranked.append(((cost, -iterations, number), choice))
    reason = f"the smallest choice needs {least_bytes} bytes, and the device has {budget}"
    if least_bytes <= budget:
        reason = (
            f"the choices that fit local memory have at least {least_unstaged_bytes} unstaged "
            f"bytes, and {max_unstaged_bytes} are allowed"
        )
    return FitResult(
        fitting=[choice for _, choice in sorted(ranked)],
        rejected=len(combinations) - len(ranked),
        reason=None if ranked else reason,
    )


class _Sizing:
    def __init__(self, nest: Nest, local_bytes: int, copies: int, device: Device) -> None:
        self._staged = tiled_arguments(nest, staged=True)
        for one in self._staged:
            if one.argument.relation is not None:
                detail = "a relation has its tile sizes built in; give reads and writes instead"
                raise KmetaError("invalid_document", detail, f"{one.path}/relation")
        self._written = [one for one in tiled_arguments(nest, staged=False) if one.argument.writes]
        self._local_bytes, self._copies = local_bytes, copies
        chip = device.architecture
        self._register_bytes = None if chip is None else CHIPS[chip].register_bytes

    def staged_bytes(self, loops: Sequence[LoopRange]) -> tuple[int, int]:
        """One copy of the tiles, and all that local memory holds."""
        sizes = [(one.one_copy_bytes(loops), one.argument.copies) for one in self._staged]
        copied = sum(size * (copies or self._copies) for size, copies in sizes)
        return sum(size for size, _ in sizes), copied + self._local_bytes

    def whole_tile_bytes(self, loops: list[LoopRange]) -> int | None:
        whole = in_whole_tiles(loops)
        return None if whole == loops else self.staged_bytes(whole)[1]

    def unstaged_bytes(self, loops: Sequence[LoopRange], *, is_needed: bool) -> int | None:
        def measure() -> int:
            return sum(one.one_copy_bytes(loops) for one in self._written)

        size = measure() if is_needed else attempt(measure)
        return None if isinstance(size, GaveUp) else size

    def is_past_registers(self, unstaged_bytes: int | None) -> bool:
        return self._register_bytes is not None and (unstaged_bytes or 0) >= self._register_bytes


def _combinations(
    loops: Sequence[LoopRange], choices: Mapping[str, Sequence[int]]
) -> list[dict[str, int]]:
    names = [loop.name for loop in loops]
    if unknown := choices.keys() - names:
        name = min(unknown)
        detail = f"the kernel has no loop {quoted(name)}; {suggestion(name, names)}"
        raise malformed(detail, pointer("choices", name))
    distinct = [dict.fromkeys(sizes) for sizes in choices.values()]
    if (count := prod(map(len, distinct))) > MAX_FIT_COMBINATIONS:
        detail = f"{count:,} combinations are past the limit of {MAX_FIT_COMBINATIONS:,}"
        raise KmetaError("too_large", detail, "/choices")
    return [dict(zip(choices, sizes, strict=True)) for sizes in product(*distinct)]
