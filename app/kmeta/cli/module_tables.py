"""Modules, their occupancy and their changes, laid out for people."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from kmeta.cli.text import table
from kmeta.core.text import clipped, counted

if TYPE_CHECKING:
    from kmeta.kinds.module.comparison import KernelChange
    from kmeta.kinds.module.model import Module
    from kmeta.kinds.module.occupancy import KernelOccupancy
    from kmeta.kinds.module.parts import CompiledKernel

# By the name of the option, the figures that rank a kernel, the first one first.
ORDERS = {
    "worst": ("spills", "scalar_spills", "stack_bytes", "registers", "shared_bytes"),
    "spills": ("spills", "scalar_spills"),
    "stack": ("stack_bytes",),
    "registers": ("registers",),
    "shared": ("shared_bytes", "dynamic_shared_bytes"),
    "occupancy": (),
    "name": (),
}
_NAME_CHARS = 90


def module_lines(module: Module, order: str, rows: int) -> Iterator[str]:
    from kmeta.kinds.module.occupancy import default_occupancy

    if not module.kernels:
        yield "no kernel was found"
    else:
        yield from table(
            [
                ("format", "target", "kernels", "spilling", "with stack", "most registers"),
                *_summary(module),
            ]
        )
        yield ""
        heading = ("target", "registers", "spills", "stack", "shared", "occupancy", "kernel")
        body = (
            (
                _target(one),
                one.registers,
                one.spills,
                one.stack_bytes,
                f"{one.shared_bytes}+{one.dynamic_shared_bytes}"
                if one.dynamic_shared_bytes
                else one.shared_bytes,
                _percent(default_occupancy(one)),
                _name(one),
            )
            for one in _ranked(module.kernels, order)[: rows or None]
        )
        yield from table([heading, *body])
        yield from _left_out(len(module.kernels), rows, "kernel")
        if any(one.spills for one in module.kernels):
            yield "spills are store and reload instructions in a cubin, and registers for AMD"
    yield from unlinked_lines(module)
    for one in module.unread:
        yield f"not read: {one.format}" + (f" for {one.target}" if one.target else "")


def unlinked_lines(module: Module) -> Iterator[str]:
    if count := sum(one.unlinked for one in module.kernels):
        yield (
            f"note: the figures of {counted(count, 'unlinked kernel')} (nvcc -dc) leave out the "
            "functions that are called; use the linked file to count those"
        )


def occupancy_lines(module: Module, results: Sequence[KernelOccupancy], rows: int) -> Iterator[str]:
    pairs = sorted(
        zip(module.kernels, results, strict=True),
        key=lambda pair: 2 if pair[1].occupancy is None else pair[1].occupancy,
    )
    heading = (
        "target",
        "block",
        "resident",
        "occupancy",
        "limited by",
        "for more",
        "best block",
        "kernel",
    )
    body = (
        (_target(kernel), one.block, *_occupancy_cells(one), _name(kernel))
        for kernel, one in pairs[: rows or None]
    )
    yield from table([heading, *body]) if pairs else ["no kernel was found"]
    yield from _left_out(len(pairs), rows, "kernel")
    yield from unlinked_lines(module)
    yield from dict.fromkeys(f"?: {one.reason}" for _, one in pairs[: rows or None] if one.reason)


def change_lines(changes: Sequence[KernelChange], rows: int) -> Iterator[str]:
    if changes:
        body = (
            (
                one.target,
                one.field,
                *(_figure(one.field, side) for side in (one.old, one.new)),
                clipped(one.kernel, _NAME_CHARS),
            )
            for one in changes[: rows or None]
        )
        yield from table([("target", "changed", "from", "to", "kernel"), *body])
        yield from _left_out(len(changes), rows, "change")


def _summary(module: Module) -> Iterator[tuple[object, ...]]:
    groups: dict[tuple[str | None, str | None], list[CompiledKernel]] = {}
    for kernel in module.kernels:
        groups.setdefault((kernel.format, kernel.target), []).append(kernel)
    for key, kernels in groups.items():
        spills, stacks, registers = (
            [value for kernel in kernels if (value := getattr(kernel, name)) is not None]
            for name in ("spills", "stack_bytes", "registers")
        )
        counts = (sum(map(bool, known)) if known else None for known in (spills, stacks))
        yield *key, len(kernels), *counts, max(registers, default=None)


def _ranked(kernels: Sequence[CompiledKernel], order: str) -> list[CompiledKernel]:
    from kmeta.kinds.module.occupancy import default_occupancy

    if order == "name":
        return sorted(kernels, key=lambda one: one.label)
    if order == "occupancy":
        return sorted(
            kernels, key=lambda one: 2 if (share := default_occupancy(one)) is None else share
        )
    return sorted(kernels, key=lambda one: [-(getattr(one, name) or 0) for name in ORDERS[order]])


def _occupancy_cells(one: KernelOccupancy) -> tuple[object, ...]:
    if one.occupancy is None:
        return "?", "?", None, None, None
    resident = (
        counted(one.waves_per_simd or 0, "wave")
        if one.blocks is None
        else counted(one.blocks, "block")
    )
    cures = {"registers": one.registers_for_more, "shared bytes": one.shared_bytes_for_more}
    more = " or ".join(f"{most} {name}" for name, most in cures.items() if most is not None)
    return (
        resident,
        _percent(one.occupancy),
        ", ".join(one.limited_by),
        more or None,
        one.best_block,
    )


def _figure(field: str, value: Any) -> object:
    if field == "arguments" and value is not None:
        return clipped(str([argument.get("size") for argument in value]), 40)
    return _percent(value) if field == "occupancy" else value


def _target(kernel: CompiledKernel) -> str | None:
    return f"{kernel.target} ptx" if kernel.format == "ptx" else kernel.target


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.0%}"


def _name(kernel: CompiledKernel) -> str:
    """Templates differ at their ends, so a long name loses its middle."""
    label, half = kernel.label or "-", _NAME_CHARS // 2
    return label if len(label) <= _NAME_CHARS else f"{label[:half]}…{label[1 - half :]}"


def _left_out(count: int, rows: int, noun: str) -> Iterator[str]:
    if rows and count > rows:
        yield f"and {counted(count - rows, f'more {noun}')}; --rows 0 shows all"
