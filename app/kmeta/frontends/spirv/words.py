"""The instructions of a SPIR-V module, sorted by what they declare. A scan reads them too."""

from collections import defaultdict
from struct import pack, unpack
from typing import NamedTuple

from kmeta.core.budget import checkpoint
from kmeta.wire.piece import Piece

NAME, ENTRY_POINT, FUNCTION, PARAMETER, FUNCTION_END, CALL, VARIABLE = 5, 15, 54, 55, 56, 57, 59
BOOL, INT, FLOAT, VECTOR, MATRIX, IMAGE, SAMPLER, SAMPLED_IMAGE = range(20, 28)
ARRAY, RUNTIME_ARRAY, STRUCT, POINTER = 28, 29, 30, 32
CONSTANT, COMPOSITE, SPECIAL_CONSTANT, SPECIAL_COMPOSITE, SPECIAL_EXPRESSION = 43, 44, 50, 51, 52
_MEMORY_MODEL, _MODES, _DECORATE, _DECORATE_MEMBER = 14, (16, 331), 71, 72
_DECORATE_GROUP, _DECORATE_GROUP_MEMBERS = 74, 75
_SOURCE, _MEMBER_NAME, _STRING, _IMPORT, EXTENDED = 3, 6, 7, 11, 12
_UNDEFINED, _VOID, _LAST_OPAQUE_TYPE, _FIRST_CONSTANT = 1, 19, 38, 41
_HEADER_WORDS = 5
_MAGIC_IF_BIG_ENDIAN = bytes.fromhex("07230203")

Words = tuple[int, ...]


class Instruction(NamedTuple):
    opcode: int
    words: Words
    # In bytes, from the start of the module.
    offset: int


def split_string(words: Words) -> tuple[str, Words]:
    """A string, and the words that follow it."""
    text = pack(f"<{len(words)}I", *words).partition(b"\0")[0]
    return text.decode(errors="replace"), words[len(text) // 4 + 1 :]


class Instructions:
    """An instruction with too few operands raises IndexError, and `offset` says where it is."""

    def __init__(self) -> None:
        self.offset = 0
        self.version = (0, 0)
        self.pointer_bytes = 8
        self.entries: list[Words] = []
        self.names: dict[int, str] = {}
        # By id, the opcode and the other operands.
        self.types: dict[int, tuple[int, Words]] = {}
        self.values: dict[int, tuple[int, Words]] = {}
        self.modes: dict[int, dict[int, Words]] = defaultdict(dict)
        self.decorations: dict[int, dict[int, Words]] = defaultdict(dict)
        self.member_decorations: dict[tuple[int, int], dict[int, Words]] = defaultdict(dict)
        # By function: the type and id of each parameter, what it calls, and every word in it.
        self.parameters: dict[int, list[Words]] = {}
        self.calls: dict[int, list[Words]] = defaultdict(list)
        self.mentions: dict[int, set[int]] = defaultdict(set)
        self.bodies: dict[int, list[Instruction]] = defaultdict(list)
        self.strings: dict[int, str] = {}
        self.member_names: dict[tuple[int, int], str] = {}
        # By id: the name of each extended set, and that set's instructions outside functions.
        self.imports: dict[int, str] = {}
        self.extended: dict[int, Words] = {}
        self.source_language = 0
        # The first word of each instruction that is not known, which may declare a type.
        self.unknown_ids: set[int] = set()
        self._function: int | None = None

    def read(self, piece: Piece) -> None:
        piece.need(0, max(len(piece) + -len(piece) % 4, 4 * _HEADER_WORDS), "words")
        order = ">" if piece.starts_with(_MAGIC_IF_BIG_ENDIAN) else "<"
        words, at = unpack(f"{order}{len(piece) // 4}I", piece.data), _HEADER_WORDS
        self.version = words[1] >> 16 & 255, words[1] >> 8 & 255
        while at < len(words):
            checkpoint()
            self.offset, (count, opcode) = 4 * at, divmod(words[at], 1 << 16)
            if not count:
                raise piece.refusal(self.offset, "word_count", "at least 1", 0)
            piece.need(self.offset, 4 * count, "instruction")
            self._note(opcode, words[at + 1 : at + count])
            at += count
        needed = {entry[1] for entry in self.entries}
        needed.update(call[0] for calls in self.calls.values() for call in calls)
        if self._function is not None or not needed <= self.parameters.keys():
            raise piece.refusal(len(piece), "functions", "each one whole", "the end of the file")
        if not self.parameters:
            raise piece.refusal(len(piece), "functions", "a kernel or a shader", "none")

    def _note(self, opcode: int, words: Words) -> None:
        if self._function is not None:
            self._note_in_function(self._function, opcode, words)
        elif opcode == FUNCTION:
            self._function, self.parameters[words[1]] = words[1], []
        elif opcode == ENTRY_POINT:
            self.entries.append((words[0], words[1], *words[2:]))
        elif opcode == NAME:
            self.names[words[0]] = split_string(words[1:])[0]
        elif opcode == _MEMORY_MODEL:
            self.pointer_bytes = 4 if words[0] == 1 else 8
        elif opcode in _MODES:
            self.modes[words[0]][words[1]] = words[2:]
        elif opcode == _DECORATE:
            known = self.decorations[words[0]]
            known[words[1]] = known.get(words[1], ()) + words[2:]
        elif opcode == _DECORATE_GROUP:
            for target in words[1:]:
                for decoration, values in list(self.decorations[words[0]].items()):
                    self._note(_DECORATE, (target, decoration, *values[:16]))
        elif opcode == _DECORATE_MEMBER:
            self.member_decorations[words[0], words[1]][words[2]] = words[3:]
        elif _VOID <= opcode <= _LAST_OPAQUE_TYPE:
            self.types[words[0]] = opcode, words[1:]
        elif _FIRST_CONSTANT <= opcode <= SPECIAL_EXPRESSION or opcode in (VARIABLE, _UNDEFINED):
            self.values[words[1]] = opcode, (words[0], *words[2:])
        else:
            self._note_other(opcode, words)

    def _note_other(self, opcode: int, words: Words) -> None:
        if opcode == _STRING:
            self.strings[words[0]] = split_string(words[1:])[0]
        elif opcode == _MEMBER_NAME:
            self.member_names[words[0], words[1]] = split_string(words[2:])[0]
        elif opcode == _IMPORT:
            self.imports[words[0]] = split_string(words[1:])[0]
        elif opcode == EXTENDED:
            self.extended[words[1]] = words[2:]
        elif opcode == _SOURCE:
            self.source_language = words[0]
        elif opcode == _DECORATE_GROUP_MEMBERS:
            for member in zip(words[1::2], words[2::2], strict=False):
                self.member_decorations[member].update(self.decorations[words[0]])
        else:
            self.unknown_ids.update(words[:1])

    def _note_in_function(self, function: int, opcode: int, words: Words) -> None:
        self.mentions[function].update(words)
        self.bodies[function].append(Instruction(opcode, words, self.offset))
        if opcode == PARAMETER:
            self.parameters[function].append((words[0], words[1]))
        elif opcode == CALL:
            self.calls[function].append((words[2], *words[3:]))
        elif opcode == FUNCTION_END:
            self._function = None
