"""Fewer blocks and trips that stand for all of them, each with a weight.

*Folding* is exact. Away from its ends, a block's number or a trip seldom bears on the guard. If it
also moves the address only linearly, two of its values cost the same when they move it equally far
modulo a period. So one value of each class is enough. *Sampling* is not exact: it keeps both ends,
cuts the rest into equal stretches, and draws one value from each.
"""

from math import gcd
from random import Random
from typing import NamedTuple

from kmeta.symbolic.conditions import Condition
from kmeta.symbolic.rewriting import Substitution
from kmeta.symbolic.terms import Term, Variable

# How many values at the low and the high end may meet the guard's edges.
_MARGINS = ((0, 0), (0, 1), (1, 1), (2, 2), (8, 8))


class Choice(NamedTuple):
    """Some values of a variable, and how many each stands for."""

    values: tuple[int, ...]
    weights: tuple[int, ...]


def folded(
    variable: Variable, values: range, guard: Condition, offset: Term, period_bytes: int | None
) -> Choice | None:
    """With no period, only a variable that leaves the address alone is folded."""
    step_bytes = offset.weight_of(variable)
    if variable in offset.without(variable).variables or (step_bytes and period_bytes is None):
        return None
    classes = 1 if period_bytes is None else period_bytes // gcd(period_bytes, step_bytes)
    for below, above in _MARGINS:
        if not (inner := values[below : len(values) - above]):
            break
        stand_in = Variable(inner[0], inner[-1])
        if stand_in not in Substitution({variable: stand_in.term})(guard).variables:
            weights = dict.fromkeys(values[:below], 1)
            weights |= {at: len(inner[at - inner[0] :: classes]) for at in inner[:classes]}
            weights |= dict.fromkeys(values[len(values) - above :], 1)
            return Choice(tuple(weights), tuple(weights.values()))
    return None


def sampled(values: range, count: int) -> Choice:
    """Seeded, so that one launch always gets one answer."""
    inner, draw = values[1:-1], Random(len(values)).choice
    stretches = [
        inner[len(inner) * place // count : len(inner) * (place + 1) // count]
        for place in range(count)
    ]
    return Choice((values[0], *map(draw, stretches), values[-1]), (1, *map(len, stretches), 1))
