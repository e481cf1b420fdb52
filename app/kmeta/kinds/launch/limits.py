"""Which launches a driver refuses. NVIDIA's rules are in the order in which it tries them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Literal, NamedTuple

from kmeta.analysis.chips import MAX_BLOCK_THREADS, NVIDIA_DEFAULT_SHARED_BYTES, runs_on, sm_number
from kmeta.analysis.occupancy import NVIDIA_WARP_THREADS, warps_by_registers
from kmeta.core.findings import Finding
from kmeta.core.integers import INT32_MAX, UINT32_MAX
from kmeta.core.text import quoted
from kmeta.frontends.call import Triple
from kmeta.kinds.devices import Device
from kmeta.kinds.launch.codes import finding
from kmeta.kinds.module.parts import CompiledKernel

_NVIDIA_GRID, _NVIDIA_BLOCK = (INT32_MAX, 65_535, 65_535), (1_024, 1_024, 64)
_PORTABLE_CLUSTER_BLOCKS, _MOST_CLUSTER_BLOCKS = 8, 16
_FIRST_SM_WITH_CLUSTERS = 90
_BAD_CLUSTER = "INVALID_CLUSTER_SIZE"
_MOST_THREAD_REGISTERS = 255
TENSOR_MEMORY_COLUMNS = 512


@dataclass(frozen=True)
class LaunchShape:
    """A launch without its arguments. The fields that it shares with a launch mean the same."""

    grid: Sequence[int]
    block: Sequence[int] | None = None
    cluster: Sequence[int] | None = None
    non_portable_cluster: bool = False
    dynamic_shared_bytes: int = 0
    opt_in_bytes: int | None = None
    # Of its code, if it has any.
    language: Literal["ptx", "spirv", "triton"] | None = None
    has_compiled: bool = False
    # For a thread, from PTX's .maxnreg.
    max_registers: int | None = None


class LimitsVerdict(NamedTuple):
    verdict: Literal["proved", "faulty", "not_proved", "not_checked"]
    # Unless it is proved.
    reason: str | None = None
    # If it is faulty.
    refusal: Finding | None = None


class _Figures(NamedTuple):
    vendor: str | None
    architecture: str | None
    max_threads: int | None
    local_memory_size: int | None


_ANY_NVIDIA_GPU = _Figures("nvidia", None, MAX_BLOCK_THREADS, None)


class _Broken(NamedTuple):
    rule: str
    path: str
    message: str
    error: str = "INVALID_VALUE"
    figures: dict[str, Any] | None = None


def check_limits(
    launch: LaunchShape, kernel: CompiledKernel, device: Device | None
) -> LimitsVerdict:
    """Would the device start it? `kernel` has all that the code and `compiled` say."""
    # Triton's launcher drops a launch whose grid is empty.
    is_dropped = launch.language == "triton" and not all(launch.grid)
    if is_dropped and launch.has_compiled:
        # It loads the kernel first, and that fails for one that does not fit.
        launch, is_dropped = replace(launch, grid=launch.cluster or kernel.cluster or [1]), False
    if not is_dropped and (refusal := _refusal(launch, kernel, device)):
        return LimitsVerdict("faulty", refusal.message, refusal)
    if device is None:
        return LimitsVerdict("not_checked", "no device is named")
    doubt = None if is_dropped else next(_Rules(launch, kernel, _figures(device)).doubts(), None)
    return LimitsVerdict("proved") if doubt is None else LimitsVerdict("not_proved", doubt)


def _figures(device: Device) -> _Figures:
    return _Figures(
        device.vendor, device.architecture, device.max_threads, device.local_memory_size
    )


def _refusal(launch: LaunchShape, kernel: CompiledKernel, device: Device | None) -> Finding | None:
    """For the first rule that is broken."""
    judges = [] if device is None else [_figures(device)]
    if launch.language == "ptx" and (device is None or device.vendor is None):
        judges.append(_ANY_NVIDIA_GPU)
    for figures in judges:
        if broken := next(_Rules(launch, kernel, figures).broken(), None):
            native_error = f"CUDA_ERROR_{broken.error}" if figures.vendor == "nvidia" else None
            witness = {"rule": broken.rule, **(broken.figures or {})}
            return finding(
                "launch_refused", broken.path, broken.message, witness, native_error=native_error
            )
    return None


class _Rules:
    def __init__(self, launch: LaunchShape, kernel: CompiledKernel, device: _Figures) -> None:
        self.launch, self.kernel, self.device = launch, kernel, device
        self.is_nvidia = device.vendor == "nvidia"
        self.grid, self.static_bytes = _triple(launch.grid), kernel.shared_bytes or 0
        self.block = None if launch.block is None else _triple(launch.block)
        # On NVIDIA, a block of one thread runs the kernel's required block.
        is_left_open = self.block is None or (self.is_nvidia and self.block == (1, 1, 1))
        if kernel.required_block and is_left_open:
            self.block = _triple(kernel.required_block)

    def doubts(self) -> Iterator[str]:
        """Each figure that is not known, and could break a rule."""
        launch, kernel, chip = self.launch, self.kernel, self.device.architecture or ""
        if launch.language is None and not launch.has_compiled:
            yield "the launch has neither code nor `compiled`, so the kernel's needs are not known"
        if launch.language == "triton" and kernel.dynamic_shared_bytes is None:
            yield "Triton IR does not state its shared memory and registers; give `compiled`"
        if self.device.vendor is None or (self.is_nvidia and sm_number(chip) is None):
            yield "the device's architecture is not known; name one, such as h100"
        if self.block is None:
            yield "the launch has no block"
        if kernel.target is None:
            yield "the kernel's target is not known"
        if kernel.shared_bytes is None:
            yield "the kernel's static shared memory is not known"
        if kernel.unlinked or kernel.specializable:
            yield "the kernel's shared memory and registers are not final; give those of its binary"
        if self.is_nvidia and not self._registers_surely_fit():
            yield (
                f"{prod(self.block or ())} threads may need more registers than a multiprocessor "
                "has; give `compiled`, or give the kernel __launch_bounds__"
            )
        if not self.is_nvidia and kernel.max_threads is None and kernel.required_block is None:
            yield "the largest block that the kernel was compiled for is not known"
        if prod(launch.cluster or kernel.cluster or ()) > _PORTABLE_CLUSTER_BLOCKS:
            yield "a cluster that is not portable fits some GPUs of an architecture, and not others"

    def _registers_surely_fit(self) -> bool:
        kernel, most = self.kernel, self.launch.max_registers
        # ptxas keeps to as many registers as the bounds leave, unless .maxnreg says otherwise.
        is_bounded = kernel.format == "ptx" and (kernel.max_threads or kernel.required_block)
        if kernel.registers is not None or (is_bounded and most is None):
            return True
        warps = warps_by_registers(min(most or _MOST_THREAD_REGISTERS, _MOST_THREAD_REGISTERS))
        return prod(self.block or ()) <= warps * NVIDIA_WARP_THREADS

    def broken(self) -> Iterator[_Broken]:
        yield from self._target()
        yield from self._opt_in()
        yield from self._sizes()
        if self.block is not None:
            yield from self._block(self.block)
        if self.is_nvidia:
            yield from self._cluster()
        yield from self._shared_memory()
        if (columns := self.kernel.tensor_memory_columns or 0) > TENSOR_MEMORY_COLUMNS:
            message = (
                f"{columns} columns of tensor memory pass the device's {TENSOR_MEMORY_COLUMNS}"
            )
            path, figures = "/compiled/tensor_memory_columns", {"columns": columns}
            yield _Broken("tensor_memory", path, message, "LAUNCH_OUT_OF_RESOURCES", figures)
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
            path = "/compiled/target" if self.launch.has_compiled else "/code"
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
                message = (
                    f"the {name} {list(sizes)} has a size of 0; skip a launch that has no work"
                )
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
        if kernel.required_block and block != _triple(kernel.required_block):
            message = f"the block is {list(block)}, and the kernel requires {kernel.required_block}"
            yield _Broken("required_block", "/block", message)
        if threads > (kernel.max_threads or threads):
            cause = (
                f"the block has {threads} threads, and the kernel is bound to {kernel.max_threads}"
            )
            yield self._too_many("launch_bounds", cause)

    def _cluster(self) -> Iterator[_Broken]:
        launch, kernel = self.launch, self.kernel
        given = _triple(launch.cluster) if launch.cluster and any(launch.cluster) else None
        own = _triple(kernel.cluster) if kernel.cluster else None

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


def _triple(extents: Sequence[int]) -> Triple:
    x, y, z = [*extents, 1, 1][:3]
    return x, y, z


def _excess(sizes: Sequence[int], limits: Sequence[int]) -> str | None:
    axes = zip("xyz", sizes, limits, strict=True)
    return next(
        (f"{axis} is {size}, and may be {most}" for axis, size, most in axes if size > most), None
    )
