"""Literals, and constant expressions as ptxas works them out."""

import math
import operator
import re
import struct
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from kmeta.core.budget import checkpoint
from kmeta.core.limits import MAX_CODE_NESTING
from kmeta.symbolic.floats.formats import F32, F64, Format
from kmeta.trace.steps import WARP_THREADS

_INTEGER = re.compile(r"(-?)(0[xX][0-9a-fA-F]{1,32}|0[bB][01]{1,64}|0[0-7]{0,22}|[1-9]\d{0,19})U?")
_FLOAT = re.compile(
    r"0[fF]([0-9a-fA-F]{8})"
    r"|([-+]?)\s*+(?:0[dD]([0-9a-fA-F]{16})|((?:\d++\.\d*+|\.\d++|\d++(?=[eE]))(?:[eE][-+]?\d++)?))"
)
# With no space after it, a % starts a name.
_TOKEN = re.compile(r"\(\s*+\.[su]64\s*+\)|%?\w++|<<|>>|[<>=!]=|&&|\|\||\S")
_BITS = 64
_LOOSEST_FIRST = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {sign: level for level, signs in enumerate(_LOOSEST_FIRST) for sign in signs.split()}
_TESTS: dict[str, Callable[[int, int], bool]] = {
    "||": lambda left, right: bool(left or right),
    "&&": lambda left, right: bool(left and right),
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "|": operator.or_,
    "^": operator.xor,
    "&": operator.and_,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda left, right: abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1),
    "%": operator.mod,
}


@lru_cache(maxsize=4_096)
def integer_in(text: str) -> int | None:
    if text == "WARP_SZ":
        return WARP_THREADS
    if (found := _INTEGER.fullmatch(text)) is None:
        return None
    number = int(found[2], 8 if found[2].isdecimal() and found[2][0] == "0" else 0)
    if number >> _BITS:
        return None
    return -number if found[1] else number


@lru_cache(maxsize=4_096)
def float_bits_in(text: str, form: Format) -> int | None:
    """A literal is a double, and is rounded to the instruction's type, unless it is spelt 0f."""
    if (found := _FLOAT.fullmatch(text)) is None or form not in (F32, F64):
        return None
    if found[1]:
        return int(found[1], 16) if form == F32 else None
    value = float(found[4]) if found[4] else struct.unpack(">d", bytes.fromhex(found[3]))[0]
    if math.isnan(value):
        # The bits of a NaN are kept only where they are spelt out.
        return int(found[3], 16) if form == F64 and not found[2] else None
    return form.bits_nearest(-value if found[2] == "-" else value)


def count_in(text: str) -> int | None:
    """A length, an alignment or a directive's number, which is never an expression."""
    number = integer_in(text.strip())
    return None if number is None or number < 0 else number


def constant_in(text: str) -> int | None:
    """None unless it is an expression of integers whose value is defined."""
    if (number := count_in(text)) is not None:
        return number
    try:
        return _Expression(text).value()
    except (_NotConstantError, ZeroDivisionError):
        return None


class _NotConstantError(Exception):
    pass


class _Number(NamedTuple):
    value: int
    is_unsigned: bool = False


def _typed(value: int, is_unsigned: bool) -> _Number:
    low = 0 if is_unsigned else -(1 << _BITS - 1)
    return _Number((value - low) % (1 << _BITS) + low, is_unsigned)


def _combined(sign: str, left: _Number, right: _Number) -> _Number:
    if sign in ("<<", ">>"):
        if not 0 <= right.value < _BITS:
            raise _NotConstantError
        shifted = left.value << right.value if sign == "<<" else left.value >> right.value
        return _typed(shifted, left.is_unsigned)
    is_unsigned = left.is_unsigned or right.is_unsigned or sign == "%"
    values = _typed(left.value, is_unsigned).value, _typed(right.value, is_unsigned).value
    if sign in _TESTS:
        return _Number(int(_TESTS[sign](*values)))
    return _typed(_ARITHMETIC[sign](*values), is_unsigned)


class _Expression:
    def __init__(self, text: str) -> None:
        self._tokens = (found[0] for found in _TOKEN.finditer(text))
        self._next = next(self._tokens, "")

    def value(self) -> int:
        number = self._choice(0)
        self._expect("")
        return number.value

    def _take(self) -> str:
        taken, self._next = self._next, next(self._tokens, "")
        return taken

    def _expect(self, token: str) -> None:
        if self._take() != token:
            raise _NotConstantError

    def _choice(self, depth: int) -> _Number:
        condition = self._binary(0, depth)
        if self._next != "?":
            return condition
        self._take()
        when_true = self._choice(depth + 1)
        self._expect(":")
        when_false = self._choice(depth + 1)
        return when_true if condition.value else when_false

    def _binary(self, loosest: int, depth: int) -> _Number:
        left = self._unary(depth)
        while (level := _PRECEDENCE.get(self._next, -1)) >= loosest:
            checkpoint()
            sign = self._take()
            left = _combined(sign, left, self._binary(level + 1, depth + 1))
        return left

    def _unary(self, depth: int) -> _Number:
        if depth > MAX_CODE_NESTING:
            raise _NotConstantError
        token = self._take()
        if (literal := integer_in(token)) is not None:
            return _Number(literal, token.endswith("U") or literal >= 1 << _BITS - 1)
        if token == "(":
            inner = self._choice(depth + 1)
            self._expect(")")
            return inner
        if token not in ("+", "-", "!", "~") and not token.startswith("("):
            raise _NotConstantError
        value, is_unsigned = self._unary(depth + 1)
        if token == "!":
            return _Number(int(not value))
        if token == "~":
            return _typed(~value, is_unsigned=True)
        if token.startswith("("):
            return _typed(value, is_unsigned="u" in token)
        return _typed(-value if token == "-" else value, is_unsigned)
