"""Rolling unrolled accesses up again, so that a tile's 64 stores make one question and not 2,080.

Accesses of one line that agree in all but a constant in their offsets become one access with a
variable for each stride among those constants.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from kmeta.symbolic.terms import Term, variable_below
from kmeta.trace.steps import Access, Step, Trace


def rolled_up(trace: Trace, parts_families: Callable[[Step], bool]) -> Trace:
    """A family takes the place of its first member, so it spans no step whose order matters."""
    families: dict[object, list[Step]] = {}
    stretch = 0
    for step in trace.steps:
        stretch += (stands_alone := parts_families(step))
        key: object = step
        if isinstance(step, Access) and not stands_alone:
            key = stretch, _likeness(step)
        families.setdefault(key, []).append(step)
    return replace(trace, steps=[step for family in families.values() for step in _merged(family)])


def _likeness(access: Access) -> object:
    place = access.site.file, access.site.line, access.guard, tuple(access.trips), access.moment
    reach = access.region, access.offset.parts, access.size_bytes, access.alignment_bytes
    manner = access.is_atomic, access.is_update, access.is_block_scoped, access.is_by_warp
    return (
        place,
        reach,
        manner,
        access.moves_data,
        access.is_remote,
        access.is_write and (access.uniform_value(),),
    )


def _merged(family: list[Step]) -> Iterator[Step]:
    first, constants = (
        family[0],
        {step.offset.constant for step in family if isinstance(step, Access)},
    )
    if isinstance(first, Access) and (spread := _spread(sorted(constants))) is not None:
        yield replace(first, offset=first.offset - first.offset.constant + spread)
    else:
        yield from family


def _spread(constants: Sequence[int]) -> Term | None:
    """A term that takes just these values, if they are runs of one stride and length, and so on."""
    if len(constants) == 1:
        return Term(constants[0])
    stride = constants[1] - constants[0]
    in_run = [value == constants[0] + place * stride for place, value in enumerate(constants)]
    length = [*in_run, False].index(False)
    starts = constants[::length]
    if [start + place * stride for start in starts for place in range(length)] != list(constants):
        return None
    outer = _spread(starts)
    return None if outer is None else outer + variable_below(length, name="copy") * stride
