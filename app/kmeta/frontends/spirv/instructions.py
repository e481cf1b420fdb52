"""Lowering one instruction that is no jump and no call."""

from kmeta.core.text import quoted
from kmeta.frontends.spirv import (
    composites,
    floats,
    images,
    integers,
    library,
    memory,
    opcodes,
    ordering,
    pointers,
)
from kmeta.frontends.spirv.builder import Builder, Handler, Value
from kmeta.frontends.spirv.declarations import function_variable
from kmeta.frontends.spirv.operations import Thread
from kmeta.frontends.spirv.types import Type
from kmeta.frontends.spirv.words import Instruction
from kmeta.symbolic import machine
from kmeta.symbolic.conditions import within
from kmeta.symbolic.selection import select
from kmeta.symbolic.terms import Term

# Those that a specialization constant may be computed with.
PURE = composites.VALUES | integers.VALUES | floats.VALUES | pointers.VALUES
_VALUES = PURE | memory.VALUES | ordering.VALUES | images.VALUES | library.VALUES
_STATEMENTS: dict[str, Handler] = memory.STATEMENTS | ordering.STATEMENTS | images.STATEMENTS
_RELAXED_PRECISION, _RELAXED_BITS = 0, 16


def lower(builder: Builder, instruction: Instruction) -> None:
    opcode, words, _ = instruction
    name = opcodes.CORE.get(opcode, "")
    if name in _STATEMENTS:
        _STATEMENTS[name](builder, *words)
    elif name == "Variable":
        builder.locals[words[1]] = function_variable(
            builder, words[1], builder.types[words[0]], *words[2:]
        )
    elif name == "ExtInst" or name in _VALUES or opcode in opcodes.ONLY_GIVE_A_VALUE:
        if name == "ExtInst" and builder.module.imports[words[2]].startswith(opcodes.DEBUG_SETS):
            return
        builder.decorations, of_type = builder.module.decorations[words[1]], builder.types[words[0]]
        handler = _extended if name == "ExtInst" else _VALUES.get(name)
        value = (handler and handler(builder, of_type, *words[2:])) or builder.unknown(of_type)
        builder.locals[words[1]] = _relaxed(builder, value)
    elif name not in opcodes.IGNORED:
        builder.doubt_all(f"kmeta does not follow the instruction with opcode {opcode}")
        if len(words) > 1 and words[0] in builder.types and words[1] not in builder.module.values:
            builder.locals.setdefault(words[1], builder.unknown(builder.types[words[0]]))


def _extended(
    builder: Builder, of_type: Type, set_id: int, number: int, *words: int
) -> Value | None:
    set_name = builder.module.imports[set_id]
    names, harmless = opcodes.EXTENDED_SETS.get(set_name, ({}, set()))
    if number in names:
        return _VALUES[names[number]](builder, of_type, *words)
    if number not in harmless:
        builder.doubt_all(f"kmeta does not follow instruction {number} of {quoted(set_name)}")
    return None


def _relaxed(builder: Builder, value: Value) -> Value:
    """A device may keep only 16 bits of a mediump integer."""
    if _RELAXED_PRECISION not in builder.decorations or not value.parts:
        return value
    if any(leaf.kind != "int" for leaf in value.type.leaves):
        return value if value.type.leaves[0].kind != "float" else builder.unknown(value.type)
    scalar = value.type.item or value.type
    bits, is_signed = 8 * scalar.size_bytes, scalar.words[1:] == (1,)

    def run(thread: Thread, term: Term) -> Term:
        number, unknown = (
            thread.as_integer(term, bits, is_signed),
            thread.unknown(bits, thread.why(None, "a mediump integer")),
        )
        assert isinstance(unknown, Term)
        return select(within(number, *machine.limits(_RELAXED_BITS, is_signed)), number, unknown)

    return builder.made(value.type, [builder.compute(run, [part], bits) for part in value.parts])
