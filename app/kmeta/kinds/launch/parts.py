"""The arguments of a launch, the arrays that they point to, and the variables that it sets."""

from itertools import pairwise
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from kmeta.analysis.layouts.tensor_map import TENSOR_MAP_BYTES, TensorMap
from kmeta.core.errors import malformed
from kmeta.core.integers import Coordinate, Int64, UInt32, UInt64
from kmeta.core.limits import (
    MAX_ARGUMENTS,
    MAX_POINTERS,
    MAX_SOURCE_LINE_CHARS,
    MAX_STRUCT_BYTES,
    MAX_TABLE_VALUES,
    MAX_VARIABLE_BYTES,
)
from kmeta.core.model import Flag, Maybe, Model, PerAxis, Text, added, at_most, plain_hex
from kmeta.core.text import listed
from kmeta.kinds.argument_kinds import StridedKinds
from kmeta.kinds.array.live.reading import buffer_of
from kmeta.kinds.document import check_same_length
from kmeta.kinds.launch.numbers import Number, is_number
from kmeta.kinds.launch.tables import check_fit, check_table
from kmeta.kinds.union import ByKind

_NEED_DOC = ("values", "value_range", "pointers", "descriptor", "tensor_map")
_POINTER_BYTES = 8


def _as_hex(value: object) -> object:
    """Bytes, or a buffer such as a NumPy array or a ctypes structure."""
    buffer = None if isinstance(value, str) else buffer_of(value)
    return value if buffer is None else buffer.hex()


_READ_HEX = AfterValidator(plain_hex), BeforeValidator(_as_hex)
_StructBytes = Annotated[str, Field(strict=True, max_length=2 * MAX_STRUCT_BYTES), *_READ_HEX]
_VariableBytes = Annotated[str, Field(strict=True, max_length=2 * MAX_VARIABLE_BYTES), *_READ_HEX]


class TensorDescriptor(Model):
    """What a tensor descriptor that the host made says of its tensor."""

    shape: Annotated[PerAxis[Int64], Field(min_length=1)]
    strides: PerAxis[Int64] = Field(description="In elements.")

    def model_post_init(self, _: object, /) -> None:
        check_same_length(self, "shape", "strides")


class Part(Model):
    """Whatever may have a view."""

    name: Maybe[Text] = None
    doc: Maybe[Annotated[StridedKinds, ByKind()]] = None
    values: Maybe[Annotated[list[Coordinate], at_most(MAX_TABLE_VALUES)]] = Field(
        default=None, description="The contents of an integer array, in row-major order."
    )
    value_range: Maybe[Annotated[list[Coordinate], at_most(2, at_least=2)]] = Field(
        default=None, description="The least and the greatest value that it may hold."
    )
    pointer_offset: Int64 = added(0, "Bytes from the first element to where the pointer points.")
    fully_written: Flag = added(False, "The launch must write every element.")

    def _given(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, name, None) is not None]

    def _check_contents(self) -> None:
        if self.doc is None:
            flags = [name for name in ("pointer_offset", "fully_written") if getattr(self, name)]
            for name in (*self._given(*_NEED_DOC), *flags):
                raise malformed(f"{name} is about an array, and there is no doc", f"/{name}")
        elif self.value_range is not None and (others := self._given("values", "pointers")):
            raise malformed(f"give {others[0]} or value_range, not both", "/value_range")
        elif self.value_range is not None:
            check_fit(self.value_range, self.doc, "/value_range")
            if self.value_range[0] > self.value_range[1]:
                raise malformed("the least value comes first", "/value_range")
        elif self.values is not None:
            check_fit(self.values, self.doc, "/values")
            check_table(self.values, self.doc.lower(), "values")


class Pointee(Part):
    """What one element of an array of addresses points to."""

    doc: Annotated[StridedKinds, ByKind()]

    def model_post_init(self, _: object, /) -> None:
        self._check_contents()


class SymbolPointer(Pointee):
    """A pointer that a variable holds."""

    offset: UInt32 = Field(description="Bytes from the start of the variable, a multiple of 8.")


class LaunchSymbol(Model):
    """What a `__constant__` or `__device__` variable holds when the launch starts."""

    name: Text = Field(description="As in the source, or mangled.")
    bytes: _VariableBytes = Field(description="In hex, from its start.", repr=False)
    pointers: Maybe[Annotated[list[SymbolPointer], at_most(MAX_ARGUMENTS)]] = Field(
        default=None, description="Laid over its bytes."
    )

    def model_post_init(self, _: object, /) -> None:
        starts = range(0, len(self.bytes) // 2 - _POINTER_BYTES + 1, _POINTER_BYTES)
        offsets = [pointer.offset for pointer in self.pointers or []]
        for place, offset in enumerate(offsets):
            if offset not in starts or offset in offsets[:place]:
                detail = "a pointer needs 8 of the bytes to itself, from a multiple of 8"
                raise malformed(detail, f"/pointers/{place}/offset")


def as_pointee(value: Any) -> Any:
    """A document or a live array stands for a pointer to its first element."""
    if isinstance(value, dict):
        return {"doc": value} if "kind" in value else value
    is_plain = isinstance(value, Part | list | str | None) or is_number(value)
    return value if is_plain else {"doc": value}


class Passable(Part):
    """A number, a pointer into a view, or a tensor map of one."""

    value: Maybe[Number] = None
    pointers: Maybe[
        Annotated[
            list[Annotated[Pointee | None, BeforeValidator(as_pointee)]], at_most(MAX_POINTERS)
        ]
    ] = Field(
        default=None,
        description="For an array of addresses: what each points to. Null is 0, or as in `values`.",
    )
    tensor_map: Maybe[TensorMap] = Field(
        default=None, description="Makes it a CUtensorMap of the view, passed by value."
    )

    def _check_one_of(self, *names: str) -> None:
        if len(self._given(*names)) != 1:
            raise malformed(f"give exactly one of {listed(names)}")
        self._check_contents()
        if self.doc is None:
            return
        layout = self.doc.lower()
        if self.pointers is not None:
            if layout.element_size != _POINTER_BYTES:
                raise malformed(f"an address has {_POINTER_BYTES} bytes; use uint64", "/pointers")
            check_fit([], self.doc, "/pointers")
            check_table(self.pointers, layout, "pointers")
        if self.tensor_map is not None:
            self.tensor_map.steps_for(layout)
            if self.pointer_offset or self._given("descriptor"):
                detail = "a tensor map covers its whole doc, with no pointer_offset or descriptor"
                raise malformed(detail, "/tensor_map")


class StructField(Passable):
    """A member of a struct that is passed by value."""

    offset: UInt32 = Field(description="Bytes from the start of the struct.")
    size: Annotated[UInt32, Field(description="Bytes.")]

    def model_post_init(self, _: object, /) -> None:
        self._check_one_of("value", "doc")
        if self.tensor_map is not None:
            if self.size != TENSOR_MAP_BYTES:
                raise malformed(f"a tensor map has {TENSOR_MAP_BYTES} bytes", "/size")
        elif self.size not in (1, 2, 4, 8):
            raise malformed("a field has 1, 2, 4 or 8 bytes; give an array item by item", "/size")


class LaunchArgument(Passable):
    """What one parameter is given: a `value`, a `doc`, or a struct's `bytes` and `fields`."""

    fields: Maybe[Annotated[list[StructField], at_most(MAX_ARGUMENTS)]] = None
    descriptor: Maybe[TensorDescriptor] = Field(
        default=None, description="Makes it a tensor descriptor, which takes several parameters."
    )
    bytes: Maybe[_StructBytes] = Field(
        default=None, description="A whole struct, in hex. Any fields are laid over it."
    )

    set: Maybe[UInt32] = Field(default=None, description="For a shader. With a binding, 0.")
    binding: Maybe[UInt32] = Field(
        default=None, description="For a shader. Fields with none are the push constants."
    )
    bound_bytes: Maybe[UInt64] = Field(
        default=None, description="The range that is bound, from the pointer. Default: to the end."
    )

    @property
    def set_and_binding(self) -> tuple[int, int] | None:
        return None if self.binding is None else (self.set or 0, self.binding)

    @property
    def is_struct(self) -> bool:
        return self.fields is not None or self.bytes is not None

    def model_post_init(self, _: object, /) -> None:
        self._check_one_of("value", "doc", "fields" if self.bytes is None else "bytes")
        for name in self._given("set", "bound_bytes") if self.binding is None else ():
            raise malformed(f"{name} goes with a binding, and there is none", f"/{name}")
        in_order = sorted(enumerate(self.fields or []), key=lambda pair: pair[1].offset)
        for (_, earlier), (place, later) in pairwise(in_order):
            if earlier.offset + earlier.size > later.offset:
                raise malformed("this field overlaps another", f"/fields/{place}")


def as_argument(value: Any) -> Any:
    """A number, a document or a live array stands for the argument that holds it."""
    return {"value": value} if is_number(value) else as_pointee(value)


_SourceText = Annotated[str, Field(strict=True, max_length=MAX_SOURCE_LINE_CHARS)]


class SourceLine(Model):
    """A line of the source that the code was compiled from."""

    file: _SourceText = Field(description="As the code names it.")
    line: UInt64
    text: _SourceText
