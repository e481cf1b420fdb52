"""From a pointer to an access, when the operation is run."""

from collections.abc import Sequence
from typing import Any

from kmeta.core.text import quoted
from kmeta.frontends.common.integers import mistaken_wrap
from kmeta.frontends.common.loading import untraced
from kmeta.frontends.spirv.operations import Thread
from kmeta.frontends.spirv.types import Storage
from kmeta.symbolic import machine
from kmeta.symbolic.conditions import FALSE, TRUE, Condition, below, within
from kmeta.symbolic.terms import ZERO, Term
from kmeta.trace.regions import Region, pointees
from kmeta.trace.steps import Access, Demand

_REMEDIES = {
    "shared": "check the array's size against the work group",
    "local": "check the index against the size of the array",
    "const": "give all the fields that the shader reads, or check the index",
}
_REMEDY = "check its guard, the grid, and the sizes and strides that are passed"
_PRIVATE = (Storage.FUNCTION, Storage.PRIVATE)


def touch(
    thread: Thread,
    address: Term,
    size_bytes: Term,
    storage: int,
    *,
    is_write: bool,
    when: Condition = TRUE,
    alignment_bytes: int = 1,
    demands: Sequence[Demand] = (),
    pointer_bits: int = 64,
    **more: Any,
) -> None:
    """`more` are fields of the access."""
    if thread.steps is None:
        return
    for pointee in pointees(address):
        here, region = when & pointee.when, pointee.region
        if region is None:
            thread.doubt(untraced(pointee.offset), here, is_write=is_write)
            continue
        if complaint := _misuse(region, storage, is_write):
            thread.doubt(complaint, here, is_write=is_write)
            continue
        offset, layout = (
            machine.wrapped(pointee.offset, pointer_bits, is_signed=True),
            region.layout,
        )
        own = [demand._replace(guard=demand.guard & pointee.when) for demand in demands]
        own = [demand for demand in own if demand.is_broken is not FALSE]
        is_within = offset.is_fixed and 0 <= offset.low <= layout.elements - size_bytes.high
        if region.space in ("local", "const") and is_within and not own:
            continue
        guard = thread.path & here
        if (bound := thread.binding.bound.get(region)) is not None:
            is_unbound = ~within(offset, bound[0], -size_bytes + bound[1]) & below(ZERO, size_bytes)
            complaint = f"only {bound[1] - bound[0]} bytes from offset {bound[0]} are bound"
            own.append(Demand(guard, is_unbound, complaint))
        wraps, meant = mistaken_wrap(thread, layout, offset, size_bytes)
        access = Access(
            thread.site,
            guard,
            thread.trips,
            is_write=is_write,
            region=region,
            offset=offset,
            size_bytes=size_bytes,
            alignment_bytes=min(alignment_bytes, region.alignment_bytes),
            demands=own,
            wraps=wraps,
            meant_offset=meant,
            remedy=_REMEDIES.get(region.space, _REMEDY),
            **more,
        )
        thread.note(access)


def _misuse(region: Region, storage: int, is_write: bool) -> str | None:
    name = quoted(region.name)
    if is_write and region.is_read_only:
        return f"{name} is constant, and may not be written"
    is_shared, is_private = region.space == "shared", region.space == "local"
    # A built-in variable is private here, whatever its class is said to be.
    if storage == Storage.GENERIC or (is_private and storage != Storage.WORKGROUP):
        return None
    if is_shared != (storage == Storage.WORKGROUP) or storage in _PRIVATE:
        return f"{name} is in another address space than its pointer says"
    return None
