"""Which launches a driver refuses. NVIDIA's rules are in the order in which it tries them."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any, NamedTuple

from kmeta.analysis.chips import NVIDIA_DEFAULT_SHARED_BYTES, runs_on, sm_number
from kmeta.analysis.occupancy import NVIDIA_WARP_THREADS, warps_by_registers
from kmeta.core.findings import Finding
from kmeta.core.integers import INT32_MAX, UINT32_MAX
from kmeta.core.text import quoted
from kmeta.frontends.call import Triple
from kmeta.kinds.devices import Device
from kmeta.kinds.launch.codes import finding
from kmeta.kinds.launch.lowering import running_block, triple
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.module.parts import CompiledKernel

_NVIDIA_GRID, _NVIDIA_BLOCK = (INT32_MAX, 65_535, 65_535), (1_024, 1_024, 64)
_PORTABLE_CLUSTER_BLOCKS, _MOST_CLUSTER_BLOCKS = 8, 16
_FIRST_SM_WITH_CLUSTERS = 90
_BAD_CLUSTER = "INVALID_CLUSTER_SIZE"


class _Broken(NamedTuple):
    rule: str
    path: str
    message: str
    error: str = "INVALID_VALUE"
    figures: dict[str, Any] | None = None


def refusal(
    launch: Launch, kernel: CompiledKernel, device: Device, skips_empty: bool
) -> Finding | None:
    """For the first rule that is broken. `skips_empty` is for a runtime that drops empty grids."""
    if skips_empty and not all(launch.grid):
        return None
    if (broken := next(_Rules(launch, kernel, device).broken(), None)) is None:
        return None
    native_error = f"CUDA_ERROR_{broken.error}" if device.vendor == "nvidia" else None
    witness = {"rule": broken.rule, **(broken.figures or {})}
    return finding(
        "launch_refused", broken.path, broken.message, witness, native_error=native_error
    )


class _Rules:
    def __init__(self, launch: Launch, kernel: CompiledKernel, device: Device) -> None:
        self.launch, self.kernel, self.device = launch, kernel, device
        self.is_nvidia = device.vendor == "nvidia"
        self.grid, self.static_bytes = triple(launch.grid), kernel.shared_bytes or 0
        self.block = running_block(launch, kernel)
        if not self.is_nvidia and launch.block is not None:
            self.block = triple(launch.block)

    def broken(self) -> Iterator[_Broken]:
        yield from self._target()
        yield from self._opt_in()
        yield from self._sizes()
        if self.block is not None:
            yield from self._block(self.block)
        if self.is_nvidia:
            yield from self._cluster()
        yield from self._shared_memory()
        if self.block is not None and prod(self.block) > self._threads_by_registers():
            message = (
                f"{prod(self.block)} threads of {self.kernel.registers} registers each do not fit "
                "a multiprocessor, which hands out registers 256 at a time from four files"
            )
            yield self._too_many("registers", message, "LAUNCH_OUT_OF_RESOURCES")

    def _threads_by_registers(self) -> int:
        if not self.is_nvidia or self.kernel.registers is None:
            return UINT32_MAX**3
        return warps_by_registers(self.kernel.registers) * NVIDIA_WARP_THREADS

    def _too_many(self, rule: str, cause: str, error: str = "INVALID_VALUE") -> _Broken:
        bounds = self.device.max_threads, self.kernel.max_threads
        most = min([self._threads_by_registers(), *filter(None, bounds)])
        figures = {"threads": prod(self.block or ()), "largest_block": most}
        return _Broken(
            rule, "/block", f"{cause}; the largest block is {most} threads", error, figures
        )

    def _target(self) -> Iterator[_Broken]:
        kernel, chip = self.kernel, self.device.architecture
        if chip is not None and not runs_on(kernel.format, kernel.target, chip):
            what = f"{kernel.format or 'code'} for {quoted(kernel.target)}"
            path = "/compiled/target" if self.launch.compiled else "/code"
            message = f"{what} does not run on {chip}; compile for that"
            yield _Broken("no_binary", path, message, "NO_BINARY_FOR_GPU")

    def _opt_in(self) -> Iterator[_Broken]:
        asked, most = self.launch.opt_in_bytes, self.device.local_memory_size
        if self.is_nvidia and asked is not None and most and self.static_bytes + asked > most:
            message = (
                f"{asked} dynamic and {self.static_bytes} static bytes of shared memory pass the "
                f"device's {most}; opt in to at most {max(most - self.static_bytes, 0)}"
            )
            yield _Broken("opt_in_too_large", "/opt_in_bytes", message)

    def _sizes(self) -> Iterator[_Broken]:
        for name, sizes in (("grid", self.launch.grid), ("block", self.launch.block or [1])):
            if not all(sizes):
                message = f"the {name} {sizes} has a size of 0; skip a launch that has no work"
                yield _Broken("zero_dimension", f"/{name}", message)
        if self.is_nvidia and (excess := _excess(self.grid, _NVIDIA_GRID)):
            message = f"the grid's {excess}; put a long axis on x, or loop in the kernel"
            yield _Broken("grid_too_large", "/grid", message)
        threads = self.grid[0] * (self.block[0] if self.block else 1)
        if self.device.vendor == "amd" and threads > UINT32_MAX:
            message = f"the grid has {threads} threads along x, and may have {UINT32_MAX}"
            yield _Broken("grid_too_large", "/grid", message)

    def _block(self, block: Triple) -> Iterator[_Broken]:
        threads, kernel = prod(block), self.kernel
        if threads > (most := self.device.max_threads or threads):
            cause = f"the block has {threads} threads, and the device allows {most}"
            yield self._too_many("block_too_large", cause)
        if self.is_nvidia and (excess := _excess(block, _NVIDIA_BLOCK)):
            yield _Broken("block_too_large", "/block", f"the block's {excess}")
        if kernel.required_block and block != triple(kernel.required_block):
            message = f"the block is {list(block)}, and the kernel requires {kernel.required_block}"
            yield _Broken("required_block", "/block", message)
        if threads > (kernel.max_threads or threads):
            cause = (
                f"the block has {threads} threads, and the kernel is bound to {kernel.max_threads}"
            )
            yield self._too_many("launch_bounds", cause)

    def _cluster(self) -> Iterator[_Broken]:
        launch, kernel = self.launch, self.kernel
        given = triple(launch.cluster) if launch.cluster and any(launch.cluster) else None
        own = triple(kernel.cluster) if kernel.cluster else None

        def broken(rule: str, message: str) -> _Broken:
            return _Broken(rule, "/cluster", message, _BAD_CLUSTER)

        if given and own and given != own:
            yield broken(
                "cluster_differs", f"the cluster is {list(given)}, and the kernel's is {list(own)}"
            )
        if (cluster := given or own) is None:
            if kernel.cluster_required:
                yield broken("cluster_missing", "the kernel needs a cluster, and none is given")
            return
        if not all(cluster):
            yield broken("zero_dimension", f"the cluster {list(cluster)} has a size of 0")
        most = _MOST_CLUSTER_BLOCKS if launch.non_portable_cluster else _PORTABLE_CLUSTER_BLOCKS
        if (
            sm_number(self.device.architecture or "") or _FIRST_SM_WITH_CLUSTERS
        ) < _FIRST_SM_WITH_CLUSTERS:
            most = 1
        if prod(cluster) > (most := min(most, kernel.max_cluster_blocks or most)):
            yield broken(
                "cluster_too_large", f"the cluster has {prod(cluster)} blocks, and may have {most}"
            )
        rounded = [extent + -extent % size for extent, size in zip(self.grid, cluster, strict=True)]
        if not kernel.grid_in_clusters and rounded != list(self.grid):
            message = f"the grid is no multiple of the cluster {list(cluster)}; {rounded} is"
            yield broken("cluster_divisibility", message)

    def _shared_memory(self) -> Iterator[_Broken]:
        launch, static, most = self.launch, self.static_bytes, self.device.local_memory_size
        # Triton states its own size, and its launcher opts in by itself.
        stated = self.kernel.dynamic_shared_bytes
        dynamic = launch.dynamic_shared_bytes or stated or 0
        needs = f"{static} static and {dynamic} dynamic bytes of shared memory"
        if most is not None and static + dynamic > most:
            message = f"{needs} pass the device's {most}"
        elif not self.is_nvidia or (stated is not None and launch.opt_in_bytes is None):
            return
        elif launch.opt_in_bytes is not None and dynamic > launch.opt_in_bytes:
            message = f"{dynamic} dynamic shared bytes pass the opt-in of {launch.opt_in_bytes}"
        elif launch.opt_in_bytes is None and static + dynamic > NVIDIA_DEFAULT_SHARED_BYTES:
            message = (
                f"{needs} pass {NVIDIA_DEFAULT_SHARED_BYTES}; opt in with cudaFuncSetAttribute("
                f"kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, {dynamic})"
            )
        else:
            return
        yield _Broken(
            "shared_memory", "/dynamic_shared_bytes", message, figures={"bytes": static + dynamic}
        )


def _excess(sizes: Sequence[int], limits: Sequence[int]) -> str | None:
    axes = zip("xyz", sizes, limits, strict=True)
    return next(
        (f"{axis} is {size}, and may be {most}" for axis, size, most in axes if size > most), None
    )
