"""Holding each reference of an argument to its document, with a witness and a cure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from kmeta.analysis.nests.nest import Reference
from kmeta.analysis.nests.proof import Iterations
from kmeta.core.budget import checkpoint
from kmeta.core.errors import KmetaError
from kmeta.core.findings import Finding
from kmeta.core.integers import INT32_MAX, INT32_MIN
from kmeta.core.layout import Layout
from kmeta.core.text import clipped, counted
from kmeta.kinds.kernel.codes import finding
from kmeta.kinds.kernel.model import Argument
from kmeta.symbolic.expressions import total


@dataclass(frozen=True)
class ArgumentBounds:
    argument: Argument
    path: str
    layout: Layout
    iterations: Iterations

    def findings(self, references: Sequence[Reference]) -> Iterator[Finding]:
        for number, reference in enumerate(references):
            try:
                yield from self._outside(number, reference)
                yield from self._overflowing(number, reference)
            except KmetaError as refusal:
                if refusal.code not in ("too_hard", "unsupported"):
                    raise
                checkpoint()
                what = self.argument.reference_text(number)
                message = f"whether {what} stays in bounds is open: {refusal.detail}"
                yield finding("not_proved", self._path_of(number), message)

    def _outside(self, number: int, reference: Reference) -> Iterator[Finding]:
        for axis, index in enumerate(reference):
            first = self.layout.mins[axis]
            last = first + self.layout.extents[axis] - 1
            for side, excess in (("before", index * -1 + first), ("after", index - last)):
                if (iteration := self.iterations.worst(excess)) is None:
                    continue
                witness = self._witness(reference, iteration)
                missing = excess.value_at(iteration)
                witness["padding"] = {"axis": axis, side: missing}
                written = self.argument.references[number][axis]
                limit, end = (f">= {first}", "start") if side == "before" else (f"<= {last}", "end")
                witness["guard"] = f"{written} {limit}"
                cure = f"guard it with {clipped(written, 80)} {limit}"
                if (loop := self.iterations.curing_range(excess)) is not None:
                    witness["loop"] = {"name": loop.name, "min": loop.min, "extent": loop.extent}
                    cure = f"run {loop.name} from {loop.min} to {loop.interval[1]}"
                cure += f", or add {counted(missing, 'element')} at the {end} of axis {axis}"
                fault = f"outside {self.layout.axis_text(axis)}"
                yield finding(
                    "out_of_bounds",
                    f"{self._path_of(number)}/{axis}",
                    f"{self._story(number, witness)}, {fault}; {cure}",
                    witness,
                )

    def _overflowing(self, number: int, reference: Reference) -> Iterator[Finding]:
        layout, size = self.layout, self.layout.element_size
        lowest_byte, highest_byte = INT32_MIN * size, INT32_MAX * size + size - 1
        if lowest_byte <= layout.begin_offset and layout.end_offset - size <= highest_byte:
            return
        steps = zip(reference, layout.mins, layout.byte_strides, strict=True)
        offset = total((index - low) * stride for index, low, stride in steps) + layout.first_offset
        for excess in (offset - highest_byte, offset * -1 + lowest_byte):
            if (iteration := self.iterations.worst(excess)) is not None:
                witness = self._witness(reference, iteration)
                witness["element_offset"] = index = witness["byte_offset"] // size
                fault = f"{index} elements from the base, which int32 cannot hold"
                message = f"{self._story(number, witness)}, {fault}; index with 64 bits"
                yield finding("index_overflow", self._path_of(number), message, witness)

    def _witness(self, reference: Reference, iteration: dict[str, int]) -> dict[str, Any]:
        point = [index.value_at(iteration) for index in reference]
        return {
            "argument": self.argument.name,
            "iteration": iteration,
            **self.layout.witness(point),
        }

    def _story(self, number: int, witness: dict[str, Any]) -> str:
        verb = "reads" if number < len(self.argument.reads) else "writes"
        when = ", ".join(f"{name}={value}" for name, value in witness["iteration"].items())
        place = f"byte {witness['address']}"
        if self.layout.address is not None:
            place = f"{witness['address']:#x}"
        what = f"{self.argument.reference_text(number)} {verb} {witness['point']} at {place}"
        return f"{what} when {clipped(when, 200)}" if when else what

    def _path_of(self, number: int) -> str:
        return self.path + self.argument.reference_path(number)
