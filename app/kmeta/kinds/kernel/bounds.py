"""Holding a reference to its argument's document, with a witness and a cure."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from kmeta.analysis.expressions.sums import Expression, total
from kmeta.analysis.nests.proof import Iterations
from kmeta.core.findings import Finding
from kmeta.core.integers import INT32_MAX, INT32_MIN
from kmeta.core.layout import Layout
from kmeta.core.text import clipped, counted
from kmeta.kinds.kernel.codes import finding
from kmeta.kinds.kernel.nest import Reference
from kmeta.prover.solver import GaveUp, attempt


def when(iteration: dict[str, int]) -> str:
    values = ", ".join(f"{name}={value}" for name, value in iteration.items())
    return f" when {clipped(values, 200)}" if values else ""


@dataclass(frozen=True)
class ReferenceBounds:
    reference: Reference
    layout: Layout
    pointer_offset: int
    # Those that make the reference.
    iterations: Iterations

    def findings(self) -> Iterator[Finding]:
        for question in self._questions():
            answer = attempt(question)
            if isinstance(answer, GaveUp):
                message = f"whether {self.reference.text} stays in bounds is open: {answer.reason}"
                yield finding("not_proved", self.reference.path, message)
                return
            if answer is not None:
                yield answer

    def _questions(self) -> Iterator[partial[Finding | None]]:
        layout, size = self.layout, self.layout.element_size
        for axis in range(layout.rank):
            yield partial(self._outside, axis, "before")
            yield partial(self._outside, axis, "after")
        lowest = self.pointer_offset + INT32_MIN * size
        highest = self.pointer_offset + INT32_MAX * size + size - 1
        if layout.begin_offset < lowest or layout.end_offset - size > highest:
            offset = self._offset()
            yield partial(self._overflowing, offset + layout.first_offset - highest)
            yield partial(self._overflowing, offset * -1 - layout.first_offset + lowest)

    def _offset(self) -> Expression:
        """In bytes, from the first element."""
        steps = zip(self.reference.indices, self.layout.mins, self.layout.byte_strides, strict=True)
        return total((index - low) * stride for index, low, stride in steps)

    def _stays_within(self, size_bytes: int) -> bool:
        begin = self._offset() + self.layout.first_offset
        excesses = begin * -1, begin + self.layout.element_size - size_bytes
        return all(self.iterations.worst(excess) is None for excess in excesses)

    def _outside(self, axis: int, side: str) -> Finding | None:
        index, first = self.reference.indices[axis], self.layout.mins[axis]
        last = first + self.layout.extents[axis] - 1
        if side == "before":
            excess, limit, end = index * -1 + first, f">= {first}", "start"
        else:
            excess, limit, end = index - last, f"<= {last}", "end"
        if (iteration := self.iterations.worst(excess)) is None:
            return None
        witness, missing = self._witness(iteration), excess.value_at(iteration)
        written = self.reference.written
        witness["padding"] = {"axis": axis, side: missing}
        witness["guard"] = f"{written.indices[axis]} {limit}"
        if (size_bytes := self.layout.memory.allocation_size) is not None:
            witness["inside_allocation"] = attempt(partial(self._stays_within, size_bytes)) is True
        cure = f"guard it with {clipped(written.indices[axis], 80)} {limit}"
        if (loop := self.iterations.curing_range(excess)) is not None:
            witness["loop"] = {"name": loop.name, "min": loop.min, "extent": loop.extent}
            cure = f"run {loop.name} from {loop.min} to {loop.interval[1]}"
        cure += f", or add {counted(missing, 'element')} at the {end} of axis {axis}"
        return finding(
            "out_of_bounds",
            f"{self.reference.argument_path}{written.index_path}/{axis}",
            f"{self._story(witness)}, outside {self.layout.axis_text(axis)}; {cure}",
            witness,
        )

    def _overflowing(self, excess: Expression) -> Finding | None:
        if (iteration := self.iterations.worst(excess)) is None:
            return None
        witness = self._witness(iteration)
        index = (witness["byte_offset"] - self.pointer_offset) // self.layout.element_size
        fault = f"{index} elements from the pointer, which int32 cannot hold"
        message = f"{self._story(witness)}, {fault}; index with 64 bits"
        witness["element_offset"] = index
        return finding("index_overflow", self.reference.path, message, witness)

    def _witness(self, iteration: dict[str, int]) -> dict[str, Any]:
        point = [index.value_at(iteration) for index in self.reference.indices]
        name = self.reference.argument_name
        return {"argument": name, "iteration": iteration, **self.layout.witness(point)}

    def _story(self, witness: dict[str, Any]) -> str:
        verb = "writes" if self.reference.written.is_write else "reads"
        place = f"byte {witness['address']}"
        if self.layout.memory.address is not None:
            place = f"{witness['address']:#x}"
        reach = f"{verb} {witness['point']} at {place}{when(witness['iteration'])}"
        return f"{self.reference.text} {reach}"
