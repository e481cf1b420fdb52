"""What kmeta answers, with no GPU, when code asks about its GPU."""

import re
from typing import NamedTuple

from kmeta.analysis.chips import (
    CHIPS,
    Chip,
    chip_name,
    default_warp_threads,
    memory_gibibytes,
    sm_number,
)

DEFAULT_CARD = "h100"
_GIB = 1 << 30
# The name and the multiprocessors.
_PRODUCTS = {
    "v100": ("Tesla V100", 80),
    "t4": ("Tesla T4", 40),
    "a100": ("NVIDIA A100", 108),
    "a10": ("NVIDIA A10", 72),
    "rtx3090": ("NVIDIA GeForce RTX 3090", 82),
    "l4": ("NVIDIA L4", 58),
    "l40s": ("NVIDIA L40S", 142),
    "rtx4090": ("NVIDIA GeForce RTX 4090", 128),
    "h100": ("NVIDIA H100", 132),
    "h200": ("NVIDIA H200", 132),
    "b200": ("NVIDIA B200", 148),
    "rtx5090": ("NVIDIA GeForce RTX 5090", 170),
    "mi250": ("AMD Instinct MI250", 104),
    "mi300x": ("AMD Instinct MI300X", 304),
    "mi350x": ("AMD Instinct MI350X", 256),
    "mi355x": ("AMD Instinct MI355X", 256),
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
        name, multiprocessors = _PRODUCTS[product]
        name = name if products else architecture
        return cls(name, architecture, multiprocessors, (memory_gibibytes(product) or 0) * _GIB)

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
