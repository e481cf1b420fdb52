"""What the solver process can be asked about terms. Arguments and answers are plain values."""

from collections.abc import Sequence
from importlib import import_module

from kmeta.prover.isl.points import Polyhedron, coordinates, piece_around, point_where
from kmeta.symbolic.conditions import Condition, all_of, equal
from kmeta.symbolic.terms import Variable


def answer(module: str, function: str, *arguments: object) -> object:
    """Layouts and loop nests have questions of their own, and share this process."""
    return getattr(import_module(module), function)(*arguments)


def find_point(question: Condition, variables: Sequence[Variable]) -> list[int] | None:
    """Values for the variables, at which the question holds."""
    point = point_where(question)
    return None if point is None else [point.get(variable, variable.low) for variable in variables]


def find_unreached(indices: Sequence[Variable], reaches: Sequence[Condition]) -> list[int] | None:
    """Values of the indices at which no other variables can make any of the conditions hold.

    Each point that is reached is taken away together with the whole piece around it.
    """
    left = Polyhedron(indices).points.to_set()
    while (values := coordinates(left)) is not None:
        there = all_of(equal(index.term, at) for index, at in zip(indices, values, strict=True))
        for reach in reaches:
            if (point := point_where(reach & there)) is not None:
                point |= zip(indices, values, strict=True)
                left = left.subtract(piece_around(reach, point, indices)).coalesce()
                break
        else:
            return values
    return None
