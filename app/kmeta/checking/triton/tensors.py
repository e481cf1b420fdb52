"""The arrays that Triton is given, and stand-ins for those that it does not take."""

import re
from collections.abc import Iterable
from typing import Any

from kmeta.core.errors import malformed
from kmeta.kinds.array.model import Array
from kmeta.kinds.launch.numbers import is_number
from kmeta.kinds.standing_in import ARRAY_PROTOCOLS
from kmeta.kinds.strided import Strided

_ELEMENT_BITS = re.compile(r"[*<][a-z]+(\d+)")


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
        if not type(value).__name__.startswith(("TensorWrapper", "TensorDescriptor")):
            return value
        value = value.base


def array_of(value: Any, type_name: str) -> Any:
    """The array as the kernel sees it. `type_name` is Triton's, such as *fp16."""
    source, wrappers = source_of(value), (value, getattr(value, "base", None))
    is_reinterpreted = any(type(wrapper).__name__ == "TensorWrapper" for wrapper in wrappers)
    if not is_reinterpreted or (bits := _ELEMENT_BITS.search(type_name)) is None:
        return source
    return _recut(Array.from_object(source), max(int(bits[1]) // 8, 1))


def _recut(doc: Array, element_bytes: int) -> Array:
    """The same bytes, as elements of that size. Unchanged where they make no whole elements."""
    layout = doc.layout()
    if element_bytes == (own_bytes := layout.element_size):
        return doc
    # Gather the axes that touch into one run of bytes, and cut that anew.
    run_bytes, others = own_bytes, list[tuple[int, int]]()
    for stride, extent in sorted(zip(doc.byte_strides, doc.shape, strict=True)):
        if stride == run_bytes:
            run_bytes *= extent
        else:
            others.insert(0, (stride, extent))
    if run_bytes % element_bytes:
        return doc
    strides, shape = zip(*others, (element_bytes, run_bytes // element_bytes), strict=True)
    fields = {"dtype": None, "element_size": element_bytes, "shape": shape, "byte_strides": strides}
    return Array.from_data(dict(doc) | fields)
