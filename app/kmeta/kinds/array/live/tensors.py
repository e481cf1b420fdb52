"""PyTorch's tensors, real, meta and fake, and whatever is shaped like one."""

from typing import Any

from kmeta.core.errors import KmetaError
from kmeta.kinds.array.live.owners import Block, allocation_name
from kmeta.kinds.dtypes import BYTES_BY_DTYPE, known_dtype, sub_byte_refusal

_SUB_BYTE_DTYPES = ("torch.quint4x2", "torch.quint2x4")


def is_tensor(source: Any) -> bool:
    return callable(getattr(source, "stride", None)) and hasattr(source, "shape")


def tensor_fields(tensor: Any) -> dict[str, Any]:
    if str(tensor.dtype) in _SUB_BYTE_DTYPES:
        raise sub_byte_refusal(str(tensor.dtype))
    dtype = known_dtype(str(tensor.dtype))
    size = BYTES_BY_DTYPE[dtype] if dtype else tensor.element_size()
    offset = _plain(tensor.storage_offset()) * size if hasattr(tensor, "storage_offset") else 0
    fields = {
        "shape": list(map(_plain, tensor.shape)),
        "dtype": dtype,
        "element_size": size,
        "strides": list(map(_plain, tensor.stride())),
        "byte_offset": offset,
    }
    if (block := storage_of(tensor)) is None:
        first = tensor.data_ptr() if hasattr(tensor, "data_ptr") else 0
        return {**fields, "address": first - offset if first else None}
    name = None if block.address else allocation_name(tensor.untyped_storage())
    place = {"address": block.address or None, "allocation": name}
    return {**fields, **place, "allocation_size": block.size_bytes}


def storage_of(tensor: Any) -> Block | None:
    """Meta, fake and empty tensors have the address 0. A fake one must not even be asked."""
    if not hasattr(tensor, "untyped_storage"):
        return None
    storage = tensor.untyped_storage()
    is_meta = str(getattr(storage, "device", "")) == "meta"
    return Block(0 if is_meta else storage.data_ptr(), _plain(storage.nbytes()))


def _plain(size: Any) -> Any:
    """A symbolic size gives the value that it was traced with. `int` would add a shape guard."""
    if not hasattr(size, "node"):
        return size
    if (hint := size.node.hint) is None:
        raise KmetaError("unsupported", f"the size {size} depends on data, so it has no value yet")
    return int(hint)
