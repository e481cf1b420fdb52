"""Limits that every kernel of a build must keep, whatever its baseline says."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from kmeta.kinds.module.occupancy import default_occupancy
from kmeta.kinds.module.parts import CompiledKernel

# A code, the words that follow the kernel's name, and a witness.
Fault = tuple[str, str, dict[str, Any]]


class Ceilings(NamedTuple):
    max_spills: int | None = None
    max_stack_bytes: int | None = None
    max_registers: int | None = None
    min_occupancy: float | None = None

    def stated(self) -> dict[str, float]:
        return {name: limit for name, limit in self._asdict().items() if limit is not None}

    def faults(self, kernel: CompiledKernel) -> Iterator[Fault]:
        for name, limit in self.stated().items():
            field = name.partition("_")[2]
            is_least = field == "occupancy"
            figure = default_occupancy(kernel) if is_least else getattr(kernel, field)
            witness = {"field": field, "new": figure, "limit": limit}
            if field == "stack_bytes" and kernel.dynamic_stack:
                yield "over_limit", f"has a stack of unknown size, and {name} is {limit}", witness
            elif figure is None:
                yield (
                    "not_compared",
                    f"has no figure for {field}, so {name} is not checked",
                    witness,
                )
            elif is_least and figure < limit:
                yield (
                    "over_limit",
                    f"has {figure:.1%} occupancy, and {name} is {limit:.1%}",
                    witness,
                )
            elif not is_least and figure > limit:
                yield (
                    "over_limit",
                    f"has {figure_words(kernel, field)}, and {name} is {limit}",
                    witness,
                )


def figure_words(kernel: CompiledKernel, field: str) -> str:
    return f"{getattr(kernel, field)} {field}{unit_words(kernel, field)}"


def unit_words(kernel: CompiledKernel, field: str) -> str:
    """Spills are easily taken for bytes, which no binary records."""
    if not field.endswith("spills"):
        return ""
    return " (store and reload instructions)" if kernel.format == "cubin" else " (registers)"
