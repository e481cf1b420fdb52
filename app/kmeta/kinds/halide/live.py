"""Reading the metadata of a buffer from Halide's Python bindings."""

from typing import Any

from kmeta.core.errors import KmetaError


def is_undefined(source: Any) -> bool:
    """Anything else that is asked of an undefined buffer crashes the process."""
    return callable(getattr(source, "defined", None)) and not source.defined()


def buffer_fields(source: Any) -> dict[str, Any]:
    import numpy as np

    if is_undefined(source):
        raise KmetaError("unsupported", "this halide.Buffer is undefined; give it a type and sizes")
    try:
        element = source.type()
        dims = [source.dim(axis) for axis in range(source.dimensions())]
        has_device = source.has_device_allocation()
        # The bindings give the host pointer only through the buffer protocol.
        host = np.asarray(memoryview(source)).ctypes.data
    except (AttributeError, BufferError, RuntimeError, TypeError, ValueError) as error:
        detail = f"cannot read this {type(source).__name__} as a halide.Buffer on the host: {error}"
        raise KmetaError("unsupported", detail) from None
    if has_device:
        detail = "Halide's Python bindings hide the device handle; call device_free() first"
        raise KmetaError("not_representable", detail)
    return {
        "type": {"code": element.code().name, "bits": element.bits(), "lanes": element.lanes()},
        "dims": [
            {"min": one.min(), "extent": one.extent(), "stride": one.stride()} for one in dims
        ],
        "host": host,
        "host_dirty": source.host_dirty(),
        "device_dirty": source.device_dirty(),
    }
