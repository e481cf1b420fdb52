"""Terms and conditions as z3 has them, written from what each node means."""

import z3

from kmeta.frontends.common.carried import Placeholder
from kmeta.symbolic.applied import Applied
from kmeta.symbolic.arithmetic import Floor, Modulus, Product, Quotient, Remainder
from kmeta.symbolic.bits import Bitwise
from kmeta.symbolic.conditions import AllOf, AnyOf, NotNegative
from kmeta.symbolic.machine import Overflow
from kmeta.symbolic.selection import Select
from kmeta.symbolic.tables import Lookup
from kmeta.symbolic.terms import Node, Term, Variable, nodes_under
from kmeta.trace.regions import Region, Window


def _bitwise(operation, left, right, bits):
    """Bit by bit, as z3 is slow to pass between integers and bit vectors."""
    join = {"and": z3.And, "or": z3.Or, "xor": z3.Xor}[operation]
    total = -z3.If(join(left < 0, right < 0), 1 << bits, 0)
    for place in range(bits):
        is_set = join(*(side / (1 << place) % 2 == 1 for side in (left, right)))
        total += z3.If(is_set, 1 << place, 0)
    return total


def _lookup(offset, offsets, values):
    if len(values) == 1:
        return z3.IntVal(values[0])
    half = len(values) // 2
    lower, upper = (
        _lookup(offset, offsets[part], values[part]) for part in (slice(half), slice(half, None))
    )
    return z3.If(offset < offsets[half], lower, upper)


# Only the range of these is known.
_BOUNDED = None
# Every divisor is positive, and z3 then rounds down.
_MEANINGS = {
    Variable: _BOUNDED,
    Placeholder: _BOUNDED,
    Region: _BOUNDED,
    Window: _BOUNDED,
    Applied: _BOUNDED,
    Floor: lambda value, divisor: value / divisor,
    Quotient: lambda value, divisor: value / divisor,
    Modulus: lambda value, divisor: value % divisor,
    Remainder: lambda value, divisor: value % divisor,
    Product: lambda left, right: left * right,
    Overflow: lambda value, period, lowest: (value - lowest) % period + lowest,
    Bitwise: _bitwise,
    Lookup: _lookup,
    Select: z3.If,
    NotNegative: lambda value: value >= 0,
    AllOf: lambda *parts: z3.And(*parts, True),
    AnyOf: lambda *parts: z3.Or(*parts, False),
}


class Translation:
    def __init__(self):
        self._formulas = {}

    def __call__(self, operand):
        if isinstance(operand, Term):
            parts = (weight * self(atom) for atom, weight in operand.parts)
            return z3.Sum(z3.IntVal(operand.constant), *parts)
        if not isinstance(operand, Node):
            return operand
        if operand not in self._formulas:
            self._formulas[operand] = self._formula_of(operand)
        return self._formulas[operand]

    def ranges_in(self, *conditions):
        """Of the variables and the functions. z3 works out all others by itself."""
        return [
            z3.And(node.low <= self(node), self(node) <= node.high)
            for node in nodes_under(*conditions)
            if _MEANINGS[type(node)] is _BOUNDED
        ]

    def _formula_of(self, node):
        if (meaning := _MEANINGS[type(node)]) is _BOUNDED:
            return z3.FreshInt()
        operands = list(map(self, node.operands))
        if isinstance(node, Bitwise):
            ends = (end for term in node.operands[1:] for end in (term.low, term.high))
            operands.append(max(end.bit_length() for end in ends))
        return meaning(*operands)
