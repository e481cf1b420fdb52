"""The arguments of a launch."""

from itertools import pairwise
from typing import Annotated, Any

from pydantic import Field

from kmeta.core.errors import malformed
from kmeta.core.integers import Coordinate, Int64, UInt32
from kmeta.core.limits import MAX_ARGUMENTS, MAX_TABLE_VALUES
from kmeta.core.model import Flag, Maybe, Model, PerAxis, Text, added, at_most
from kmeta.core.text import listed
from kmeta.kinds.argument_kinds import StridedKinds
from kmeta.kinds.document import check_same_length
from kmeta.kinds.launch.numbers import Number, is_number
from kmeta.kinds.launch.tables import check_fit, check_table
from kmeta.kinds.union import ByKind

_NEED_DOC = ("values", "value_range", "pointer_offset", "descriptor", "fully_written")


class TensorDescriptor(Model):
    """What a tensor descriptor that the host made says of its tensor."""

    shape: Annotated[PerAxis[Int64], Field(min_length=1)]
    strides: PerAxis[Int64] = Field(description="In elements.")

    def model_post_init(self, _: object, /) -> None:
        check_same_length(self, "shape", "strides")


class Passable(Model):
    """A number, or a pointer into a view."""

    name: Maybe[Text] = None
    value: Maybe[Number] = None
    doc: Maybe[Annotated[StridedKinds, ByKind()]] = None
    values: Maybe[Annotated[list[Coordinate], at_most(MAX_TABLE_VALUES)]] = Field(
        default=None, description="The contents of an integer array, in row-major order."
    )
    value_range: Maybe[Annotated[list[Coordinate], at_most(2, at_least=2)]] = Field(
        default=None, description="The least and the greatest value that it may hold."
    )
    pointer_offset: Int64 = added(0, "Bytes from the first element to where the pointer points.")
    fully_written: Flag = added(False, "The launch must write every element.")

    def _check_one_of(self, *names: str) -> None:
        if sum(getattr(self, name) is not None for name in names) != 1:
            raise malformed(f"give exactly one of {listed(names)}")
        for name in _NEED_DOC:
            if self.doc is None and getattr(self, name, None):
                raise malformed(f"{name} is about an array, and there is no doc", f"/{name}")
        if self.values is not None and self.value_range is not None:
            raise malformed("give values or a value_range, not both", "/value_range")
        if self.doc is None:
            if self.values is not None:
                raise malformed("contents are those of an array, and there is no doc", "/values")
        elif self.value_range is not None:
            check_fit(self.value_range, self.doc, "/value_range")
            if self.value_range[0] > self.value_range[1]:
                raise malformed("the least value comes first", "/value_range")
        elif self.values is not None:
            check_fit(self.values, self.doc, "/values")
            check_table(self.values, self.doc.lower(), "values")


class StructField(Passable):
    """A member of a struct that is passed by value."""

    offset: UInt32 = Field(description="Bytes from the start of the struct.")
    size: Annotated[UInt32, Field(description="Bytes.")]

    def model_post_init(self, _: object, /) -> None:
        self._check_one_of("value", "doc")
        if self.size not in (1, 2, 4, 8):
            raise malformed("a field has 1, 2, 4 or 8 bytes; give an array item by item", "/size")


class LaunchArgument(Passable):
    """What one parameter is given: a `value`, a `doc`, or the `fields` of a struct."""

    fields: Maybe[Annotated[list[StructField], at_most(MAX_ARGUMENTS)]] = None
    descriptor: Maybe[TensorDescriptor] = Field(
        default=None, description="Makes it a tensor descriptor, which takes several parameters."
    )

    def model_post_init(self, _: object, /) -> None:
        self._check_one_of("value", "doc", "fields")
        in_order = sorted(enumerate(self.fields or []), key=lambda pair: pair[1].offset)
        for (_, earlier), (place, later) in pairwise(in_order):
            if earlier.offset + earlier.size > later.offset:
                raise malformed("this field overlaps another", f"/fields/{place}")


def as_argument(value: Any) -> Any:
    """A number, a document or a live array stands for the argument that holds it."""
    if is_number(value):
        return {"value": value}
    if isinstance(value, dict):
        return {"doc": value} if "kind" in value else value
    return value if isinstance(value, LaunchArgument | list | str | None) else {"doc": value}
