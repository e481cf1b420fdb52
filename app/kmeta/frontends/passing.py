"""Whether the arguments suit a compiled kernel's parameters. A driver checks little of this."""

from collections.abc import Iterator, Sequence

from kmeta.analysis.layouts.tensor_map import TENSOR_MAP_BYTES
from kmeta.core.text import counted, quoted
from kmeta.frontends.call import Mismatch, Passed

# Its size in bytes and its kind, as far as they are known.
Parameter = tuple[int | None, str | None]

_POINTER_BYTES = 8


def mismatches(parameters: Sequence[Parameter], arguments: Sequence[Passed]) -> Iterator[Mismatch]:
    if len(parameters) != len(arguments):
        sizes = [size for size, _ in parameters]
        message = (
            f"the kernel takes {counted(len(parameters), 'argument')}, of {sizes} bytes, and the "
            f"launch has {len(arguments)}"
        )
        yield Mismatch("/arguments", message)
        return
    for parameter, argument in zip(parameters, arguments, strict=True):
        complaints = [(argument, _complaint(argument, *parameter))]
        complaints += [
            (field, _complaint(field, field.size_bytes, None)) for field in argument.fields or []
        ]
        for part, complaint in complaints:
            if complaint:
                yield Mismatch(part.path, f"{quoted(part.name)} {complaint}", part.name)


def _complaint(argument: Passed, size_bytes: int | None, kind: str | None) -> str | None:
    takes = f"where the kernel takes {counted(size_bytes or 0, 'byte')}"
    if argument.tensor_map is not None:
        fits = size_bytes in (None, TENSOR_MAP_BYTES)
        return None if fits else f"is a tensor map of {TENSOR_MAP_BYTES} bytes, {takes}"
    if argument.region is not None:
        if kind == "value":
            return "is an array, where the kernel takes a value"
        is_pointer = kind in (None, "pointer") and size_bytes is not None
        return f"is a pointer, {takes}" if is_pointer and size_bytes != _POINTER_BYTES else None
    if kind not in (None, "value", "push_constants", "shared_pointer", "sampler"):
        is_address = kind == "pointer" and type(argument.value) is int
        if not is_address:
            return f"is no array, where the kernel takes a {kind}"
    if size_bytes is None:
        return None
    if argument.data is not None and len(argument.data) != size_bytes:
        return f"has {counted(len(argument.data), 'byte')}, {takes}"
    if argument.fields is not None:
        end = max((field.offset_bytes + field.size_bytes for field in argument.fields), default=0)
        return f"has fields up to byte {end}, {takes}" if end > size_bytes else None
    if size_bytes not in (1, 2, 4, 8):
        return f"is one number, {takes}; give the fields of the struct"
    if isinstance(argument.value, float):
        return f"is a float, {takes}" if size_bytes == 1 else None
    fits = -(1 << 8 * size_bytes - 1) <= (argument.value or 0) < 1 << 8 * size_bytes
    return None if fits else f"is {argument.value}, {takes}"
