"""What a dry run answers when code asks about its GPU."""

import re
from typing import NamedTuple

from kmeta.analysis.chips import CHIPS, Chip, chip_name, default_warp_threads, sm_number

DEFAULT_CARD = "h100"
_GIB = 1 << 30
# The name, the multiprocessors and the GiB of memory.
_PRODUCTS = {
    "v100": ("Tesla V100", 80, 32),
    "t4": ("Tesla T4", 40, 16),
    "a100": ("NVIDIA A100", 108, 80),
    "a10": ("NVIDIA A10", 72, 24),
    "rtx3090": ("NVIDIA GeForce RTX 3090", 82, 24),
    "l4": ("NVIDIA L4", 58, 24),
    "l40s": ("NVIDIA L40S", 142, 48),
    "rtx4090": ("NVIDIA GeForce RTX 4090", 128, 24),
    "h100": ("NVIDIA H100", 132, 80),
    "h200": ("NVIDIA H200", 132, 141),
    "b200": ("NVIDIA B200", 148, 180),
    "rtx5090": ("NVIDIA GeForce RTX 5090", 170, 32),
    "mi250": ("AMD Instinct MI250", 104, 64),
    "mi300x": ("AMD Instinct MI300X", 304, 192),
    "mi350x": ("AMD Instinct MI350X", 256, 288),
    "mi355x": ("AMD Instinct MI355X", 256, 288),
}


class Card(NamedTuple):
    name: str
    architecture: str
    multiprocessors: int
    memory_bytes: int

    @classmethod
    def named(cls, spelling: str) -> "Card":
        """An architecture stands for its first product, or else has the default card's sizes."""
        architecture = chip_name(spelling) or ""
        products, product = CHIPS[architecture].products, re.sub(r"[\s_-]", "", spelling.lower())
        if product not in products:
            product = products[0] if products else DEFAULT_CARD
        name, multiprocessors, memory_gib = _PRODUCTS[product]
        name = name if products else architecture
        return cls(name, architecture, multiprocessors, memory_gib * _GIB)

    @property
    def chip(self) -> Chip:
        return CHIPS[self.architecture]

    @property
    def warp_threads(self) -> int:
        return default_warp_threads(self.architecture)

    @property
    def capability(self) -> tuple[int, int]:
        if self.chip.vendor == "amd":
            return int(self.architecture[3:-2]), int(self.architecture[-2])
        # Triton's target too, where the device is of no one architecture.
        return divmod(sm_number(self.architecture) or 90, 10)
