"""The largest execution window for given steps, and the padding that it needs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple

from pydantic import Field

from kmeta.analysis.layouts.overlap import overlap
from kmeta.core.errors import KmetaError
from kmeta.core.integers import INT32_MAX, Int32, Whole
from kmeta.core.layout import Layout
from kmeta.core.model import Model, Result, at_most
from kmeta.kinds.acl.tensor import MAX_ACL_AXES, AclPadding, AclTensor
from kmeta.kinds.document import check_same_length

Step = Annotated[int, Whole(1, INT32_MAX)]


class AclWindowAxis(Model):
    """One axis of a window, in elements. `end` is exclusive."""

    start: Int32 = 0
    end: Int32 = 1
    step: Int32 = 1

    @property
    def items(self) -> int:
        return (self.end - self.start) // self.step


class AclAccessBox(Model):
    """The box that one work item touches, relative to its position."""

    min: Annotated[list[Int32], at_most(MAX_ACL_AXES)]
    extent: Annotated[list[Step], at_most(MAX_ACL_AXES)]

    def model_post_init(self, _: object, /) -> None:
        check_same_length(self, "min", "extent")


class AclWindowResult(Result):
    """A window, and what it asks of the tensor."""

    window: list[AclWindowAxis]
    padding: AclPadding = Field(description="What the window needs, whatever the tensor has.")
    fits: bool = Field(
        description="Every byte touched is in the allocation, and no overhang hits an element."
    )


class _Sweep(NamedTuple):
    """On one axis, `items` stretches of `width` indices, `step` apart."""

    first: int
    items: int
    step: int
    width: int

    @property
    def end(self) -> int:
        return self.first + (self.items - 1) * self.step + self.width

    def below(self, limit: int) -> Iterator["_Sweep"]:
        if self.first >= limit:
            return
        if self.width >= self.step:
            yield _Sweep(self.first, 1, 1, min(self.end, limit) - self.first)
            return
        whole = max(0, min(self.items, (limit - self.first - self.width) // self.step + 1))
        if whole:
            yield self._replace(items=whole)
        if whole < self.items and (start := self.first + whole * self.step) < limit:
            yield _Sweep(start, 1, 1, limit - start)

    def mirrored(self) -> "_Sweep":
        return self._replace(first=-self.end)

    def outside(self, extent: int) -> Iterator["_Sweep"]:
        yield from self.below(0)
        yield from (part.mirrored() for part in self.mirrored().below(-extent))


def largest_window(
    tensor: AclTensor, steps: Sequence[int], border: AclPadding, access: AclAccessBox | None
) -> AclWindowResult:
    extents = [*tensor.shape, *[1] * MAX_ACL_AXES][:MAX_ACL_AXES]
    skipped = [(border.left, border.right), (border.top, border.bottom)][: tensor.native_rank]
    window, sweeps = [], []
    for axis, extent in enumerate(extents):
        # Like the library, take steps and borders on x and y only, and on y only from rank 2.
        before, after = skipped[axis] if axis < len(skipped) else (0, 0)
        step = steps[axis] if axis < min(len(skipped), len(steps)) else 1
        items = -(-max(0, extent - before - after) // step)
        bounds = {"start": before, "end": before + items * step, "step": step}
        window.append(AclWindowAxis._from_computed(bounds))
        has_box = access is not None and axis < len(access.min)
        lead, width = (access.min[axis], access.extent[axis]) if access and has_box else (0, step)
        sweeps.append(_Sweep(before + lead, items, step, width))
    shown = window[: len(tensor.shape)]
    if not all(sweep.items for sweep in sweeps):
        return AclWindowResult(window=shown, padding=AclPadding(), fits=True)
    x, y = sweeps[:2]
    needs = {"top": -y.first, "right": x.end - extents[0]}
    needs |= {"bottom": y.end - extents[1], "left": -x.first}
    padding = AclPadding._from_computed({side: max(0, need) for side, need in needs.items()})
    return AclWindowResult(window=shown, padding=padding, fits=_fits(tensor, extents, sweeps))


def _fits(tensor: AclTensor, extents: list[int], sweeps: list[_Sweep]) -> bool:
    elements = replace(
        tensor.layout(),
        mins=[0] * MAX_ACL_AXES,
        extents=extents,
        byte_strides=tensor.geometry().strides,
    )
    touched = _swept(elements, sweeps)
    if touched.begin_offset < 0 or touched.end_offset > (elements.memory.allocation_size or 0):
        return False
    for axis, sweep in enumerate(sweeps):
        for overhang in sweep.outside(extents[axis]):
            answer = overlap(
                _swept(elements, [*sweeps[:axis], overhang, *sweeps[axis + 1 :]]),
                elements,
                needs_solver=True,
            )
            if answer.reason is not None:
                raise KmetaError("too_hard", answer.reason, "/doc")
            if answer.overlaps == "yes":
                return False
    return True


def _swept(tensor: Layout, sweeps: Sequence[_Sweep]) -> Layout:
    """The touched elements as a view with two axes for each: the item, and the place within it."""
    pairs = list(zip(sweeps, tensor.byte_strides, strict=True))
    return replace(
        tensor,
        mins=[0] * 2 * len(sweeps),
        extents=[count for sweep in sweeps for count in (sweep.width, sweep.items)],
        byte_strides=[step for sweep, stride in pairs for step in (stride, stride * sweep.step)],
        first_offset=tensor.offset_of([sweep.first for sweep in sweeps]),
    )
