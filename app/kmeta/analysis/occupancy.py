"""How much of a kernel a device holds at a time: blocks for NVIDIA, and waves for AMD.

Each resource allows some number, and the least of those holds. NVIDIA's are the driver's own
figures. AMD's are those of LLVM's model, which does not round its register limit to whole blocks.
"""

from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

from kmeta.analysis.chips import (
    CHIPS,
    MAX_BLOCK_THREADS,
    NVIDIA_REGISTERS,
    AmdUnit,
    NvidiaUnit,
    default_warp_threads,
)

Limit = Literal[
    "warps", "blocks", "registers", "scalar_registers", "shared_memory", "barriers", "launch_bounds"
]

NVIDIA_WARP_THREADS = 32
# A multiprocessor's registers are in four files, and a warp's come from one.
_REGISTER_FILES, _REGISTER_GRANULE = 4, 256
_REGISTERS_PER_FILE = NVIDIA_REGISTERS // _REGISTER_FILES
_GFX9_SCALAR_REGISTERS = 800


class Demand(NamedTuple):
    """What a kernel needs. `shared_bytes` is the static and the dynamic part together."""

    threads: int
    registers: int
    shared_bytes: int = 0
    barriers: int = 0
    scalar_registers: int | None = None
    wave_size: int | None = None
    cu_mode: bool = False
    max_threads: int | None = None
    required_threads: int | None = None


class Occupancy(NamedTuple):
    # Blocks on one multiprocessor, or waves on one SIMD.
    resident: int
    fraction: float
    limited_by: list[Limit]


class Advice(NamedTuple):
    registers_for_more: int | None
    shared_bytes_for_more: int | None
    best_block: int | None


def warps_by_registers(registers: int) -> int:
    """On one NVIDIA multiprocessor."""
    per_warp = _rounded_up(NVIDIA_WARP_THREADS * max(registers, 1), _REGISTER_GRANULE)
    return _REGISTERS_PER_FILE // per_warp * _REGISTER_FILES


@lru_cache(maxsize=4_096)
def occupancy_on(chip: str, demand: Demand) -> Occupancy:
    """The chip must have a `unit`."""
    unit, warps = CHIPS[chip].unit, _divided_up(demand.threads, _warp_threads(chip, demand))
    if isinstance(unit, NvidiaUnit):
        limits, share = _nvidia_limits(unit, demand, warps), warps / unit.warps
    else:
        assert unit is not None
        limits, share = _amd_limits(chip, unit, demand, warps), 1 / unit.waves
    if demand.threads > MAX_BLOCK_THREADS:
        limits["warps"] = 0
    if demand.shared_bytes > CHIPS[chip].local_memory_size:
        limits["shared_memory"] = 0
    is_past_bound = demand.threads > (demand.max_threads or demand.threads)
    if is_past_bound or demand.required_threads not in (None, demand.threads):
        limits["launch_bounds"] = 0
    count = min(limits.values())
    return Occupancy(count, count * share, [name for name in limits if limits[name] == count])


@lru_cache(maxsize=4_096)
def advice_on(chip: str, demand: Demand) -> Advice:
    now = occupancy_on(chip, demand).resident

    def most_for_more(present: int, least: int, changed: Callable[[int], Demand]) -> int | None:
        amounts = range(least, min(present, 1 << 20))
        place = bisect_left(
            amounts, True, key=lambda n: occupancy_on(chip, changed(n)).resident <= now
        )
        return amounts[place - 1] if place else None

    def fraction_at(threads: int) -> float:
        return occupancy_on(chip, demand._replace(threads=threads)).fraction

    step = _warp_threads(chip, demand)
    blocks = (
        [demand.required_threads]
        if demand.required_threads
        else range(step, MAX_BLOCK_THREADS + 1, step)
    )
    best = max(blocks, key=fraction_at, default=0)
    return Advice(
        most_for_more(demand.registers, 1, lambda n: demand._replace(registers=n)),
        most_for_more(demand.shared_bytes, 0, lambda n: demand._replace(shared_bytes=n)),
        best if best and fraction_at(best) else None,
    )


def _warp_threads(chip: str, demand: Demand) -> int:
    if CHIPS[chip].vendor == "nvidia":
        return NVIDIA_WARP_THREADS
    return demand.wave_size or default_warp_threads(chip)


def _nvidia_limits(unit: NvidiaUnit, demand: Demand, warps: int) -> dict[Limit, int]:
    limits: dict[Limit, int] = {
        "warps": unit.warps // warps,
        "blocks": unit.blocks,
        "registers": warps_by_registers(demand.registers) // warps,
    }
    if taken := demand.shared_bytes + unit.reserved_bytes_per_block:
        limits["shared_memory"] = unit.shared_bytes // _rounded_up(taken, unit.shared_granule_bytes)
    if unit.barriers and demand.barriers:
        limits["barriers"] = unit.barriers // demand.barriers
    return limits


def _amd_limits(chip: str, unit: AmdUnit, demand: Demand, waves: int) -> dict[Limit, int]:
    is_gfx9, width = chip.startswith("gfx9"), 64 // _warp_threads(chip, demand)
    simds = 2 if demand.cu_mode and not is_gfx9 else 4
    registers = _rounded_up(max(demand.registers, 1), unit.register_granule * width)
    limits: dict[Limit, int] = {
        "warps": max(_divided_up(unit.waves * simds // waves * waves, simds), 1),
        "registers": unit.registers * width // registers,
    }
    if is_gfx9 and demand.scalar_registers is not None:
        taken = _rounded_up(demand.scalar_registers, 16) + 16
        limits["scalar_registers"] = _GFX9_SCALAR_REGISTERS // taken
    if demand.shared_bytes:
        taken = _rounded_up(demand.shared_bytes, unit.shared_granule_bytes)
        limits["shared_memory"] = _divided_up(
            unit.shared_bytes * simds // 4 // taken * waves, simds
        )
    return limits


def _divided_up(number: int, divisor: int) -> int:
    return -(-number // divisor)


def _rounded_up(number: int, granule: int) -> int:
    return _divided_up(number, granule) * granule
