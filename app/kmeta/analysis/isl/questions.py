"""What the solver process can be asked. Arguments and answers are plain values."""

from collections.abc import Iterable, Sequence

import islpy as isl

from kmeta.analysis.expressions.guards import Guard
from kmeta.analysis.expressions.sums import Expression, total, variable
from kmeta.analysis.isl.boxes import axis_box
from kmeta.analysis.isl.relations import read_relation
from kmeta.analysis.isl.translate import Space, greatest
from kmeta.analysis.nests.nest import AxisBox, Indices, LoopRange
from kmeta.core.errors import KmetaError
from kmeta.core.limits import MAX_AXES
from kmeta.prover.isl.points import coordinates


def solve_sum(terms: Sequence[tuple[int, int]], low: int, high: int) -> list[int] | None:
    space = Space(map(str, range(len(terms))))
    named = list(zip(space.names, terms, strict=True))
    value = space.text(total(variable(name) * step for name, (step, _) in named))
    ranges = [space.within(name, 0, most) for name, (_, most) in named]
    return coordinates(space.where([*ranges, f"{low} <= {value} <= {high}"]))


def worst_iteration(
    loops: Sequence[LoopRange], guards: Sequence[Guard], excess: Expression
) -> dict[str, int] | None:
    space = Space(loop.name for loop in loops)
    conditions = [space.within(loop.name, *loop.interval) for loop in loops]
    conditions += map(space.condition, guards)
    failing = space.where([*conditions, f"{space.text(excess)} > 0"])
    if (most := greatest(space.values(excess, failing))) is None:
        return None
    worst = failing.intersect(space.where([f"{space.text(excess)} = {most}"]))
    return dict(zip(space.names, coordinates(worst) or [], strict=True))


def nest_axis(loops: Sequence[LoopRange], indices: Sequence[Expression]) -> AxisBox:
    used = _used(loops, indices)
    access = _access(used, [indices[0]])
    for index in indices[1:]:
        access = access.union(_access(used, [index]))
    box = axis_box(access, [loop.tile_variable for loop in used if loop.tile_count > 1])
    assert box is not None, "loops are finite"
    return box


def references_meet(loops: Sequence[LoopRange], first: Indices, second: Indices) -> bool:
    used = _used(loops, [*first, *second])
    return not _access(used, first).intersect(_access(used, second)).is_empty()


def relation_box(text: str) -> tuple[list[str], list[AxisBox]] | str:
    """The variables and the box of a relation, or why it has none."""
    relation, names = read_relation(text)
    rank = relation.dim(isl.dim_type.out)
    if rank > MAX_AXES:
        raise KmetaError("too_large", f"the relation is past the limit of {MAX_AXES} axes")
    if relation.is_empty():
        return "empty"
    box = []
    for axis in range(rank):
        access = relation.project_out(isl.dim_type.out, axis + 1, rank - axis - 1)
        if (bound := axis_box(access.project_out(isl.dim_type.out, 0, axis), names)) is None:
            return "unbounded"
        box.append(bound)
    return names, box


def _used(loops: Sequence[LoopRange], indices: Iterable[Expression]) -> list[LoopRange]:
    names = {name for index in indices for name in index.names}
    return [loop for loop in loops if loop.name in names]


def _access(loops: Sequence[LoopRange], reference: Indices) -> isl.Map:
    """The map from the numbers of the tiles to the elements that the reference reaches."""
    space = Space(loop.name for loop in loops)
    tiles = [
        (variable(one.name) - one.min) // one.tile_extent for one in loops if one.tile_count > 1
    ]
    domain = space.where(space.within(loop.name, *loop.interval) for loop in loops)

    def map_to(values: Iterable[Expression]) -> isl.Map:
        outputs = isl.Map.from_domain(domain)
        for value in values:
            outputs = outputs.flat_range_product(isl.Map.from_pw_aff(space.function(value)))
        return outputs

    return map_to(tiles).reverse().apply_range(map_to(reference))
