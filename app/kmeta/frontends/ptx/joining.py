"""Where paths meet."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from kmeta.frontends.ptx.blocks import Block
from kmeta.frontends.ptx.state import Cell, State
from kmeta.symbolic.conditions import Condition, all_of, any_path
from kmeta.symbolic.selection import chosen
from kmeta.symbolic.terms import Unknown

Arrivals = dict[Block, list[State]]

_NEVER_SET = Unknown("a register that is not set on every path")


def joined(states: Sequence[State], live: set[str]) -> State:
    """No thread is on two of the paths."""
    if len(states) == 1:
        return states[0]
    shared = frozenset.intersection(*(frozenset(one.path.conjuncts) for one in states))
    choices = [all_of(part for part in one.path.conjuncts if part not in shared) for one in states]
    first, registers = states[0], {}
    for name in sorted(live):
        cells = [one.registers.get(name) for one in states]
        if any(cells):
            bits = first.flow.body.bits_of(name) or 64
            registers[name] = _one_of(
                choices, [cell or first.unknown(bits, _NEVER_SET) for cell in cells]
            )
    path, share = (
        any_path(one.path for one in states),
        sum((one.share for one in states), Fraction()),
    )
    return replace(first, registers=registers, path=path, share=share)


def _one_of(choices: Sequence[Condition], cells: Sequence[Cell]) -> Cell:
    cell = cells[-1]
    for choice, other in zip(reversed(choices[:-1]), reversed(cells[:-1]), strict=True):
        cell = chosen(choice, other, cell)
    return cell
