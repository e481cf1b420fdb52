"""The source lines of a function's instructions, from OpLine or from debug instructions."""

from collections.abc import Iterator, Sequence

from kmeta.core.limits import MAX_CODE_NESTING, MAX_TEXT_CHARS
from kmeta.frontends.spirv.words import CONSTANT, EXTENDED, Instruction, Instructions
from kmeta.trace.steps import Place

_LINE = 8
_FUNCTION, _BLOCK, _DISCRIMINATOR, _SCOPE, _NO_SCOPE, _INLINED_AT = range(20, 26)
_SOURCE, _DEBUG_LINE = 35, 103
_MOST_INLINED_CALLS = 4 * MAX_CODE_NESTING

# The innermost first.
Chain = tuple[Place, ...]


def chains_in(module: Instructions, body: Sequence[Instruction]) -> Iterator[Chain]:
    """For each instruction. One with no line of its own gets the last one, which is near."""
    own: Chain = ()
    callers: Chain = ()
    for opcode, words, _ in body:
        try:
            if opcode == _LINE and words[1]:
                own = (Place(_file(module, words[0]), words[1]),)
            elif opcode == EXTENDED and "DebugInfo" in module.imports.get(words[2], ""):
                if words[3] == _DEBUG_LINE and (line := _number(module, words[2], words[5])):
                    own = (Place(_file(module, words[4]), line),)
                elif words[3] in (_SCOPE, _NO_SCOPE):
                    callers = tuple(_inlined_at(module, words[5])) if words[5:] else ()
        except (KeyError, IndexError):
            # Compilers write debug information that breaks the rules, and nothing rests on it.
            own = callers = ()
        yield own + callers


def _inlined_at(module: Instructions, call_id: int) -> Iterator[Place]:
    for _ in range(_MOST_INLINED_CALLS):
        set_id, kind, line, *rest = module.extended[call_id]
        if kind != _INLINED_AT:
            return
        # From version 200 on, a column comes before the scope.
        scope, *outer = rest[rest[0] not in module.extended :]
        _, scope_kind, *operands = module.extended[scope]
        if line := _number(module, set_id, line):
            yield Place(_file(module, operands[2 if scope_kind == _FUNCTION else 0]), line)
        if not outer:
            return
        call_id = outer[0]


def _number(module: Instructions, set_id: int, word: int) -> int:
    if not module.imports[set_id].startswith("NonSemantic."):
        return word
    opcode, words = module.values[word]
    return words[1] if opcode == CONSTANT else 0


def _file(module: Instructions, source_id: int) -> str:
    if source_id not in module.strings and module.extended[source_id][1] == _SOURCE:
        source_id = module.extended[source_id][2]
    return module.strings[source_id].removeprefix("./")[:MAX_TEXT_CHARS]
