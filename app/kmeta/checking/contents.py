"""What a live integer array holds."""

from typing import Any

from kmeta.core.limits import MAX_TABLE_VALUES
from kmeta.kinds.array.model import Array


def holds_integers(doc: Array) -> bool:
    return (doc.dtype or "").startswith(("int", "uint", "bool")) and 0 not in doc.shape


def is_on_host(source: Any, doc: Array) -> bool:
    device = getattr(source, "device", "cpu")
    is_on_cpu = getattr(device, "type", device) == "cpu"
    is_readable = hasattr(source, "__array__") and not hasattr(source, "__cuda_array_interface__")
    return is_on_cpu and is_readable and doc.address is not None


def contents_of(source: Any, doc: Array) -> dict[str, list[int]]:
    """The values when they are few, or else the least and the greatest, as an argument's fields."""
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
