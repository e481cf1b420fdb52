"""Declarations of parameters, variables and registers."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import prod
from typing import NamedTuple

from kmeta.core.budget import checkpoint
from kmeta.core.limits import MAX_AXES
from kmeta.frontends.ptx.constants import count_in
from kmeta.frontends.ptx.initialisers import initial_bytes, length_of

MEMORY_SPACES = ("shared", "local", "global", "const")

_ATTRIBUTE = r"\.attribute\s*+\((?:[^()]|\([^()]*+\))*+\)"
_QUALIFIERS = re.compile(rf"(?:\s*+(?:\.align\s++\w++|{_ATTRIBUTE}|\.[\w:]++))++")
_QUALIFIER = re.compile(rf"\.align\s++(\w++)|{_ATTRIBUTE}|\.(\w++)")
_DECLARATOR = re.compile(
    r"\s*+([A-Za-z_$%][\w$]*+)\s*+(?:<([^<>]*+)>\s*+)?((?:\[[^\[\]]*+\]\s*+)*+)(=\s*+)?"
)
_LENGTH = re.compile(r"\[([^\]]*)\]")
_TYPE = re.compile(r"([bsuf]|bf)(8|16|32|64|128)(x2)?")
_BRACE = re.compile(r"[{}]")
_SPACES = {*MEMORY_SPACES, "param", "reg"}
_LINKAGES = {"visible", "extern", "weak", "common"}
_LANES = {"v2": 2, "v4": 4, "v8": 8}
_HANDLES = {"texref", "samplerref", "surfref"}


@dataclass(eq=False)
class Declaration:
    """A parameter or a variable. An array with no stated length has no size."""

    name: str
    size_bytes: int | None
    alignment_bytes: int
    is_array: bool
    # b, s, u or f, or p for a predicate.
    type_letter: str
    space: str
    # Of one lane of one element.
    scalar_bytes: int
    lanes: int
    # Whether other modules can name it.
    is_linked: bool
    # The 9 of %r<9>, which declares %r0 to %r8.
    range_length: int | None
    initialiser: str | None

    @cached_property
    def initial(self) -> bytes | None:
        """What it holds when its module is loaded, if it is initialised with plain numbers."""
        if self.initialiser is None or self.size_bytes is None:
            return None
        return initial_bytes(self.initialiser, self.type_letter, self.scalar_bytes, self.size_bytes)


# By name, each with its state space.
Variables = Mapping[str, tuple[str, Declaration]]


class _Qualities(NamedTuple):
    alignment_bytes: int
    type_letter: str
    space: str
    scalar_bytes: int
    lanes: int
    is_linked: bool


class NoDeclarationError(Exception):
    pass


def declarations_in(statement: str) -> Iterator[Declaration]:
    """One statement may declare several names."""
    if (qualifiers := _QUALIFIERS.match(statement)) is None:
        raise NoDeclarationError
    qualities, position = _qualities(qualifiers[0]), qualifiers.end()
    while found := _DECLARATOR.match(statement, position):
        end = _end_of_initialiser(statement, found.end()) if found[4] else found.end()
        yield _declaration(qualities, found, statement[found.end() : end] if found[4] else None)
        while statement[end : end + 1].isspace():
            end += 1
        if end == len(statement):
            return
        if statement[end] != ",":
            break
        checkpoint()
        position = end + 1
    raise NoDeclarationError


def _declaration(
    qualities: _Qualities, found: re.Match[str], initialiser: str | None
) -> Declaration:
    alignment_bytes, type_letter, space, scalar_bytes, lanes, is_linked = qualities
    size_bytes: int | None = scalar_bytes * lanes
    if found[3]:
        first, *others = _LENGTH.findall(found[3])
        if len(others) >= MAX_AXES:
            raise NoDeclarationError
        length = _count(first) if first.strip() else 0
        length = length or length_of(initialiser or "{}")
        size_bytes = length * prod(map(_count, others)) * scalar_bytes * lanes or None
    return Declaration(
        found[1],
        size_bytes,
        alignment_bytes,
        bool(found[3]),
        type_letter,
        space,
        scalar_bytes,
        lanes,
        is_linked,
        None if found[2] is None else _count(found[2]),
        initialiser,
    )


def _count(text: str) -> int:
    if (count := count_in(text)) is None:
        raise NoDeclarationError
    return count


def _end_of_initialiser(statement: str, start: int) -> int:
    if not statement.startswith("{", start):
        return len(statement) if (comma := statement.find(",", start)) < 0 else comma
    depth = 0
    for brace in _BRACE.finditer(statement, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.end()
    raise NoDeclarationError


@lru_cache(maxsize=1_024)
def _qualities(text: str) -> _Qualities:
    # What follows .ptr is about the pointee.
    found = _QUALIFIER.findall(text.partition(".ptr")[0])
    alignments = {_count(number) for number, _ in found if number}
    words = {word for _, word in found if word}
    spaces, types = words & _SPACES, words - _SPACES - _LINKAGES - _LANES.keys()
    if len(spaces) != 1 or len(types) != 1 or len(alignments) > 1:
        raise NoDeclarationError
    [space], (type_letter, scalar_bytes) = spaces, _scalar(*types)
    lanes = max(_LANES.get(word, 1) for word in words)
    [alignment_bytes] = alignments or {scalar_bytes * lanes}
    if alignment_bytes.bit_count() != 1:
        raise NoDeclarationError
    is_linked = not words.isdisjoint(_LINKAGES)
    return _Qualities(alignment_bytes, type_letter, space, scalar_bytes, lanes, is_linked)


def _scalar(word: str) -> tuple[str, int]:
    """The type's letter and its bytes."""
    if word in _HANDLES:
        return "b", 8
    if word == "pred":
        return "p", 1
    if (found := _TYPE.fullmatch(word)) is None:
        raise NoDeclarationError
    return found[1][-1], int(found[2]) // 8 * (2 if found[3] else 1)
