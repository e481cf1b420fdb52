"""The size of a float, as a test on its bits.

A float is an unknown integer here. The maths library tests |x| against a constant and then indexes
a table by x's exponent, so `sinf` is proved only if that test says something about the bits. Above
zero, floats are in the same order as their bits, and every negative float's bits are below them.
"""

import re
from typing import cast

from kmeta.frontends.ptx.instructions import Instruction, ValueType
from kmeta.symbolic import machine
from kmeta.symbolic.arithmetic import modulus
from kmeta.symbolic.conditions import Condition, at_most, below
from kmeta.symbolic.selection import select
from kmeta.symbolic.terms import ZERO, Term

BITS = ValueType("s", 32)
_SIGN, _INFINITY, _LEAST_NORMAL = 1 << 31, 0x7F800000, 0x00800000
_SIZE = re.compile(r"abs(\.ftz)?\.f32")
_TEST = re.compile(r"setp\.(eq|ne|lt|le|gt|ge)(u?)(?:\.ftz)?\.f32")
_CONSTANT = re.compile(r"0[fF]([0-9a-fA-F]{8})")


def is_followed(instruction: Instruction) -> bool:
    if _SIZE.fullmatch(instruction.opcode):
        return len(instruction.operands) == 2
    is_test = (
        _TEST.fullmatch(instruction.opcode)
        and len(instruction.operands) == 3
        and len(instruction.results) == 1
    )
    return bool(is_test) and _LEAST_NORMAL <= _constant_of(instruction) <= _INFINITY


def result_of(instruction: Instruction, bits: Term) -> Term | Condition:
    size = modulus(bits, _SIGN)
    if (test := _TEST.fullmatch(instruction.opcode)) is None:
        return (
            select(below(size, _LEAST_NORMAL), ZERO, size) if "ftz" in instruction.words else size
        )
    holds = machine.compared(cast(machine.Relation, test[1]), bits, Term(_constant_of(instruction)))
    is_number = at_most(size, _INFINITY)
    return holds | ~is_number if test[2] else holds & is_number


def _constant_of(instruction: Instruction) -> int:
    found = _CONSTANT.fullmatch(instruction.operands[-1])
    return int(found[1], 16) if found else 0
