"""From a call of a compiled Triton kernel to a `Launch`."""

from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from kmeta.checking.sources import with_short_paths
from kmeta.checking.triton.tensors import source_of
from kmeta.core.errors import KmetaError
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.parts import LaunchArgument
from kmeta.symbolic.machine import as_signed

# Triton specialises on nothing coarser.
_ALIGNMENT_BYTES = 16


class Given(NamedTuple):
    """An argument that survives into the IR, with Triton's name for its type."""

    name: str
    type_name: str
    value: Any

    @property
    def is_array(self) -> bool:
        return self.type_name.startswith(("*", "tensordesc"))


def surviving(kernel: Any, values: Sequence[Any]) -> list[Given]:
    signature = kernel.src.signature
    if len(values) != len(signature):
        # Generated launchers leave the constants out.
        signature = {name: kind for name, kind in signature.items() if kind != "constexpr"}
    if len(values) != len(signature):
        detail = f"{kernel.name} takes {len(signature)} arguments, and is given {len(values)}"
        raise KmetaError("malformed_request", detail)
    pairs = zip(signature.items(), values, strict=True)
    return [one for (name, kind), value in pairs for one in _flattened(name, kind, value)]


def _flattened(name: str, kind: Any, value: Any) -> Iterator[Given]:
    if isinstance(kind, tuple):
        for place, (inner, item) in enumerate(zip(kind, value, strict=True)):
            yield from _flattened(f"{name}.{place}", inner, item)
    elif kind != "constexpr":
        yield Given(name, kind, value)


def sources_of(given: Sequence[Given]) -> list[Any]:
    return [source_of(one.value) for one in given]


def launch_of(kernel: Any, grid: Sequence[int], given: Sequence[Given]) -> Launch:
    if "ttir" not in kernel.asm:
        raise KmetaError("unsupported", f"{kernel.name} has no Triton IR, as with Gluon kernels")
    if any(isinstance(extent, float) for extent in grid):
        detail = f"the grid {tuple(grid)} has a float, which Triton refuses; use triton.cdiv"
        raise KmetaError("malformed_request", detail)
    code = _shortened(kernel.asm["ttir"])
    arguments = list(map(_argument, given))
    return Launch.from_data(
        {"code": code, "name": kernel.name, "grid": list(grid), "arguments": arguments}
    )


_shortened = lru_cache(maxsize=256)(with_short_paths)


def _argument(given: Given) -> dict[str, Any]:
    name, type_name, value = given
    if not given.is_array:
        if type_name in ("u8", "u16", "u32"):
            # The IR's types have no sign.
            value = as_signed(int(value), int(type_name[1:]))
        return {"name": name, "value": value}
    fields = {"name": name, "doc": source_of(value)}
    if type_name.startswith("tensordesc"):
        fields["descriptor"] = {"shape": list(value.shape), "strides": list(value.strides)}
    return fields


def identity(launch: Launch) -> Hashable:
    """Equal for launches that differ only in where their arrays lie."""
    return launch.code, tuple(launch.grid), tuple(map(_placeless, launch.arguments or []))


def _placeless(argument: LaunchArgument) -> Hashable:
    if argument.doc is None:
        return repr(argument.value)
    layout = argument.doc.lower()
    alignment = (layout.memory.base + layout.first_offset) % _ALIGNMENT_BYTES
    return alignment, argument.model_dump_json(exclude={"doc": {"address", "allocation"}})


def quick_identity(kernel: Any, grid: Sequence[int], given: Sequence[Given]) -> Hashable:
    """For live tensors, without building a document. A float cannot change a verdict."""
    return kernel.hash, tuple(grid), *map(_quick_argument, given)


def _quick_argument(given: Given) -> Hashable:
    if not given.is_array:
        return None if isinstance(given.value, float) else given.value
    tensor, value = source_of(given.value), given.value
    described = (*value.shape, *value.strides) if given.type_name.startswith("tensordesc") else ()
    return tensor.shape, tensor.stride(), tensor.data_ptr() % _ALIGNMENT_BYTES, described
