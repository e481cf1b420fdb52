"""Making PyTorch give a meta tensor, which has a shape and no memory, for a large one on the CPU.

Each operation is first tried on meta tensors, which tells the size of its result. A small result is
then computed for real. Whatever is computed from a meta tensor is one too, so no contents are
ever made up: kmeta takes them to be unknown.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from typing import Any

from kmeta.core.limits import MIB

# Integers get more, since a proof may need their values.
_MOST_FLOAT_BYTES, _MOST_INTEGER_BYTES = 32 * MIB, 256 * MIB


def large_tensors_as_meta(
    torch: Any, on_stand_in: Callable[[], None], *, all_floats: bool
) -> AbstractContextManager[Any]:
    dispatcher = _Dispatcher(torch, on_stand_in, 0 if all_floats else _MOST_FLOAT_BYTES)
    mode: AbstractContextManager[Any] = _mode_type()(dispatcher.run)
    return mode


@cache
def _mode_type() -> Any:
    """Made late, since kmeta never imports PyTorch before the user has."""
    base: Any = import_module("torch.utils._python_dispatch").TorchDispatchMode

    class Mode(base):  # type: ignore[misc]
        def __init__(self, run: Callable[..., Any]) -> None:
            super().__init__()
            self._run = run

        @classmethod
        def ignore_compile_internals(cls) -> bool:
            """Otherwise `torch.compile` falls back on eager code, which launches nothing."""
            return True

        def __torch_dispatch__(
            self, operator: Any, _: object, args: Any = (), kwargs: Any = None
        ) -> Any:
            return self._run(operator, args, kwargs or {})

    return Mode


class _Dispatcher:
    def __init__(self, torch: Any, on_stand_in: Callable[[], None], most_float_bytes: int) -> None:
        self._most_float_bytes = most_float_bytes
        self._torch, self._on_stand_in = torch, on_stand_in
        self._trees = import_module("torch.utils._pytree")
        self._has_stand_ins = False

    def run(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        tensors = self._tensors_in((args, kwargs))
        devices = {tensor.device.type for tensor in tensors}
        if kwargs.get("device") is not None or not tensors:
            devices.add(self._torch.device(kwargs.get("device") or "cpu").type)
        # Another library's operator may launch, and would then do so twice.
        is_own = operator.namespace == "aten" and not operator.is_view
        if not is_own or "cpu" not in devices or devices - {"cpu", "meta"}:
            return operator(*args, **kwargs)
        written = self._tensors_in(list(_written_by(operator, args, kwargs)))
        if any(tensor.is_meta for tensor in tensors):
            if self._has_stand_ins:
                return self._with_stand_ins(operator, args, kwargs, written)
        elif not written and (large := self._large_result(operator, args, kwargs)) is not None:
            self._has_stand_ins = True
            self._on_stand_in()
            return large
        return operator(*args, **kwargs)

    def _with_stand_ins(
        self, operator: Any, args: Any, kwargs: dict[str, Any], written: list[Any]
    ) -> Any:
        real = [tensor for tensor in written if not tensor.is_meta]
        if not all(map(_holds_floats, real)):
            raise MemoryError(f"{operator} writes integers that come from a tensor too large")
        result = self._on_meta(operator, args, kwargs)
        if not real or result is None:
            return result
        return written[0] if len(written) == 1 else tuple(written)

    def _large_result(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        try:
            result = self._on_meta(operator, args, kwargs)
        # Its size depends on data, or the real operation has a better error to give.
        except Exception:
            return None
        return result if any(map(self._is_large, self._tensors_in(result))) else None

    def _is_large(self, tensor: Any) -> bool:
        most_bytes = self._most_float_bytes if _holds_floats(tensor) else _MOST_INTEGER_BYTES
        return bool(tensor.numel() * tensor.element_size() > most_bytes)

    def _on_meta(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        args, kwargs = self._trees.tree_map_only(self._torch.Tensor, self._as_meta, (args, kwargs))
        if any(argument.name == "device" for argument in operator._schema.arguments):
            kwargs = kwargs | {"device": self._torch.device("meta")}
        return operator(*args, **kwargs)

    def _as_meta(self, tensor: Any) -> Any:
        if tensor.is_meta:
            return tensor
        make = self._torch.empty_strided
        return make(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")

    def _tensors_in(self, tree: Any) -> list[Any]:
        leaves = self._trees.tree_leaves(tree)
        return [leaf for leaf in leaves if isinstance(leaf, self._torch.Tensor)]


def _written_by(operator: Any, args: Any, kwargs: dict[str, Any]) -> Iterator[Any]:
    for place, argument in enumerate(operator._schema.arguments):
        if argument.alias_info is not None and argument.alias_info.is_write:
            yield args[place] if place < len(args) else kwargs.get(argument.name)


def _holds_floats(tensor: Any) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())
