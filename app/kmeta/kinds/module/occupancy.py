"""The occupancy of a compiled kernel."""

from typing import Any

from pydantic import Field

from kmeta.analysis.chips import CHIPS, chip_name, runs_on
from kmeta.analysis.occupancy import Demand, Limit, advice_on, occupancy_on
from kmeta.core.model import Result
from kmeta.core.text import quoted
from kmeta.kinds.devices import Device
from kmeta.kinds.module.parts import CompiledKernel

_DEFAULT_BLOCK_THREADS = 256


class KernelOccupancy(Result):
    """How much of one kernel a device holds at a time. Null figures come with a `reason`."""

    name: str | None
    target: str | None
    block: int = Field(description="Threads.")
    blocks: int | None = Field(default=None, description="NVIDIA: on one multiprocessor.")
    waves_per_simd: int | None = Field(default=None, description="AMD.")
    occupancy: float | None = Field(default=None, description="From 0 to 1.")
    limited_by: list[Limit] = []
    registers_for_more: int | None = Field(default=None, description="The most for one step more.")
    shared_bytes_for_more: int | None = Field(
        default=None, description="Likewise; static and dynamic together."
    )
    best_block: int | None = Field(
        default=None, description="The smallest with the most occupancy."
    )
    reason: str | None = None


def default_occupancy(kernel: CompiledKernel) -> float | None:
    """On its own target, at its default block."""
    chip, _ = _chip_for(kernel, None)
    return None if chip is None else occupancy_on(chip, _demand(kernel, None, None)).fraction


def kernel_occupancy(
    kernel: CompiledKernel, device: Device | None, block: int | None, dynamic_bytes: int | None
) -> KernelOccupancy:
    (chip, reason), demand = _chip_for(kernel, device), _demand(kernel, block, dynamic_bytes)
    fields: dict[str, Any] = {"name": kernel.name, "target": kernel.target, "block": demand.threads}
    if chip is None:
        return KernelOccupancy(**fields, reason=reason)
    found = occupancy_on(chip, demand)
    fields["blocks" if CHIPS[chip].vendor == "nvidia" else "waves_per_simd"] = found.resident
    fields |= advice_on(chip, demand)._asdict()
    return KernelOccupancy(**fields, occupancy=found.fraction, limited_by=found.limited_by)


def _chip_for(kernel: CompiledKernel, device: Device | None) -> tuple[str | None, str]:
    """The chip, or else why there is none."""
    chip = chip_name(kernel.target or "") if device is None else device.architecture
    if kernel.registers is None:
        return None, "its register count is not known"
    if chip is None and device is None and kernel.target is None:
        return None, "it has no target; give a device"
    if chip is None or CHIPS[chip].unit is None:
        name = quoted(kernel.target) if device is None else chip or "a device given by its figures"
        return None, f"kmeta has no occupancy figures for {name}; give a device that it has"
    if not runs_on(kernel.format, kernel.target, chip):
        return None, f"code for {quoted(kernel.target or kernel.format)} does not run on {chip}"
    return chip, ""


def _demand(kernel: CompiledKernel, block: int | None, dynamic_bytes: int | None) -> Demand:
    if dynamic_bytes is None:
        dynamic_bytes = kernel.dynamic_shared_bytes or 0
    return Demand(
        block or kernel.required_threads or kernel.max_threads or _DEFAULT_BLOCK_THREADS,
        kernel.registers or 0,
        (kernel.shared_bytes or 0) + dynamic_bytes,
        kernel.barriers or 0,
        kernel.scalar_registers,
        kernel.wave_size,
        kernel.cu_mode,
        kernel.max_threads,
        kernel.required_threads,
    )
