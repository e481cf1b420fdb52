"""Operands, in one spelling for all that ptxas takes.

Names are those of `scopes`, an integer expression is its value, an address is [base] or
[base+bytes], and a vector register is the list of its lanes, V@x to V@w.
"""

import re

from kmeta.core.text import quoted
from kmeta.frontends.ptx.constants import constant_in, integer_in
from kmeta.frontends.ptx.scopes import Meaning, Scopes

_NAME = r"(?!WARP_SZ\b)[A-Za-z_$%][\w$]*+"
_NAMED = re.compile(rf"([!-]?)\s*+({_NAME})(?:\s*+\.(\w++))?")
_PLACE = re.compile(rf"({_NAME})\s*+(?:\+(.*)|(-\s*+\w++)|\[(.*)\])?", re.DOTALL)
_BRACKETED = re.compile(r"\[(.*)\](?:\s*+\.unified)?", re.DOTALL)
_FLOAT = (
    r"0[fF][0-9a-fA-F]{8}|0[dD][0-9a-fA-F]{16}|(?:\d++\.\d*+|\.\d++|\d++(?=[eE]))(?:[eE][-+]?\d++)?"
)
_SIGNS = r"[-+*/()<>=!\s]"
_OF_FLOATS = re.compile(rf"{_SIGNS}*+(?:(?:{_FLOAT})(?:{_SIGNS}++|\Z))++")
_MARK = re.compile(r"[,(){}\[\]]")
_PAIR = re.compile(rf"(\{{[^{{}}]*+\}}|{_NAME})\s*+\|\s*+({_NAME})")
_VIDEO_SELECTOR = re.compile(r"[bh][0-7]{1,4}")
_LANE_OF = dict(zip("xyzwrgba", "xyzw" * 2, strict=True))
_SPECIAL_VECTOR = re.compile(r"%(?:n?(?:tid|ctaid|clusterid)|cluster_n?ctaid)")
# ptxas works out the bytes of an index in 32 bits.
_MAX_INDEXED_BYTES = 1 << 31


class OperandError(Exception):
    """Its text completes a sentence about the instruction."""


def split_operands(text: str) -> list[str]:
    parts, depth, start = [], 0, 0
    for mark in _MARK.finditer(text):
        if mark[0] != ",":
            depth += 1 if mark[0] in "({[" else -1
        elif not depth:
            parts.append(text[start : mark.start()].strip())
            start = mark.end()
    return [*parts, text[start:].strip()] if text.strip() else []


class Operands:
    """`register_bits` gains the lanes of vector registers as they are named."""

    def __init__(self, scopes: Scopes, register_bits: dict[str, int]) -> None:
        self._scopes, self._register_bits = scopes, register_bits

    def plain(self, text: str) -> str:
        if found := _NAMED.fullmatch(text):
            return self._named(*found.groups())
        if found := _BRACKETED.fullmatch(text):
            first, *coordinates = split_operands(found[1]) or [""]
            return f"[{', '.join([self._address(first), *map(self._list_or_item, coordinates)])}]"
        if found := _PAIR.fullmatch(text):
            return f"{self._list_or_item(found[1])}|{self._item(found[2])}"
        if (found := _PLACE.fullmatch(text)) and found[4] is not None:
            return f"[{self._address(text)}]"
        return self._list_or_item(text)

    def of_call(self, text: str) -> str:
        if text.startswith("(") and text.endswith(")"):
            return f"({', '.join(map(self._item, split_operands(text[1:-1])))})"
        return self._item(text)

    def displaced(self, text: str) -> tuple[str, int] | None:
        """The name and the bytes that are added, of name+bytes or array[index]."""
        found = _PLACE.fullmatch(text)
        if found is None or found.lastindex == 1:
            return None
        name, declaration = self._meaning(found[1])
        number = constant_in(found[found.lastindex or 0])
        if found[4] is None:
            if number is None:
                raise _garbled()
            return name, number
        if declaration is None or not declaration.is_array or declaration.lanes > 1:
            raise OperandError(f"indexes {quoted(found[1])}, which is no array of scalars")
        if number is None or not 0 <= number * declaration.scalar_bytes < _MAX_INDEXED_BYTES:
            raise OperandError(
                "has an index that is not a constant from 0 to 2 GiB, which kmeta does not read; "
                "work out the address in a register"
            )
        return name, number * declaration.scalar_bytes

    def _address(self, text: str) -> str:
        if found := self.displaced(text):
            return f"{found[0]}+{found[1]}"
        return self._item(text)

    def _list_or_item(self, text: str) -> str:
        if text.startswith("{") and text.endswith("}"):
            return f"{{{', '.join(map(self._item, split_operands(text[1:-1])))}}}"
        found = _NAMED.fullmatch(text)
        return self._named(*found.groups()) if found else self._item(text)

    def _item(self, text: str) -> str:
        if found := _NAMED.fullmatch(text):
            if (named := self._named(*found.groups())).startswith("{"):
                raise OperandError(f"has the vector {quoted(text)} where a scalar belongs")
            return named
        if integer_in(text) is not None or _OF_FLOATS.fullmatch(text):
            return text
        if (number := constant_in(text)) is not None:
            return str(number)
        if self.displaced(text):
            raise OperandError(f"has {quoted(text)}, a sum that kmeta reads only in mov and cvta")
        raise _garbled()

    def _named(self, sign: str, written: str, selector: str | None) -> str:
        name, declaration = self._meaning(written)
        if declaration is None and _SPECIAL_VECTOR.fullmatch(name):
            lanes = {letter: f"{name}.{letter}" for letter in "xyzw"}
        elif declaration and declaration.space == "reg" and declaration.lanes > 1:
            lanes = {letter: f"{name}@{letter}" for letter in "xyzw"[: declaration.lanes]}
            self._register_bits |= dict.fromkeys(lanes.values(), 8 * declaration.scalar_bytes)
        elif selector is None:
            return sign + name
        elif _VIDEO_SELECTOR.fullmatch(selector):
            return f"{sign}{name}.{selector}"
        else:
            raise _garbled()
        if selector is None and not sign:
            return f"{{{', '.join(lanes.values())}}}"
        if (lane := lanes.get(_LANE_OF.get(selector or "", ""))) is None:
            raise OperandError(f"names a lane that {quoted(written)} does not have")
        return sign + lane

    def _meaning(self, name: str) -> Meaning:
        if (meaning := self._scopes.meaning_of(name)) is None:
            raise OperandError(f"names {quoted(name)}, whose number is too long")
        return meaning


def _garbled() -> OperandError:
    return OperandError("has garbled operands, or lacks a semicolon")
