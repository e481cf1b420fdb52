"""Reading index expressions and guards. Nothing that a user writes is ever executed."""

import re
from collections.abc import Collection, Mapping
from itertools import islice
from typing import Literal

from kmeta.analysis.expressions.guards import Comparison, Division, Guard, Junction
from kmeta.analysis.expressions.sums import Expression, call, total, variable
from kmeta.core.budget import checkpoint
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.limits import MAX_NESTING
from kmeta.core.text import quoted, suggestion

NAME_PATTERN = r"[A-Za-z_][A-Za-z0-9_]*"

_TOKEN = re.compile(r"[A-Za-z0-9_.]+|[<>=!]=|<<|>>|//|&&|\|\||\S")
_NUMBER = re.compile(r"0[xX][0-9a-fA-F]{1,24}|0|[1-9][0-9]{0,28}")
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
# From the loosest to the tightest, as in C and in Python.
_JUNCTIONS: tuple[tuple[Literal["and", "or"], tuple[str, ...]], ...] = (
    ("or", ("||", "or")),
    ("and", ("&&", "and")),
    ("or", ("|",)),
    ("and", ("&",)),
)
# Products of 64-bit values must fit; the cap keeps "9*9*9*…" from growing without end.
_MAX_NUMBER_BITS = 160


def parse_expression(
    text: str, names: Collection[str], constants: Mapping[str, int], path: str = ""
) -> Expression:
    return parse_index(text, names, constants, path)[0]


def parse_index(
    text: str, names: Collection[str], constants: Mapping[str, int], path: str = ""
) -> tuple[Expression, list[Division]]:
    """An expression, and the divisions that were written in it."""
    if text in names:
        return variable(text), []
    parser = _Parser(text, names, constants, path)
    expression = parser.sum(depth=0)
    parser.expect("", "an operator or the end")
    return expression, parser.divisions


def parse_guard(
    text: str, names: Collection[str], constants: Mapping[str, int], path: str = ""
) -> Guard:
    """Comparisons, which may be chained as in `0 <= x < n`, joined, and put in parentheses."""
    parser = _Parser(text, names, constants, path)
    guard = parser.guard(depth=0)
    parser.expect("", "an operator or the end")
    return guard


class _Parser:
    def __init__(
        self, text: str, names: Collection[str], constants: Mapping[str, int], path: str
    ) -> None:
        checkpoint()
        self._text, self._names, self._constants, self._path = text, names, constants, path
        self._tokens: list[str] = [*_TOKEN.findall(text), ""]
        self._next = 0
        self.divisions: list[Division] = []

    def accept(self, token: str) -> bool:
        if self._tokens[self._next] != token:
            return False
        self._next += 1
        return True

    def expect(self, token: str, wanted: str) -> None:
        if not self.accept(token):
            raise self._unexpected(wanted)

    def guard(self, depth: int, level: int = 0) -> Guard:
        if level == len(_JUNCTIONS):
            return self._simple_guard(depth)
        word, signs = _JUNCTIONS[level]
        parts = [self.guard(depth, level + 1)]
        while any(map(self.accept, signs)):
            parts.append(self.guard(depth, level + 1))
        return Junction(word, tuple(parts)) if len(parts) > 1 else parts[0]

    def _simple_guard(self, depth: int) -> Guard:
        self._check_depth(depth)
        if not self._opens_guard():
            return self._comparisons(depth)
        self._next += 1
        inner = self.guard(depth + 1)
        self.expect(")", "')'")
        return inner

    def _opens_guard(self) -> bool:
        """Whether a parenthesis comes next that holds a comparison, as no expression's does."""
        unclosed = 0
        for token in islice(self._tokens, self._next, None):
            unclosed += {"(": 1, ")": -1}.get(token, 0)
            if unclosed <= 0:
                return False
            if token in _COMPARISONS:
                return True
        return False

    def _comparisons(self, depth: int) -> Guard:
        chain = []
        self.divisions = []
        left = self.sum(depth)
        while (sign := self._tokens[self._next]) in _COMPARISONS:
            self._next += 1
            right = self.sum(depth)
            divisions = tuple(self.divisions)
            if sign in ("==", "!="):
                chain.append(Comparison(left - right, "==" if sign == "==" else "!=", divisions))
            else:
                margin = right - left if sign[0] == "<" else left - right
                chain.append(Comparison(margin if sign[-1] == "=" else margin - 1, ">=", divisions))
            left = right
        if not chain:
            raise self._unexpected(f"a comparison ({' '.join(_COMPARISONS)})")
        return Junction("and", tuple(chain)) if len(chain) > 1 else chain[0]

    def sum(self, depth: int) -> Expression:
        parts = [self._product(depth)]
        while (sign := self._tokens[self._next]) in ("+", "-"):
            self._next += 1
            part = self._product(depth)
            parts.append(part if sign == "+" else part * -1)
        return total(parts) if len(parts) > 1 else parts[0]

    def _product(self, depth: int) -> Expression:
        left = self._factor(depth)
        while (sign := self._tokens[self._next]) in ("*", "/", "//", "%"):
            checkpoint()
            at = self._next
            self._next += 1
            right = self._factor(depth)
            if sign == "*":
                left = self._multiplied(left, right, at)
            elif right.terms or right.constant <= 0:
                raise self._refusal(f"'{sign}' needs a positive constant on its right", at)
            else:
                self.divisions.append(Division(left, right.constant))
                left = left % right.constant if sign == "%" else left // right.constant
                self._check_depth(_nesting(left))
        return left

    def _multiplied(self, left: Expression, right: Expression, at: int) -> Expression:
        if left.terms and right.terms:
            raise self._refusal("a product of two variables is not affine", at)
        product = left * right.constant if left.terms else right * left.constant
        numbers = [product.constant, *(weight for _, weight in product.terms)]
        if max(map(abs, numbers)).bit_length() > _MAX_NUMBER_BITS:
            raise self._refusal(f"the product needs more than {_MAX_NUMBER_BITS} bits", at)
        return product

    def _factor(self, depth: int) -> Expression:
        self._check_depth(depth)
        at, token = self._next, self._tokens[self._next]
        if not token or not (token in "+-(" or token[0].isalnum() or token[0] == "_"):
            raise self._unexpected("a number, a name or '('")
        self._next += 1
        if token in ("+", "-"):
            return self._factor(depth + 1) * (1 if token == "+" else -1)
        if token == "(":
            inner = self.sum(depth + 1)
            self.expect(")", "')'")
            return inner
        if token[0].isdigit():
            if not _NUMBER.fullmatch(token):
                wish = "write an integer such as 12 or 0xc, and a product as 2*i"
                raise self._refusal(f"cannot read {quoted(token)}: {wish}", at)
            return Expression(int(token, 0))
        if self.accept("("):
            return self._extreme(token, depth + 1, at)
        if token in self._names:
            return variable(token)
        if token in self._constants:
            return Expression(self._constants[token])
        hint = suggestion(token, [*self._names, *self._constants])
        raise self._refusal(f"unknown name {quoted(token)}; {hint}", at)

    def _extreme(self, function: str, depth: int, at: int) -> Expression:
        if function.lower() not in ("min", "max"):
            raise self._refusal(f"unknown function {quoted(function)}; known: min, max", at)
        left = self.sum(depth)
        self.expect(",", "','")
        right = self.sum(depth)
        self.expect(")", "')'")
        return call("min" if function.lower() == "min" else "max", left, right)

    def _check_depth(self, depth: int) -> None:
        if depth > MAX_NESTING:
            raise self._refusal(f"it nests more than {MAX_NESTING} deep", self._next)

    def _unexpected(self, wanted: str) -> KmetaError:
        token = self._tokens[self._next]
        found = quoted(token) if token else "the end"
        if token in (">>", "<<", "&", "|", "^"):
            found += "; there are no bit operations, so write i>>1 as i/2 and i&31 as i%32"
        return self._refusal(f"expected {wanted}, found {found}", self._next)

    def _refusal(self, cause: str, token_number: int) -> KmetaError:
        token = next(islice(_TOKEN.finditer(self._text), token_number, None), None)
        position = (token.start() if token else len(self._text)) + 1
        return malformed(f"position {position} of {quoted(self._text)}: {cause}", self._path)


def _nesting(expression: Expression) -> int:
    calls = [atom for atom, _ in expression.terms if not isinstance(atom, str)]
    return max((1 + max(_nesting(one.left), _nesting(one.right)) for one in calls), default=0)
