"""NumPy's and CUDA's array interfaces, and Python's buffer protocol."""

from typing import Any

from kmeta.core.layout import Layout, dense_byte_strides
from kmeta.kinds.array.live.owners import Block, allocation_name
from kmeta.kinds.array.live.tensors import is_tensor, storage_of
from kmeta.kinds.dtypes import BYTES_BY_DTYPE, known_dtype

_MAX_BASE_LINKS = 1_000
# CuPy guesses the size of these: after from_dlpack, 13.6 and 14.0 say 512 bytes for 64 x 64 floats.
_BORROWED_BY_CUPY = ("UnownedMemory", "DLPackMemory")


def buffer_protocol_fields(view: memoryview) -> dict[str, Any]:
    import numpy as np

    array = np.asarray(view)
    return interface_fields(array, "__array_interface__", array.__array_interface__)


def interface_fields(source: Any, protocol: str, interface: dict[str, Any]) -> dict[str, Any]:
    dtype, size = _element(source, interface["typestr"])
    fields = {"shape": interface["shape"], "dtype": dtype, "element_size": size}
    fields["byte_strides"] = _byte_strides(source, interface, size)
    first, block = _place(source, interface)
    # An image or a scalar makes a copy each time that it is asked, and that address means nothing.
    is_copy = (
        protocol == "__array_interface__" and first != _place(source, getattr(source, protocol))[0]
    )
    if block is not None and first:
        fields |= {"byte_offset": first - block.address, "allocation_size": block.size_bytes}
        first = block.address
    return fields | (
        {"allocation": allocation_name(source)} if is_copy else {"address": first or None}
    )


def _element(source: Any, typestr: str) -> tuple[str | None, int]:
    """The interface calls bfloat16 two opaque bytes, and cannot spell float8_e5m2 at all."""
    import numpy as np

    own = getattr(source, "dtype", None)
    element = own if isinstance(own, np.dtype) else np.dtype(typestr)
    dtype = known_dtype(str(element if own is None else own).partition("[")[0])
    is_named = element.isnative and BYTES_BY_DTYPE.get(dtype or "") == element.itemsize
    return dtype if is_named else None, element.itemsize


def _byte_strides(source: Any, interface: dict[str, Any], element_size: int) -> list[int]:
    """The interface hides the pitch of a single row. Not every `strides` is in bytes, though."""
    shape, own = interface["shape"], getattr(source, "strides", None)
    stated = list(interface.get("strides") or dense_byte_strides(element_size, shape))
    if not isinstance(own, tuple) or len(own) != len(stated) or 0 in shape:
        return stated
    agrees = all(
        n == 1 or ours == theirs for n, ours, theirs in zip(shape, own, stated, strict=True)
    )
    return list(own) if agrees else stated


def _place(source: Any, interface: dict[str, Any]) -> tuple[int, Block | None]:
    """The first element's address, and the allocation if it can be found."""
    data = interface.get("data")
    if isinstance(data, tuple | list):
        return data[0], _allocation_behind(source)
    block = _buffer_block(source if data is None else data)
    return block.address + interface.get("offset", 0), block


def _allocation_behind(source: Any) -> Block | None:
    """Follow the chain of views to the object that owns the memory, if it says how much."""
    import numpy as np

    owner = source
    for _ in range(_MAX_BASE_LINKS):
        base = owner.obj if isinstance(owner, memoryview) else getattr(owner, "base", None)
        if base is None:
            break
        owner = base
    if is_tensor(owner):
        return storage_of(owner)
    if hasattr(owner, "__cuda_array_interface__"):
        # CuPy's pointer knows its block of the pool.
        block = getattr(getattr(owner, "data", None), "mem", None)
        if block is None or type(block).__name__ in _BORROWED_BY_CUPY or not block.size:
            return None
        return Block(block.ptr, block.size)
    if isinstance(owner, np.ndarray) and owner.flags.owndata:
        view = Layout(owner.itemsize, [0] * owner.ndim, owner.shape, owner.strides, "last")
        return Block(owner.ctypes.data + view.begin_offset, owner.nbytes)
    if hasattr(owner, "__array_interface__"):
        return None
    try:
        return _buffer_block(owner)
    except (BufferError, TypeError, ValueError):
        return None


def _buffer_block(buffer: Any) -> Block:
    import numpy as np

    whole = np.frombuffer(buffer, np.uint8)
    return Block(whole.ctypes.data, whole.nbytes)
