"""What a live integer array holds."""

import ctypes
import sys
from typing import Any

from kmeta.core.limits import MAX_REASONED_VALUES, MAX_TABLE_VALUES
from kmeta.kinds.array.live.tensors import is_tensor
from kmeta.kinds.array.model import Array
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.parts import LaunchArgument


def holds_integers(doc: Array) -> bool:
    return (doc.dtype or "").startswith(("int", "uint", "bool")) and 0 not in doc.shape


def is_on_host(source: Any, doc: Array) -> bool:
    device = getattr(source, "device", "cpu")
    if getattr(device, "type", device) != "cpu" or doc.address is None:
        return False
    # A tensor is never asked for its CUDA interface, which raises for fp8 and for gradients.
    is_on_cpu = is_tensor(source) or not hasattr(source, "__cuda_array_interface__")
    return is_on_cpu and hasattr(source, "__array__")


def is_readable(source: Any, doc: Array) -> bool:
    """On the host, or on a GPU and of a library that can copy it back."""
    if is_on_host(source, doc):
        return True
    can_copy = all(hasattr(type(source), name) for name in ("reshape", "tolist"))
    return can_copy and doc.address is not None and not is_recording_graph()


def is_recording_graph() -> bool:
    """A tensor cannot be read then, and a replay may find other contents."""
    torch = sys.modules.get("torch")
    has_started = torch and torch.cuda.is_initialized() and torch.cuda.is_available()
    return bool(torch and has_started and torch.cuda.is_current_stream_capturing())


def can_be_written(source: Any, doc: Array) -> bool:
    """Whether it is integers in the host's memory that its owner lets others change."""
    import numpy as np

    if not holds_integers(doc) or not is_on_host(source, doc):
        return False
    if doc.allocation_size is not None and doc.layout().end_offset > doc.allocation_size:
        return False
    return is_tensor(source) or (isinstance(source, np.ndarray) and source.flags.writeable)


def memory_of(doc: Array) -> Any:
    """Of one that can be written: from its lowest element to its highest, as signed integers."""
    import numpy as np

    layout = doc.layout()
    span = ctypes.c_char * (layout.end_offset - layout.begin_offset)
    memory = span.from_address(layout.memory.base + layout.begin_offset)
    count = len(memory) // layout.element_size
    return np.frombuffer(memoryview(memory), f"i{layout.element_size}", count)


def contents_of(source: Any, doc: Array) -> dict[str, list[int]]:
    """The values or, of a longer array, the least and the greatest, as an argument's fields."""
    if doc.allocation_size is not None and doc.layout().end_offset > doc.allocation_size:
        # Its storage has been shrunk or freed, so reading would be the very fault.
        return {}
    if is_on_host(source, doc):
        import numpy as np

        source = np.asarray(source)
    if doc.layout().elements <= MAX_TABLE_VALUES:
        values = source.reshape(-1).tolist()
        return {"values": list(map(int, values)) if doc.dtype == "bool" else values}
    distinct = source[tuple(slice(None if stride else 1) for stride in doc.byte_strides)]
    try:
        return {"value_range": [int(distinct.min()), int(distinct.max())]}
    # PyTorch has no such reduction for its wider unsigned types.
    except RuntimeError:
        return {}


def count_long_values(launch: Launch) -> int:
    return sum(len(_long_values(argument)) for argument in launch.arguments or [])


def with_ranges_for_long_values(launch: Launch) -> Launch:
    arguments = [
        dict(argument) | {"values": None, "value_range": [min(values), max(values)]}
        if (values := _long_values(argument))
        else argument
        for argument in launch.arguments or []
    ]
    return launch.model_copy(update={"arguments": arguments})


def _long_values(argument: LaunchArgument) -> list[int]:
    values = argument.values or []
    return values if len(values) > MAX_REASONED_VALUES else []
