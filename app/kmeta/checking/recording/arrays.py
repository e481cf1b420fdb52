"""A recorded program's memory, as the arrays of a `launch` document."""

from typing import Any

import numpy as np

from kmeta.checking.recording.ledger import PointerState
from kmeta.core.limits import MAX_TABLE_VALUES
from kmeta.trace.steps import Items

ALLOCATION = "allocation "
BYTES = Items(1, is_float=False)
# Any address will do for memory that is gone. It says that the pointer is not null.
_SOME_ADDRESS = 1 << 40
_WIDEST_ITEM_BYTES = 8


def item_bytes(items: Items, array_bytes: int, start_bytes: int) -> int:
    """The items' own size, unless that does not divide the array."""
    size_bytes = min(items.size_bytes, _WIDEST_ITEM_BYTES)
    while array_bytes % size_bytes or start_bytes % size_bytes:
        size_bytes //= 2
    return size_bytes


def array_doc(
    allocation: int, state: PointerState, count: int, dtype: str, start_bytes: int
) -> dict[str, Any]:
    """One that is not live is empty."""
    return {
        "kind": "array",
        "shape": [count if state == "live" else 0],
        "dtype": dtype,
        "byte_offset": start_bytes,
        "allocation": f"{ALLOCATION}{allocation}",
        "address": None if state in ("live", "null") else _SOME_ADDRESS * (allocation + 1),
    }


def stated_values(data: bytes, dtype: str, items: Items) -> dict[str, Any]:
    numbers = np.frombuffer(data, dtype)
    if len(numbers) <= MAX_TABLE_VALUES:
        return {"values": numbers.tolist()}
    return {} if items.is_float else {"value_range": [int(numbers.min()), int(numbers.max())]}
