"""The arrays that Triton is given, and stand-ins for those that it does not take."""

from collections.abc import Iterable
from typing import Any

from kmeta.core.errors import malformed
from kmeta.kinds.array.model import Array
from kmeta.kinds.launch.numbers import is_number
from kmeta.kinds.standing_in import ARRAY_PROTOCOLS
from kmeta.kinds.strided import Strided


class StandIn:
    """Lets Triton take a document, or any array. It has `source`'s other attributes."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.doc = source if isinstance(source, Strided) else Array.from_object(source)
        if self.doc.element_dtype is None:
            raise malformed("Triton needs to know an array's type; give it a dtype")
        self.dtype = self.doc.element_dtype

    def data_ptr(self) -> int:
        layout = self.doc.layout()
        return layout.memory.base + layout.first_offset

    def __getattr__(self, name: str) -> Any:
        return getattr(self.source, name)


def with_stand_ins(values: Iterable[Any]) -> list[Any]:
    return [_with_stand_in(value) for value in values]


def _with_stand_in(value: Any) -> Any:
    if isinstance(value, tuple):
        items = with_stand_ins(value)
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    is_array = not is_number(value) and any(hasattr(type(value), name) for name in ARRAY_PROTOCOLS)
    needs_one = isinstance(value, Strided) or (is_array and not hasattr(value, "data_ptr"))
    return StandIn(value) if needs_one else value


def source_of(value: Any) -> Any:
    """The user's own object, from inside a stand-in, a descriptor or `triton.reinterpret`."""
    while True:
        if isinstance(value, StandIn):
            return value.source
        if type(value).__name__ not in ("TensorWrapper", "TensorDescriptor"):
            return value
        value = value.base
