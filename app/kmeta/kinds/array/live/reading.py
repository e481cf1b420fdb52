"""Choosing the protocol by which a live array is read."""

from typing import Any

from kmeta.core.errors import KmetaError, malformed
from kmeta.kinds.array.live.dlpack import dlpack_fields
from kmeta.kinds.array.live.interfaces import buffer_protocol_fields, interface_fields
from kmeta.kinds.array.live.tensors import is_tensor, tensor_fields
from kmeta.kinds.halide.live import is_undefined


def array_fields(source: Any) -> dict[str, Any]:
    try:
        # Tensors come first: a CUDA tensor has an interface too, but it hides the storage.
        if is_tensor(source):
            return tensor_fields(source)
        for protocol in ("__cuda_array_interface__", "__array_interface__"):
            if (interface := getattr(source, protocol, None)) is not None:
                return interface_fields(source, protocol, interface)
        if hasattr(source, "__dlpack__"):
            return dlpack_fields(source)
        if (view := buffer_of(source)) is not None:
            return buffer_protocol_fields(view)
    except KmetaError:
        raise
    except (AttributeError, BufferError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise malformed(f"cannot read this {type(source).__name__} as strided: {error!r}") from None
    raise KmetaError(
        "unsupported",
        f"a {type(source).__name__} is no PyTorch-style tensor, and has no __array_interface__, "
        "__cuda_array_interface__, __dlpack__ or buffer protocol",
    )


def buffer_of(source: Any) -> memoryview | None:
    if is_undefined(source):
        raise KmetaError("unsupported", f"this {type(source).__name__} is undefined")
    try:
        return memoryview(source)
    except TypeError:
        return None
