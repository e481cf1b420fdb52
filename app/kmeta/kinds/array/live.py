"""Reading the metadata of live arrays, by their protocols rather than their libraries."""

from typing import Any, NamedTuple

from kmeta.core.errors import KmetaError, malformed
from kmeta.core.layout import Layout
from kmeta.kinds.dtypes import BYTES_BY_DTYPE, known_dtype

_MAX_BASE_LINKS = 1_000


class _Memory(NamedTuple):
    address: int
    size_bytes: int


def array_fields(source: Any) -> dict[str, Any]:
    try:
        # Tensors come first: a CUDA tensor has an interface too, but it hides the storage.
        if _is_tensor(source):
            return _tensor_fields(source)
        for protocol in ("__cuda_array_interface__", "__array_interface__"):
            if (interface := getattr(source, protocol, None)) is not None:
                return _interface_fields(source, interface)
    except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise malformed(f"cannot read this {type(source).__name__} as strided: {error!r}") from None
    raise KmetaError(
        "unsupported",
        f"a {type(source).__name__} is no PyTorch-style tensor, and has neither "
        "__array_interface__ nor __cuda_array_interface__",
    )


def _is_tensor(source: Any) -> bool:
    return callable(getattr(source, "stride", None)) and hasattr(source, "shape")


def _tensor_fields(tensor: Any) -> dict[str, Any]:
    dtype = known_dtype(str(tensor.dtype))
    size = BYTES_BY_DTYPE[dtype] if dtype else tensor.element_size()
    fields = {"shape": tensor.shape, "dtype": dtype, "element_size": size}
    fields["strides"] = tensor.stride()
    offset = tensor.storage_offset() * size if hasattr(tensor, "storage_offset") else 0
    # Meta and empty tensors have a null pointer, which is no address.
    if (memory := _storage_of(tensor)) is not None:
        address, fields["allocation_size"] = memory
        if not address:
            # Python's object for a storage may be made anew each time; this is the storage itself.
            storage = tensor.untyped_storage()
            fields["allocation"] = f"storage {getattr(storage, '_cdata', id(storage)):#x}"
    else:
        first = tensor.data_ptr() if hasattr(tensor, "data_ptr") else 0
        address = first - offset if first else 0
    return {**fields, "byte_offset": offset, "address": address or None}


def _storage_of(tensor: Any) -> _Memory | None:
    if not hasattr(tensor, "untyped_storage"):
        return None
    storage = tensor.untyped_storage()
    return _Memory(storage.data_ptr(), storage.nbytes())


def _interface_fields(source: Any, interface: dict[str, Any]) -> dict[str, Any]:
    import numpy as np

    element = np.dtype(interface["typestr"])
    # The interface calls bfloat16 two opaque bytes; the object's own dtype knows better.
    dtype = known_dtype(str(getattr(source, "dtype", element)).partition("[")[0])
    if not element.isnative or BYTES_BY_DTYPE.get(dtype or "") != element.itemsize:
        dtype = None
    fields = {"shape": interface["shape"], "dtype": dtype, "element_size": element.itemsize}
    if interface.get("strides") is not None:
        fields["byte_strides"] = interface["strides"]
    data = interface.get("data")
    if isinstance(data, tuple | list):
        first, memory = data[0], _allocation_behind(source)
    else:
        memory = _buffer_memory(source if data is None else data)
        first = memory.address + interface.get("offset", 0)
    if memory is None or not first:
        return {**fields, "address": first or None}
    place = {"address": memory.address, "byte_offset": first - memory.address}
    return {**fields, **place, "allocation_size": memory.size_bytes}


def _allocation_behind(source: Any) -> _Memory | None:
    """Follow the chain of views to the object that owns the memory, if it says how much."""
    owner = source
    for _ in range(_MAX_BASE_LINKS):
        base = owner.obj if isinstance(owner, memoryview) else getattr(owner, "base", None)
        if base is None:
            break
        owner = base
    if _is_tensor(owner):
        return _storage_of(owner)
    if hasattr(owner, "__cuda_array_interface__"):
        # CuPy's pointer knows its block of the pool.
        block = getattr(getattr(owner, "data", None), "mem", None)
        return _Memory(block.ptr, block.size) if block is not None and block.size else None
    if getattr(getattr(owner, "flags", None), "owndata", False):
        view = Layout(owner.itemsize, [0] * owner.ndim, owner.shape, owner.strides, "last")
        return _Memory(owner.ctypes.data + view.begin_offset, owner.nbytes)
    if hasattr(owner, "__array_interface__"):
        return None
    try:
        return _buffer_memory(owner)
    except (BufferError, TypeError, ValueError):
        return None


def _buffer_memory(buffer: Any) -> _Memory:
    import numpy as np

    whole = np.frombuffer(buffer, np.uint8)
    return _Memory(whole.ctypes.data, whole.nbytes)
