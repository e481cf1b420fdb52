"""The sizes of SPIR-V's types. None is a size that the module does not fix."""

from kmeta.frontends.spirv import words as op
from kmeta.frontends.spirv.words import Instructions

_ARRAY_STRIDE, _MATRIX_STRIDE, _OFFSET, _ROW_MAJOR, _PACKED = 6, 7, 35, 4, 10


class Sizes:
    def __init__(self, module: Instructions, is_opencl: bool) -> None:
        self._module, self._is_opencl = module, is_opencl
        self._known: dict[int, tuple[int | None, int]] = {}
        # Whether a number that was read can be changed when the pipeline is made.
        self.met_specialization = False

    def number(self, constant: int) -> int | None:
        opcode, words = self._module.values[constant]
        self.met_specialization |= opcode >= op.SPECIAL_CONSTANT
        if opcode not in (op.CONSTANT, op.SPECIAL_CONSTANT):
            return None
        return sum(word << 32 * place for place, word in enumerate(words[1:3]))

    def size_bytes(self, type_id: int) -> int | None:
        return self._size_and_alignment(type_id)[0]

    def _size_and_alignment(self, type_id: int) -> tuple[int | None, int]:
        if type_id not in self._known:
            self._known[type_id] = self._worked_out(type_id)
        return self._known[type_id]

    def _worked_out(self, type_id: int) -> tuple[int | None, int]:
        opcode, words = self._module.types.get(type_id, (0, ()))
        match opcode:
            case op.BOOL:
                return 4, 4
            case op.INT | op.FLOAT:
                return words[0] // 8, max(words[0] // 8, 1)
            case op.POINTER:
                return self._module.pointer_bytes, self._module.pointer_bytes
            case op.STRUCT:
                return self._struct(type_id, words)
            case op.RUNTIME_ARRAY:
                return 0, 1
            case op.VECTOR if self._is_opencl:
                size = (self.size_bytes(words[0]) or 0) * (4 if words[1] == 3 else words[1])
                return size, max(size, 1)
            case op.VECTOR | op.MATRIX | op.ARRAY:
                item, alignment = self._size_and_alignment(words[0])
                count = self.number(words[1]) if opcode == op.ARRAY else words[1]
                stride = self._module.decorations[type_id].get(_ARRAY_STRIDE, [item])[0]
                return None if stride is None or count is None else stride * count, alignment
        return None, 1

    def _struct(self, type_id: int, members: op.Words) -> tuple[int | None, int]:
        """By its stated offsets, with no padding after the last member, or else as in C."""
        end, widest, is_packed = 0, 1, _PACKED in self._module.decorations[type_id]
        for place, member in enumerate(members):
            size, alignment = self._size_and_alignment(member)
            stated = self._module.member_decorations[type_id, place]
            opcode, words = self._module.types.get(member, (0, ()))
            if opcode == op.MATRIX and _MATRIX_STRIDE in stated:
                lines = self._module.types[words[0]][1][1] if _ROW_MAJOR in stated else words[1]
                size = stated[_MATRIX_STRIDE][0] * lines
            if size is None:
                return None, 1
            if _OFFSET in stated:
                end = max(end, stated[_OFFSET][0] + size)
            else:
                alignment = 1 if is_packed else alignment
                end, widest = end + -end % alignment + size, max(widest, alignment)
        return end + -end % widest, widest
