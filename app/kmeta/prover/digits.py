"""Splitting an equation between two offsets into one for each digit.

If 400*row + 4*column equals 400*row' + 4*column', and the guards keep both columns below 100, then
the rows are equal and so are the columns. In general the light parts of the two sides differ by a
multiple of the heavy parts' common weight. Where their bounds leave one such multiple the equation
falls in two, and where they leave none it cannot hold.
"""

from collections.abc import Sequence
from math import gcd

from kmeta.prover.facts import Facts
from kmeta.symbolic.arithmetic import Floor, Modulus, Quotient, Remainder, floor, modulus
from kmeta.symbolic.terms import Atom, Term

Equation = tuple[Term, Term]

_Division = Floor | Modulus | Quotient | Remainder


def digit_equations(equation: Equation, facts: tuple[Facts, Facts]) -> list[Equation] | None:
    """Equations that together say the same, or None if it cannot hold.

    Each side has its own facts, and its variables take their values apart from the other side's.
    """
    weights = sorted({abs(weight) for side in equation for _, weight in side.parts})
    for cut in [0, *range(len(weights) - 1, 0, -1), len(weights)]:
        heavy = weights[cut:]
        left, right = (
            Term(side.constant, tuple(part for part in side.parts if abs(part[1]) not in heavy))
            for side in equation
        )
        low = -facts[0].greatest(-left) - facts[1].greatest(right)
        high = facts[0].greatest(left) + facts[1].greatest(-right)
        if not heavy:
            return [equation] if low <= 0 <= high else None
        step = gcd(*heavy)
        carry = high - high % step
        if carry < low:
            return None
        if cut and carry - step < low:
            fine = digit_equations((left, right + carry), facts)
            coarse = digit_equations((equation[0] - left + carry, equation[1] - right), facts)
            return None if fine is None or coarse is None else fine + coarse
    raise AssertionError("the last cut leaves no heavy part")


def same_atoms(equations: Sequence[Equation], facts: tuple[Facts, Facts]) -> set[Atom]:
    """The atoms that must have one value on both sides. A quotient and a remainder fix a term."""
    same: set[Atom] = set()
    waiting = list(equations)
    while waiting:
        left, right = waiting.pop()
        if left != right or len(left.parts) != 1 or left.parts[0][0] in same:
            continue
        same.add(left.parts[0][0])
        for atom in [atom for atom in same if isinstance(atom, _Division)]:
            if _other_half(atom) <= same:
                dividend = atom.operands[0]
                waiting += digit_equations((dividend, dividend), facts) or []
    return same


def _other_half(atom: Atom) -> set[Atom]:
    dividend, divisor = atom.operands
    if isinstance(atom, Quotient | Remainder):
        halves: set[Atom] = {Quotient.of(dividend, divisor), Remainder.of(dividend, divisor)}
        return halves.union(part for part, _ in divisor.parts)
    half = (modulus if isinstance(atom, Floor) else floor)(dividend, divisor)
    return {part for part, _ in half.parts}
