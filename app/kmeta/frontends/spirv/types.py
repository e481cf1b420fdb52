"""Types, with the place of each scalar in them.

Vulkan states offsets and strides. Where nothing is stated, as in OpenCL, the layout is C's.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Literal, NamedTuple

from kmeta.frontends.spirv import words as op
from kmeta.frontends.spirv.words import Instructions, Words

_ROW_MAJOR, _ARRAY_STRIDE, _MATRIX_STRIDE, _PACKED, _OFFSET = 4, 6, 7, 10, 35
# A value with more scalars is not followed.
_MOST_LEAVES = 2_048
_VOID = 19

Kind = Literal[
    "bool",
    "int",
    "float",
    "pointer",
    "image",
    "sampler",
    "sampled_image",
    "list",
    "struct",
    "opaque",
]


class Storage(IntEnum):
    UNIFORM_CONSTANT = 0
    INPUT = 1
    UNIFORM = 2
    WORKGROUP = 4
    CROSS_WORKGROUP = 5
    PRIVATE = 6
    FUNCTION = 7
    GENERIC = 8
    PUSH_CONSTANT = 9
    IMAGE = 11
    STORAGE_BUFFER = 12


class Leaf(NamedTuple):
    """One scalar, which takes one register."""

    offset: int
    size_bytes: int
    kind: Kind

    @property
    def bits(self) -> int:
        return 1 if self.kind == "bool" else 8 * self.size_bytes


@dataclass(frozen=True, eq=False)
class Type:
    kind: Kind
    size_bytes: int = 0
    alignment_bytes: int = 1
    # Of a vector, a matrix or an array. One whose length the launch decides has no count.
    item: "Type | None" = None
    count: int | None = None
    stride_bytes: int = 0
    # Of a struct, each with its offset.
    members: tuple[tuple[int, "Type"], ...] = ()
    # As declared. A pointer has its storage class and the id of what it points to.
    words: Words = ()
    id: int = 0

    @cached_property
    def leaves(self) -> tuple[Leaf, ...]:
        if self.kind == "sampled_image":
            return Leaf(0, 8, "image"), Leaf(8, 8, "sampler")
        if self.kind not in ("list", "struct"):
            return () if self.kind == "opaque" else (Leaf(0, self.size_bytes, self.kind),)
        parts = self.members
        if self.item is not None:
            if not 0 < (self.count or 0) * len(self.item.leaves) <= _MOST_LEAVES:
                return ()
            parts = tuple(
                (place * self.stride_bytes, self.item) for place in range(self.count or 0)
            )
        if sum(len(part.leaves) for _, part in parts) > _MOST_LEAVES:
            return ()
        return tuple(
            leaf._replace(offset=start + leaf.offset)
            for start, part in parts
            for leaf in part.leaves
        )

    @cached_property
    def is_whole(self) -> bool:
        """Whether its leaves are all that it holds."""
        inner = [self.item] if self.item else [member for _, member in self.members]
        return bool(self.leaves) and all(part.is_whole for part in inner)

    @cached_property
    def runs(self) -> list[tuple[int, int]]:
        """The start and the end of each stretch of bytes that a load or a store of it reaches."""
        runs: list[tuple[int, int]] = []
        for offset, size_bytes, _ in sorted(self.leaves):
            start = runs.pop()[0] if runs and runs[-1][1] == offset else offset
            runs.append((start, offset + size_bytes))
        return runs if self.is_whole else [(0, self.size_bytes)]

    def part(self, index: int) -> tuple[int, "Type"]:
        """The place of its first leaf, and its type."""
        if self.item is None:
            return sum(len(member.leaves) for _, member in self.members[:index]), self.members[
                index
            ][1]
        if index >= (self.count or 0):
            raise IndexError(index)
        return index * len(self.item.leaves), self.item


class Types:
    def __init__(
        self, module: Instructions, is_kernel: bool, number_of: Callable[[int], int]
    ) -> None:
        self._module, self._is_kernel, self._number_of = module, is_kernel, number_of
        self._known: dict[int, Type] = {}

    def __contains__(self, type_id: int) -> bool:
        return type_id in self._module.types or type_id in self._module.unknown_ids

    def __getitem__(self, type_id: int) -> Type:
        if type_id not in self._known:
            if type_id not in self:
                raise KeyError(type_id)
            opcode, words = self._module.types.get(type_id, (_VOID, ()))
            self._known[type_id] = replace(
                self._made(type_id, opcode, words), words=words, id=type_id
            )
        return self._known[type_id]

    def pointee_of(self, pointer: Type) -> Type:
        if pointer.kind != "pointer":
            raise ValueError(pointer.kind)
        return self[pointer.words[1]]

    def _made(self, type_id: int, opcode: int, words: Words) -> Type:
        match opcode:
            case op.BOOL:
                return _scalar("bool", 1 if self._is_kernel else 4)
            case op.INT | op.FLOAT if words[0] in (8, 16, 32, 64):
                # A float with a second operand has another encoding, such as bfloat16's.
                is_float = opcode == op.FLOAT and len(words) == 1
                return _scalar("float" if is_float else "int", words[0] // 8)
            case op.POINTER:
                return _scalar("pointer", self._module.pointer_bytes)
            case op.IMAGE | op.SAMPLER:
                return _scalar("image" if opcode == op.IMAGE else "sampler", 8)
            case op.SAMPLED_IMAGE:
                return Type("sampled_image", 16, 8)
            case op.VECTOR if self._is_kernel:
                vector = _list(self[words[0]], words[1])
                size_bytes = vector.stride_bytes * (4 if words[1] == 3 else words[1])
                return replace(vector, size_bytes=size_bytes, alignment_bytes=max(size_bytes, 1))
            case op.VECTOR | op.MATRIX:
                return _list(self[words[0]], words[1])
            case op.ARRAY | op.RUNTIME_ARRAY:
                count = self._number_of(words[1]) if opcode == op.ARRAY else None
                return _list(self[words[0]], count, self.array_stride(type_id))
            case op.STRUCT:
                return self._struct(type_id, words)
        # Such as an event, or a type of an extension.
        return Type("opaque", self._module.pointer_bytes if self._is_kernel else 4)

    def array_stride(self, type_id: int) -> int | None:
        return next(iter(self._module.decorations[type_id].get(_ARRAY_STRIDE, ())), None)

    def _struct(self, type_id: int, member_ids: Words) -> Type:
        members, end, widest = [], 0, 1
        for place, member_id in enumerate(member_ids):
            member, stated = self[member_id], self._module.member_decorations[type_id, place]
            if _MATRIX_STRIDE in stated:
                member = self._laid_out(member, stated[_MATRIX_STRIDE][0], _ROW_MAJOR in stated)
            alignment = (
                1 if _PACKED in self._module.decorations[type_id] else member.alignment_bytes
            )
            offset = stated[_OFFSET][0] if _OFFSET in stated else end + -end % alignment
            members.append((offset, member))
            end, widest = max(end, offset + member.size_bytes), max(widest, alignment)
        return Type("struct", end + -end % widest, widest, members=tuple(members))

    def _laid_out(self, of_type: Type, stride_bytes: int, is_row_major: bool) -> Type:
        """A matrix, or an array of them, as its struct places its columns or its rows."""
        column = of_type.item
        if column is None or column.item is None:
            return of_type
        if self._module.types[of_type.id][0] != op.MATRIX:
            return replace(of_type, item=self._laid_out(column, stride_bytes, is_row_major))
        if not is_row_major:
            return _list(column, of_type.count, stride_bytes)
        rows = _list(column.item, column.count, stride_bytes)
        return replace(_list(rows, of_type.count, column.stride_bytes), size_bytes=rows.size_bytes)


def _scalar(kind: Kind, size_bytes: int) -> Type:
    return Type(kind, size_bytes, size_bytes)


def _list(item: Type, count: int | None, stride_bytes: int | None = None) -> Type:
    stride_bytes = item.size_bytes if stride_bytes is None else stride_bytes
    return Type(
        "list", stride_bytes * (count or 0), item.alignment_bytes, item, count, stride_bytes
    )
