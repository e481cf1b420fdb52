"""Sizing a kernel's tiles, and the devices to hold them against."""

from typing import Annotated

from pydantic import Field

from kmeta.analysis.chips import CHIPS
from kmeta.core.integers import Positive, UInt64
from kmeta.core.limits import MAX_FIT_COMBINATIONS, MAX_LOOPS
from kmeta.core.model import Maybe, Result, Text, added, at_most
from kmeta.kinds.devices import DeviceOrName
from kmeta.kinds.kernel.fitting import FitResult, fitting_tile_sizes
from kmeta.kinds.kernel.model import Kernel
from kmeta.kinds.kernel.tiles import TileResult, kernel_tiles
from kmeta.kinds.registry import require
from kmeta.operations.shared import DocumentRequest

_Copies = Annotated[Positive, Field(description="Of each tile; 2 for double buffering.")]


class TileRequest(DocumentRequest):
    device: Maybe[DeviceOrName] = None
    copies: _Copies = 1


def tile(request: TileRequest) -> TileResult:
    """The local-memory tile of each array of a loop nest, and their total."""
    return kernel_tiles(require(request.doc, Kernel, "tile"), request.device, request.copies)


class FitRequest(DocumentRequest):
    choices: Annotated[
        dict[Text, Annotated[list[Positive], at_most(MAX_FIT_COMBINATIONS, at_least=1)]],
        Field(max_length=MAX_LOOPS, description="For each loop to vary, its candidate sizes."),
    ]
    device: DeviceOrName
    copies: _Copies = 1
    max_unstaged_bytes: Maybe[UInt64] = Field(
        default=None, description="Rejects choices whose written, unstaged tiles are larger."
    )


def fit(request: FitRequest) -> FitResult:
    """Which candidate tile sizes fit a device, best reuse first."""
    kernel = require(request.doc, Kernel, "fit")
    return fitting_tile_sizes(
        kernel, request.choices, request.device, request.copies, request.max_unstaged_bytes
    )


class NamedDevice(Result):
    """A device that can be given by name. Its figures are bytes."""

    name: str
    local_memory_size: int
    base_alignment: int | None = None
    products: list[str] = added([], "Other names for it.")


class DevicesResult(Result):
    """The devices that kmeta knows."""

    devices: list[NamedDevice]


def devices() -> DevicesResult:
    named = [
        {"name": name, "base_alignment": chip.base_alignment, **chip._asdict()}
        for name, chip in CHIPS.items()
    ]
    return DevicesResult.from_data({"devices": named})
