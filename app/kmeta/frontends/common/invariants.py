"""What stays true of carried values that fit no rule, such as the ends of a binary search.

Guess, then prove. The guesses are that a value stays on one side of some first value, or of another
carried value. Those that hold at the start are assumed together, and any that one trip can break is
dropped, until none can. What is left holds on every trip, by induction.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import permutations
from typing import NamedTuple

from kmeta.core.budget import OutOfWorkError, WorkLimit, affordable_work
from kmeta.prover.prover import Prover
from kmeta.symbolic.conditions import TRUE, Condition, all_of, at_most, below, not_negative
from kmeta.symbolic.rewriting import Substitution
from kmeta.symbolic.terms import TooDeepError
from kmeta.trace.recurrences import Update

_MAX_UPDATES = 6
_SECONDS = 0.5

# Guesses of which each implies the next, so that only the first needs to be tried.
_Chain = list[Condition]


class Invariants(NamedTuple):
    # For each update, the least and the greatest value.
    ranges: list[tuple[int, int]]
    # On the placeholders.
    relations: Condition = TRUE


def invariants_of(
    updates: Sequence[Update], path: Condition, goes_on: Condition, prover: Prover, *, relates: bool
) -> Invariants:
    """`path` leads to the loop. Relations are looked for only if it `relates`."""
    plain = [
        (min(first.low, after.low), max(first.high, after.high)) for _, first, after in updates
    ]
    if not 0 < len(updates) <= _MAX_UPDATES:
        return Invariants(plain)
    bounds = list(_bounds(updates, plain))
    relations = list(_relations(updates, path, prover)) if relates else []
    with WorkLimit(affordable_work(_SECONDS)), suppress(OutOfWorkError, TooDeepError):
        _drop_the_broken([*bounds, *relations], updates, path & goes_on, prover)
        facts = prover.facts(_strongest(bounds))
        proved = (facts.range_of(update.before) for update in updates)
        ranges = [(max(a[0], b[0]), min(a[1], b[1])) for a, b in zip(plain, proved, strict=True)]
        return Invariants(ranges, _strongest(relations))
    return Invariants(plain)


def _bounds(updates: Sequence[Update], plain: Sequence[tuple[int, int]]) -> Iterator[_Chain]:
    ends = {end for update in updates for end in (update.first.low, update.first.high)}
    near = {0, *(end + step for end in ends for step in (-1, 0, 1))}
    for (before, first, _), its_range in zip(updates, plain, strict=True):
        limits = sorted(near.union(its_range))
        yield [not_negative(before.term - low) for low in reversed(limits) if low <= first.low]
        yield [at_most(before.term, high) for high in limits if high >= first.high]


def _relations(updates: Sequence[Update], path: Condition, prover: Prover) -> Iterator[_Chain]:
    pairs = list(permutations([update.before.term for update in updates], 2))
    for first in dict.fromkeys(update.first for update in updates if not update.first.is_fixed):
        for update in updates:
            pairs += [(update.before.term, first), (first, update.before.term)]
    at_first = Substitution({update.before: update.first for update in updates})
    for left, right in pairs:
        guesses = below(left, right), at_most(left, right)
        yield [guess for guess in guesses if prover.is_plainly_never(path, ~at_first(guess))]


def _drop_the_broken(
    chains: list[_Chain], updates: Sequence[Update], goes_on: Condition, prover: Prover
) -> None:
    onward = Substitution({update.before: update.after for update in updates})
    is_settled = False
    while not is_settled:
        is_settled = True
        for chain in chains:
            while chain and not prover.is_never(goes_on & _strongest(chains), ~onward(chain[0])):
                del chain[0]
                is_settled = False


def _strongest(chains: list[_Chain]) -> Condition:
    return all_of(chain[0] for chain in chains if chain)
