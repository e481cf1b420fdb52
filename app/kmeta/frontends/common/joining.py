"""Where paths meet."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import Any

from kmeta.frontends.common.blocks import Block
from kmeta.frontends.common.state import AnyState
from kmeta.symbolic.conditions import Condition, all_of, any_path
from kmeta.symbolic.selection import Cell, chosen
from kmeta.symbolic.terms import TooDeepError, Unknown

Arrivals = dict[Block[Any], list[AnyState]]

_NEVER_SET = Unknown("a register that is not set on every path")
_TOO_DEEP = Unknown("a choice among too many paths to follow")


def joined(states: Sequence[AnyState], block: Block[Any]) -> AnyState:
    """As they come to the block. No thread is on two of the paths."""
    first = states[0]
    if len(states) == 1:
        return first
    changed = set[str]()
    for earlier, later in pairwise(states):
        changed.update(later.registers.may_differ_from(earlier.registers))
    names = sorted(name for name in changed if first.flow.is_live(name, block))
    held = [[state.registers.get(name) for name in names] for state in states]
    choices = _choices(states) if names else []
    cells = {}
    for name, arms in zip(names, zip(*held, strict=True), strict=True):
        bits = first.flow.bits_of(name)
        try:
            cells[name] = _one_of(choices, [arm or first.unknown(bits, _NEVER_SET) for arm in arms])
        except TooDeepError:
            cells[name] = first.unknown(bits, _TOO_DEEP)
    return replace(
        first,
        registers=first.registers.updated(cells),
        path=any_path(state.path for state in states),
        share=sum((state.share for state in states), Fraction()),
    )


def _choices(states: Sequence[AnyState]) -> list[Condition]:
    shared = frozenset.intersection(*(frozenset(state.path.conjuncts) for state in states))
    return [all_of(set(state.path.conjuncts) - shared) for state in states]


def _one_of(choices: Sequence[Condition], cells: Sequence[Cell]) -> Cell:
    cell = cells[-1]
    for choice, other in zip(reversed(choices[:-1]), reversed(cells[:-1]), strict=True):
        cell = chosen(choice, other, cell)
    return cell
