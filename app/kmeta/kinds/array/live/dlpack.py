"""DLPack, on any device. The capsule is only looked into, so it frees the export by itself."""

import ctypes
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

from kmeta.core.errors import KmetaError
from kmeta.kinds.array.live.owners import allocation_name
from kmeta.kinds.dtypes import BYTES_BY_DTYPE, FLOAT8_FORMATS, sub_byte_refusal

_FAMILIES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_NAMES = {6: "bool", **{code: f"float8_{name}" for code, name in enumerate(FLOAT8_FORMATS, 7)}}
_FLOAT4 = 17
# The CPU, CUDA, ROCm and oneAPI. On other devices, `data` is a handle.
_DEVICES_WITH_ADDRESSES = (1, 2, 3, 10, 11, 13, 14)
_IS_COPIED = 2


class _Tensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("rank", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


class _Versioned(ctypes.Structure):
    _fields_ = [
        ("major", c_int32),
        ("minor", c_int32),
        ("context", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    ]


def dlpack_fields(source: Any) -> dict[str, Any]:
    try:
        capsule = source.__dlpack__(max_version=(1, 1))
    # As the protocol prescribes, for exporters that are older than its versions.
    except TypeError:
        capsule = source.__dlpack__()
    tensor, flags = _opened(capsule)
    if (bits := tensor.bits * tensor.lanes) % 8:
        raise sub_byte_refusal(f"a DLPack type of {bits} bits")
    fields = {
        "shape": tensor.shape[: tensor.rank],
        "dtype": _dtype(tensor),
        "element_size": bits // 8,
    }
    if tensor.strides:
        fields["strides"] = tensor.strides[: tensor.rank]
    if flags & _IS_COPIED:
        fields["allocation"] = allocation_name(source)
    elif tensor.device_type in _DEVICES_WITH_ADDRESSES:
        fields["address"] = tensor.data
    return {**fields, "byte_offset": tensor.byte_offset}


def _opened(capsule: object) -> tuple[_Tensor, int]:
    """The tensor and its flags, which last as long as the capsule does."""
    name_of = ctypes.PYFUNCTYPE(c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    pointer_of = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    if (name := name_of(capsule)) == b"dltensor":
        return _Tensor.from_address(pointer_of(capsule, name)), 0
    managed = _Versioned.from_address(pointer_of(capsule, b"dltensor_versioned"))
    if managed.major != 1:
        raise KmetaError("unsupported", f"this is DLPack {managed.major}, and kmeta reads 0 and 1")
    return managed.tensor, managed.flags


def _dtype(tensor: _Tensor) -> str | None:
    if (tensor.code, tensor.lanes) == (_FLOAT4, 2):
        return "float4_e2m1fn_x2"
    name = _NAMES.get(tensor.code) or f"{_FAMILIES.get(tensor.code)}{tensor.bits}"
    return name if tensor.lanes == 1 and BYTES_BY_DTYPE.get(name) == tensor.bits // 8 else None
