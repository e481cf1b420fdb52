"""What a launch really touches, from Triton's interpreter in a process of its own.

Each array gets an address far from the others, and nothing is allocated. Loads give an array's
`values`, or 0.
"""

import importlib.util
import os
import sys
from functools import cache, partial
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

_APART_BITS = 44
_WITHOUT_COPIES = {"_init_args_hst": lambda _, *given: given, "_restore_args_dev": lambda *_: None}


class Touch(NamedTuple):
    argument: str
    line: int
    access: str
    is_plain: bool
    program: tuple
    byte_offsets: frozenset


def start_interpreting():
    os.environ["TRITON_INTERPRET"] = "1"


@cache
def kernels_in(path):
    spec = importlib.util.spec_from_file_location(f"kernels_{abs(hash(path))}", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def element_offsets(array):
    """Of a dict with shape, strides and dtype, in row-major order."""
    size = 2 if array["dtype"] == "bfloat16" else np.dtype(array["dtype"]).itemsize
    axes = (
        np.arange(n) * stride for n, stride in zip(array["shape"], array["strides"], strict=True)
    )
    return (size * sum(np.ix_(*axes))).ravel().tolist()


class _Pointer:
    def __init__(self, place, dtype):
        self.dtype, self._address = dtype, (place + 1) << _APART_BITS

    def data_ptr(self):
        return self._address


def touches(path, kernel, grid, arguments):
    from triton.runtime import interpreter

    names = [name for name, one in arguments.items() if isinstance(one, dict)]
    held = {
        name: dict(zip(element_offsets(arguments[name]), arguments[name].get("values", ())))  # noqa: B905
        for name in names
    }
    builder, seen = interpreter.interpreter_builder, set()

    def touch(pointers, live, access, is_plain):
        frame = sys._getframe()
        while frame.f_code.co_filename != path:
            frame = frame.f_back
        values = np.zeros(pointers.data.shape, np.int64)
        addresses, live = pointers.data.astype(np.int64), np.broadcast_to(live, values.shape)
        places = np.rint(addresses / (1 << _APART_BITS)).astype(np.int64)
        for place in np.unique(places[live]).tolist():
            name, lanes = names[place - 1], live & (places == place)
            offsets = (addresses[lanes] - (place << _APART_BITS)).tolist()
            who = frame.f_lineno, access, is_plain, builder.grid_idx
            seen.add(Touch(name, *who, frozenset(offsets)))
            if held[name]:
                values[lanes] = [held[name].get(offset, 0) for offset in offsets]
        return values

    def load(pointers, mask, other, *_, **__):
        values = touch(pointers, mask.data, "read", True)
        values = np.where(mask.data, values, 0 if other is None else other.data)
        dtype = pointers.get_element_ty()
        return interpreter.TensorHandle(values.astype(interpreter._get_np_dtype(dtype)), dtype)

    hooks = {
        "create_masked_load": load,
        "create_masked_store": lambda to, _, mask, *__, **___: touch(to, mask.data, "write", True),
        "create_atomic_rmw": lambda _, to, new, mask, *__: [
            touch(to, mask.data, "write", False),
            new,
        ][1],
        "create_atomic_cas": lambda to, old, *_: [touch(to, True, "write", False), old][1],
    }
    pointers = {name: _Pointer(place, arguments[name]["dtype"]) for place, name in enumerate(names)}
    with (
        patch.multiple(builder, **hooks),
        patch.multiple(interpreter.GridExecutor, **_WITHOUT_COPIES),
        np.errstate(all="ignore"),
    ):
        getattr(kernels_in(path), kernel)[tuple(grid)](**arguments | pointers)
    return seen


def arrays_after(path, kernel, grid, arguments):
    """Runs it on the NumPy arrays among the arguments, which it must not leave."""
    from triton.runtime import interpreter

    arrays = {name: given for name, given in arguments.items() if isinstance(given, np.ndarray)}
    pointers = {
        name: SimpleNamespace(dtype=given.dtype.name, data_ptr=partial(int, given.ctypes.data))
        for name, given in arrays.items()
    }
    with patch.multiple(interpreter.GridExecutor, **_WITHOUT_COPIES), np.errstate(all="ignore"):
        getattr(kernels_in(path), kernel)[tuple(grid)](**arguments | pointers)
    return arrays
