"""What a kernel's binary needs of a device, and the configs that a tuner would drop for it.

Triton settles shared memory and registers after its IR, and differently for each architecture. So
the figures come from a binary for the named device. They go into the launch as `compiled`, where
the rules of `limits` judge them as they judge any other kernel's.
"""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from kmeta.checking.triton.library import load_triton
from kmeta.checking.triton.stand_ins import SkippedKernel, target_of
from kmeta.core.text import printable
from kmeta.kinds.devices import Device
from kmeta.kinds.launch.limits import TENSOR_MEMORY_COLUMNS, LaunchShape, check_limits
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.module.parts import CompiledKernel
from kmeta.kinds.module.selection import Selection
from kmeta.operations.modules import scan_locally

# What a launch may set that means the same on another architecture.
_PORTABLE_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg", "enable_fp_fusion", "debug")

# By kernel and chip. Like Triton's own caches, this outlasts a check.
_figures: WeakKeyDictionary[Any, dict[str | None, CompiledKernel]] = WeakKeyDictionary()


class Misfit(NamedTuple):
    """Why a kernel does not load."""

    reason: str
    shared_bytes: int
    # What Triton raises.
    error: Exception


class Fitting:
    def __init__(self, device: Device | None) -> None:
        # One line for each config that was dropped.
        self.notes: list[str] = []
        # Whether a kernel that does not fit raises as it would on the device, and has done so.
        self.raises = self.has_raised = False
        self._device = device

    def with_figures(self, launch: Launch, kernel: Any) -> Launch:
        return launch.model_copy(update={"compiled": self._figures_of(kernel)})

    def load(self, kernel: Any) -> None:
        if self.raises and (misfit := self.misfit(kernel)) is not None:
            self.has_raised = True
            self._mention(kernel.name, f"the function catches OutOfResources: {misfit.reason}")
            raise misfit.error

    def misfit(self, kernel: Any) -> Misfit | None:
        figures = self._figures_of(kernel)
        shape = LaunchShape([1], language="triton", has_compiled=True)
        refusal = check_limits(shape, figures, self._device).refusal
        if refusal is None or (error := self._as_tritons(refusal.witness or {})) is None:
            return None
        return Misfit(refusal.message, figures.dynamic_shared_bytes or 0, error)

    def _as_tritons(self, witness: dict[str, Any]) -> Exception | None:
        """None for a rule that is not about resources. A tuner survives no such refusal."""
        most_bytes = self._device and self._device.local_memory_size
        match witness["rule"]:
            case "shared_memory":
                figures = witness["bytes"], most_bytes, "shared memory"
            case "tensor_memory":
                figures = witness["columns"], TENSOR_MEMORY_COLUMNS, "tensor memory"
            case "registers" | "block_too_large":
                figures = witness["threads"], witness["largest_block"], "threads"
            case _:
                return None
        error: Exception = load_triton().OutOfResources(*figures)
        return error

    def mention_dropped(self, tuner: Any, config: Any, reason: str) -> None:
        settings = ", ".join(f"{name}={value}" for name, value in config.all_kwargs().items())
        self._mention(tuner.base_fn.__name__, f"the config {settings} is dropped: {reason}")

    def _mention(self, kernel_name: str, text: str) -> None:
        if (note := printable(f"{kernel_name}: note: {text}")) not in self.notes:
            self.notes.append(note)

    def _figures_of(self, kernel: Any) -> CompiledKernel:
        chip = None if self._device is None else self._device.architecture
        known = _figures.setdefault(kernel, {})
        if chip not in known:
            known[chip] = _read_figures(_binary_for(kernel, chip))
        return known[chip]


def _binary_for(kernel: Any, chip: str | None) -> Any:
    """One that was compiled for another GPU, such as the one at hand, is compiled again."""
    if isinstance(kernel, SkippedKernel):
        return kernel.whole
    triton, metadata = load_triton(), kernel.metadata
    is_from_python = isinstance(kernel.src, triton.compiler.ASTSource)
    if chip is None or not is_from_python or metadata.target == target_of(chip):
        return kernel
    options = {name: getattr(metadata, name, None) for name in _PORTABLE_OPTIONS}
    options = {name: value for name, value in options.items() if value is not None}
    return triton.compile(kernel.src, target=target_of(chip), options=options)


def _read_figures(binary: Any) -> CompiledKernel:
    metadata = binary.metadata
    scanned = scan_locally(binary.kernel, Selection(None, None)).doc.kernels[0]
    stated = {
        # The binary has parameters that Triton's launcher adds, and the launch does not give.
        "arguments": None,
        "argument_bytes": None,
        "dynamic_shared_bytes": metadata.shared,
        "required_block": [metadata.num_warps * metadata.target.warp_size, 1, 1],
        "tensor_memory_columns": getattr(metadata, "tmem_size", None) or None,
        "cluster": [metadata.num_ctas, 1, 1] if metadata.num_ctas > 1 else None,
        "grid_in_clusters": metadata.num_ctas > 1,
    }
    return CompiledKernel.from_data(dict(scanned) | stated)
