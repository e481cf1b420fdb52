"""What a live integer array holds."""

from typing import Any

from kmeta.core.limits import MAX_TABLE_VALUES
from kmeta.kinds.array.live.tensors import is_tensor
from kmeta.kinds.array.model import Array


def holds_integers(doc: Array) -> bool:
    return (doc.dtype or "").startswith(("int", "uint", "bool")) and 0 not in doc.shape


def is_on_host(source: Any, doc: Array) -> bool:
    device = getattr(source, "device", "cpu")
    if getattr(device, "type", device) != "cpu" or doc.address is None:
        return False
    # A tensor is never asked for its CUDA interface, which raises for fp8 and for gradients.
    is_on_cpu = is_tensor(source) or not hasattr(source, "__cuda_array_interface__")
    return is_on_cpu and hasattr(source, "__array__")


def contents_of(source: Any, doc: Array) -> dict[str, list[int]]:
    """The values when they are few, or else the least and the greatest, as an argument's fields."""
    if doc.allocation_size is not None and doc.layout().end_offset > doc.allocation_size:
        # Its storage has been shrunk or freed, so reading would be the very fault.
        return {}
    if is_on_host(source, doc):
        import numpy as np

        source = np.asarray(source)
    if doc.layout().elements <= MAX_TABLE_VALUES:
        return {"values": [int(value) for value in source.reshape(-1).tolist()]}
    distinct = source[tuple(slice(None if stride else 1) for stride in doc.byte_strides)]
    try:
        return {"value_range": [int(distinct.min()), int(distinct.max())]}
    # PyTorch has no such reduction for its wider unsigned types.
    except RuntimeError:
        return {}
