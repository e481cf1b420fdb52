"""The one table of devices. docs/devices.md gives the source of each figure."""

import re
from typing import Literal, NamedTuple


class NvidiaUnit(NamedTuple):
    """What one multiprocessor holds at a time."""

    warps: int
    blocks: int
    shared_bytes: int
    reserved_bytes_per_block: int = 1_024
    shared_granule_bytes: int = 128
    barriers: int | None = None


class AmdUnit(NamedTuple):
    """What one SIMD holds, with registers as for waves of 64, and the memory that four share."""

    waves: int
    registers: int
    register_granule: int
    shared_bytes: int
    shared_granule_bytes: int = 512


class Chip(NamedTuple):
    vendor: Literal["nvidia", "amd"] | None
    # The most for one block.
    local_memory_size: int
    unit: NvidiaUnit | AmdUnit | None = None
    products: tuple[str, ...] = ()

    @property
    def base_alignment(self) -> int | None:
        return {"nvidia": 512, "amd": None, None: 128}[self.vendor]

    @property
    def register_bytes(self) -> int | None:
        """Of the multiprocessor, or the four SIMDs, that run one block."""
        if isinstance(self.unit, AmdUnit):
            return 4 * self.unit.registers * 64 * 4
        return NVIDIA_REGISTERS * 4 if self.vendor == "nvidia" else None


MAX_BLOCK_THREADS = 1_024
# Of one multiprocessor.
NVIDIA_REGISTERS = 65_536
# Of shared memory, for a kernel that has not opted in to more.
NVIDIA_DEFAULT_SHARED_BYTES = 49_152

_HOPPER = NvidiaUnit(64, 32, 233_472, barriers=64)
_SM_120 = NvidiaUnit(48, 24, 102_400, barriers=24)
_CDNA = AmdUnit(8, 512, 8, 65_536)
_RDNA, _LARGE_RDNA = AmdUnit(16, 512, 8, 131_072), AmdUnit(16, 768, 12, 131_072)

CHIPS = {
    "cuda": Chip("nvidia", NVIDIA_DEFAULT_SHARED_BYTES),
    "sm_70": Chip("nvidia", 98_304, NvidiaUnit(64, 32, 98_304, 0, 256), ("v100",)),
    "sm_72": Chip("nvidia", 98_304),
    "sm_75": Chip("nvidia", 65_536, NvidiaUnit(32, 16, 65_536, 0, 256), ("t4",)),
    "sm_80": Chip("nvidia", 166_912, NvidiaUnit(64, 32, 167_936), ("a100",)),
    "sm_86": Chip("nvidia", 101_376, NvidiaUnit(48, 16, 102_400), ("a10", "rtx3090")),
    "sm_87": Chip("nvidia", 166_912, NvidiaUnit(48, 16, 167_936)),
    "sm_89": Chip("nvidia", 101_376, NvidiaUnit(48, 24, 102_400), ("l4", "l40s", "rtx4090")),
    "sm_90": Chip("nvidia", 232_448, _HOPPER, ("h100", "h200")),
    "sm_100": Chip("nvidia", 232_448, _HOPPER, ("b200",)),
    "sm_103": Chip("nvidia", 232_448, _HOPPER),
    "sm_110": Chip("nvidia", 232_448, NvidiaUnit(48, 24, 233_472, barriers=24)),
    "sm_120": Chip("nvidia", 101_376, _SM_120, ("rtx5090",)),
    "sm_121": Chip("nvidia", 101_376, _SM_120),
    "gfx906": Chip("amd", 65_536),
    "gfx908": Chip("amd", 65_536),
    "gfx90a": Chip("amd", 65_536, _CDNA, ("mi250",)),
    "gfx942": Chip("amd", 65_536, _CDNA, ("mi300x",)),
    "gfx950": Chip("amd", 163_840, AmdUnit(8, 512, 8, 163_840, 1_280), ("mi350x", "mi355x")),
    "gfx1030": Chip("amd", 65_536, _RDNA),
    "gfx1100": Chip("amd", 65_536, _LARGE_RDNA),
    "gfx1101": Chip("amd", 65_536, _LARGE_RDNA),
    "gfx1102": Chip("amd", 65_536, _RDNA),
    "gfx1150": Chip("amd", 65_536, _RDNA),
    "gfx1151": Chip("amd", 65_536, _LARGE_RDNA),
    "gfx1200": Chip("amd", 65_536, _LARGE_RDNA),
    "gfx1201": Chip("amd", 65_536, _LARGE_RDNA),
    "opencl": Chip(None, 32_768),
}

# As each product is sold, in the larger of its usual sizes. An MI250 is two devices.
_MEMORY_GIBIBYTES = {
    "v100": 32,
    "t4": 16,
    "a100": 80,
    "a10": 24,
    "rtx3090": 24,
    "l4": 24,
    "l40s": 48,
    "rtx4090": 24,
    "h100": 80,
    "h200": 141,
    "b200": 192,
    "rtx5090": 32,
    "mi250": 64,
    "mi300x": 192,
    "mi350x": 288,
    "mi355x": 288,
}

_BY_SPELLING = {
    spelling: name
    for name, chip in CHIPS.items()
    for spelling in (name.replace("_", ""), *chip.products)
}
_SM = re.compile(r"sm_(\d{1,3})(\d)([af]?)")
# LLVM's generic targets, and the chips that each runs on.
_GENERIC = {
    "gfx9-generic": r"gfx90[02469c]",
    "gfx9-4-generic": r"gfx9(42|50)",
    "gfx10-1-generic": r"gfx101\d",
    "gfx10-3-generic": r"gfx103\d",
    "gfx11-generic": r"gfx11\d\d",
    "gfx12-generic": r"gfx120\d",
}


def without_features(target: str) -> str:
    """sm_90 for sm_90a, and gfx942 for gfx942:xnack-."""
    chip = target.partition(":")[0]
    return chip.rstrip("af") if chip.startswith("sm") else chip


def chip_name(spelling: str) -> str | None:
    """Of a target or a product, however it is spelled."""
    return _BY_SPELLING.get(_folded(spelling))


def memory_gibibytes(spelling: str) -> int | None:
    """Of a product. A target has the most of its products, and one with none has no figure."""
    name = chip_name(spelling)
    products = CHIPS[name].products if name else ()
    named = [product for product in products if product == _folded(spelling)]
    return max((_MEMORY_GIBIBYTES[product] for product in named or products), default=None)


def _folded(spelling: str) -> str:
    return re.sub(r"[\s_-]", "", without_features(spelling.strip().lower()))


def sm_number(name: str) -> int | None:
    return int(found[1] + found[2]) if (found := _SM.fullmatch(name)) else None


def default_warp_threads(name: str) -> int:
    return 64 if name.startswith("gfx9") else 32


def runs_on(code_format: str | None, target: str | None, name: str) -> bool:
    """Whether such code loads on that chip. What is not known is taken to."""
    target, vendor = (target or "").lower(), CHIPS[name].vendor
    its_vendor = {"cubin": "nvidia", "ptx": "nvidia", "amdgpu": "amd"}.get(code_format or "")
    its_vendor = its_vendor or {"sm_": "nvidia", "gfx": "amd"}.get(target[:3])
    if vendor is None or its_vendor is None:
        return True
    if vendor != its_vendor:
        return False
    if vendor == "amd":
        chip = without_features(target)
        return chip in ("", name) or re.fullmatch(_GENERIC.get(chip, ""), name) is not None
    code, device = _SM.fullmatch(target), _SM.fullmatch(name)
    if code is None or device is None:
        return True
    built, present = (int(code[1]), int(code[2])), (int(device[1]), int(device[2]))
    if code[3] == "a":
        return built == present
    is_portable = code_format != "cubin" and not code[3]
    return built <= present and (is_portable or built[0] == present[0])
