"""An instruction of PTX, and what its operands name."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from kmeta.core.errors import KmetaError
from kmeta.core.text import quoted
from kmeta.frontends.call import bad_code
from kmeta.frontends.ptx.constants import integer_in as integer_in

NAME = re.compile(r"(?<![\w.$%])[A-Za-z_$%][\w$]*(?:\.[xyz]\b)?(?:@[\w@]+)?")
_TYPE = re.compile(r"(?:(pred)|([bsuf]|bf|tf)(4|8|16|32|64|128)(x2)?|(e\dm\d)(x2)?)")
_ADDRESS = re.compile(r"\[\s*+([\w$%@]++)\s*+(?:\+?\s*+(-?\w++)\s*+)?\]")
# Their first operand is no result.
_NO_RESULT = {
    "bra",
    "brx",
    "ret",
    "exit",
    "trap",
    "brkpt",
    "nanosleep",
    "pmevent",
    "setmaxnreg",
    "stackrestore",
}

# A file's number and a line.
Place = tuple[int, int]


class ValueType(NamedTuple):
    """`letter` is b, s or u for an integer, p for a predicate, and f for anything else."""

    letter: str
    bits: int

    @property
    def is_integer(self) -> bool:
        return self.letter in "bsu"

    @property
    def is_signed(self) -> bool:
        return self.letter == "s"


U32 = ValueType("u", 32)


@lru_cache(maxsize=4_096)
def split_opcode(opcode: str) -> tuple[str, frozenset[str], tuple[ValueType, ...]]:
    """Its name, its other words, and the types among them."""
    name, *words = opcode.split(".")
    types = []
    for found in filter(None, map(_TYPE.fullmatch, words)):
        bits = (1 if found[1] else int(found[3] or 8)) * (2 if found[4] or found[6] else 1)
        is_integer = found[2] in ("b", "s", "u") and not found[4]
        types.append(ValueType("p" if found[1] else found[2] if is_integer else "f", bits))
    return name, frozenset(words), tuple(types)


def address_in(operand: str) -> tuple[str, int] | None:
    """The base and the bytes that are added, of [base+bytes]."""
    found = _ADDRESS.fullmatch(operand)
    added = integer_in(found[2] or "0") if found else None
    return None if found is None or added is None else (found[1], added)


def items_in(operand: str) -> list[str]:
    """Of {a, b} or (a, b) or a|b, or else the operand alone."""
    return [item.strip() for item in re.split(r"[,|]", operand.strip("{}()")) if item.strip()]


@dataclass(eq=False)
class Instruction:
    opcode: str
    operands: list[str]
    # A predicate, perhaps after a "!".
    guard: str | None
    ptx_line: int
    # Tells it from others on its line.
    position: int
    # Where it is in the source, and then where that was inlined.
    places: tuple[Place, ...] = ()
    # Whether the compiler made it of several lines' code. Its places are then the last ones given.
    is_merged: bool = False
    name: str = field(init=False)
    words: frozenset[str] = field(init=False)
    types: tuple[ValueType, ...] = field(init=False)
    results: list[str] = field(init=False)
    sources: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.name, self.words, self.types = split_opcode(self.opcode)
        count = self._count_result_operands()
        self.results = NAME.findall(" ".join(self.operands[:count]))
        self.sources = NAME.findall(" ".join(self.operands[count:]))

    def _count_result_operands(self) -> int:
        """All that come before an address are results: tcgen05.ld.red has two."""
        for place, operand in enumerate(self.operands):
            if operand.startswith("["):
                return place
        is_barrier = self.name in ("bar", "barrier") and "red" not in self.words
        if is_barrier or self.name in _NO_RESULT or "dealloc" in self.words:
            return 0
        return 2 if self.name == "spcompress" else 1

    @property
    def has_address(self) -> bool:
        return any(operand.startswith("[") for operand in self.operands)

    @property
    def lanes(self) -> int:
        return next((count for count in (2, 4, 8) if f"v{count}" in self.words), 1)

    def type_at(self, position: int = -1) -> ValueType:
        if not -len(self.types) <= position < len(self.types):
            raise self.refusal("lacks a type")
        return self.types[position]

    def expect(self, *counts: int) -> list[str]:
        if len(self.operands) not in counts:
            raise self.refusal(f"has {len(self.operands)} operands, and should have {counts[0]}")
        return self.operands

    def refusal(self, complaint: str) -> KmetaError:
        return bad_code(self.ptx_line, f"{quoted(self.opcode)} {complaint}")


def call_parts(call: Instruction) -> tuple[list[str], str, list[str]]:
    """The slots of its results, what it calls, and the slots of its arguments."""
    operands = list(call.expect(1, 2, 3, 4))
    results = items_in(operands.pop(0)) if operands[0].startswith("(") else []
    if not operands:
        raise call.refusal("names no function")
    return (
        results,
        operands[0],
        items_in(operands[1]) if operands[1:2] and operands[1][0] == "(" else [],
    )


def may_touch_memory(instruction: Instruction) -> bool:
    """Matrix instructions may reach shared memory through descriptors, with no address in sight."""
    name, words = instruction.name, instruction.words
    is_by_descriptor = name == "tcgen05" or (name == "wgmma" and "mma_async" in words)
    return instruction.has_address or name == "call" or is_by_descriptor
