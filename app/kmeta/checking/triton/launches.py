"""From a call of a compiled Triton kernel to a `Launch`."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from kmeta.checking.repeats import with_repeats_named
from kmeta.checking.sources import with_short_paths
from kmeta.checking.triton.first_stage import has_later_override
from kmeta.checking.triton.stand_ins import SkippedKernel
from kmeta.checking.triton.tensors import array_of, source_of
from kmeta.core.errors import KmetaError
from kmeta.kinds.launch.model import Launch
from kmeta.symbolic.machine import as_signed


class Given(NamedTuple):
    """An argument that survives into the IR, with Triton's name for its type."""

    name: str
    type_name: str
    value: Any

    @property
    def is_array(self) -> bool:
        return self.type_name.startswith(("*", "tensordesc"))

    @property
    def is_descriptor(self) -> bool:
        return self.type_name.startswith("tensordesc")


def surviving(kernel: Any, values: Sequence[Any]) -> list[Given]:
    signature = kernel.src.signature
    if len(values) != len(signature):
        # Generated launchers leave the constants out.
        signature = {name: kind for name, kind in signature.items() if kind != "constexpr"}
    if len(values) != len(signature):
        detail = f"{kernel.name} takes {len(signature)} arguments, and is given {len(values)}"
        raise KmetaError("malformed_request", detail)
    pairs = zip(signature.items(), values, strict=True)
    # A kernel that was compiled from a file has only numbers for names.
    return [
        given
        for (name, kind), value in pairs
        for given in _flattened(name if isinstance(name, str) else f"arg{name}", kind, value)
    ]


def _flattened(name: str, kind: Any, value: Any) -> Iterator[Given]:
    if isinstance(kind, tuple):
        for place, (inner, item) in enumerate(zip(kind, value, strict=True)):
            yield from _flattened(f"{name}.{place}", inner, item)
    elif kind != "constexpr":
        yield Given(name, kind, value)


def sources_of(given: Sequence[Given]) -> list[Any]:
    return [source_of(argument.value) for argument in given]


def launch_of(kernel: Any, grid: Sequence[int], given: Sequence[Given]) -> Launch:
    """It has no code where no Triton IR says what runs."""
    if any(isinstance(extent, float) for extent in grid):
        detail = f"the grid {tuple(grid)} has a float, which Triton refuses; use triton.cdiv"
        raise KmetaError("malformed_request", detail)
    arguments = list(map(_argument, given))
    launch = Launch.from_data(
        {"code": _code_of(kernel), "name": kernel.name, "grid": list(grid), "arguments": arguments}
    )
    return with_repeats_named(launch, sources_of(given))


def _code_of(kernel: Any) -> str | None:
    # A skipped kernel's metadata would take a whole compile.
    options = kernel if isinstance(kernel, SkippedKernel) else kernel.metadata
    is_replaced = has_later_override(kernel.src, getattr(options, "ir_override", None))
    return None if is_replaced or "ttir" not in kernel.asm else _shortened(kernel.asm["ttir"])


_shortened = lru_cache(maxsize=256)(with_short_paths)


def _argument(given: Given) -> dict[str, Any]:
    name, type_name, value = given
    if not given.is_array:
        if type_name in ("u8", "u16", "u32"):
            # The IR's types have no sign.
            value = as_signed(int(value), int(type_name[1:]))
        return {"name": name, "value": value}
    fields = {"name": name, "doc": array_of(value, type_name)}
    if given.is_descriptor:
        fields["descriptor"] = {"shape": list(value.shape), "strides": list(value.strides)}
    return fields
