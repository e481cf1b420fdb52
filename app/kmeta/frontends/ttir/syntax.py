"""A parsed op, and the parts of its text."""

import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from os.path import basename
from typing import NamedTuple

from kmeta.core.errors import KmetaError
from kmeta.core.text import quoted
from kmeta.frontends.call import bad_code
from kmeta.frontends.ttir.types import Type, read_type
from kmeta.trace.steps import Site

VALUE = re.compile(r"%[-\w.$]+(?:#\d+)?")
_PUNCTUATION = re.compile(r"->|[<(\[{>)\]},:]| to ")


class Parameter(NamedTuple):
    name: str
    type: Type
    divisibility: int = 1


@dataclass
class Block:
    label: str = ""
    parameters: list[Parameter] = field(default_factory=list)
    ops: list["Op"] = field(default_factory=list)


@dataclass(eq=False)
class Op:
    """`text` follows the name. Locations are gone, and each string is a place in `strings`."""

    name: str
    results: list[str]
    text: str
    strings: list[str]
    # Its number is that of the op's line in the IR.
    site: Site
    regions: list[list[Block]] = field(default_factory=list)
    # Such as divisibility, each with a number for every axis. They are gone from the text.
    hints: dict[str, list[int]] = field(default_factory=dict)

    @cached_property
    def operands(self) -> list[str]:
        return VALUE.findall(self.text)

    @cached_property
    def types(self) -> list[Type]:
        """All that follow the colon, in their order."""
        return _types_in(VALUE.sub("", self.text))

    def part(self, pattern: str, wish: str) -> re.Match[str]:
        if (found := re.search(pattern, self.text)) is None:
            raise self.refusal(f"should have {wish}")
        return found

    def number(self, attribute: str) -> int:
        return int(self.part(rf"\b{attribute} = (-?\d{{1,20}})\b", f"the number {attribute}")[1])

    def type_at(self, position: int) -> Type:
        if not -len(self.types) <= position < len(self.types):
            raise self.refusal("lacks a type")
        return self.types[position]

    def refusal(self, complaint: str) -> KmetaError:
        return bad_code(self.site.number, f"{quoted(self.name)} {complaint}")

    @property
    def where(self) -> str:
        if self.site.line is None:
            return f"line {self.site.number} of the IR"
        return f"line {self.site.line} of {basename(self.site.file or '')}"


def split_outside_brackets(text: str, *separators: str) -> list[str]:
    parts, depth, start = [], 0, 0
    for found in _PUNCTUATION.finditer(text):
        mark = found[0]
        if mark in separators and not depth:
            parts.append(text[start : found.start()].strip())
            start = found.end()
        depth += (mark in "<([{") - (mark in ">)]}")
    return [*parts, text[start:].strip()]


@lru_cache(maxsize=2048)
def _types_in(text: str) -> list[Type]:
    _, *after = split_outside_brackets(text, ":")
    return [one for part in after for one in read_types(part)]


def read_types(text: str) -> list[Type]:
    types = []
    for part in split_outside_brackets(text, ",", "->", " to "):
        inner = split_outside_brackets(part[1:-1], ",") if part.startswith("(") else [part]
        types += [read_type(one) for one in inner if one]
    return types
