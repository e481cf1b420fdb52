"""The answer of `traffic`."""

from pydantic import Field

from kmeta.analysis.layouts.swizzle import Swizzle
from kmeta.core.model import Maybe, Result


class TrafficCounts(Result):
    """A request is one instruction of one warp. A sector is 32 bytes, and a wavefront one pass."""

    global_load_requests: int = 0
    global_load_sectors: int = 0
    global_store_requests: int = 0
    global_store_sectors: int = 0
    shared_load_requests: int = 0
    shared_load_wavefronts: int = 0
    shared_store_requests: int = 0
    shared_store_wavefronts: int = 0


class TrafficRemedy(Result):
    """A change that kmeta has counted through."""

    message: str
    element_bytes: Maybe[int] = Field(default=None, description="The unit of the next three.")
    row_elements: Maybe[int] = None
    row_padding: Maybe[int] = Field(default=None, description="Elements to add after each row.")
    swizzle: Maybe[Swizzle] = Field(default=None, description="A cure that needs no padding.")
    thread_axis: Maybe[str] = Field(default=None, description="The axis to swap with x.")


class AccessTraffic(TrafficCounts):
    """What one line of source costs on one array."""

    file: str | None
    line: int | None
    argument: str | None
    ideal_global_load_sectors: int = 0
    ideal_global_store_sectors: int = 0
    ideal_shared_load_wavefronts: int = 0
    ideal_shared_store_wavefronts: int = 0
    exact: bool
    warp: Maybe[str] = Field(default=None, description="The most wasteful request, in words.")
    remedy: Maybe[TrafficRemedy] = None
    not_counted: Maybe[str] = Field(default=None, description="Why something is left out.")

    @property
    def waste(self) -> int:
        """Sectors and wavefronts above the ideal."""
        ideals = (name for name in AccessTraffic.model_fields if name.startswith("ideal_"))
        return sum(
            getattr(self, name.removeprefix("ideal_")) - getattr(self, name) for name in ideals
        )


class TrafficResult(Result):
    """The loads and stores of a launch, as its PTX has them."""

    exact: bool = Field(description="False if blocks were sampled, or an access is not counted.")
    totals: TrafficCounts
    accesses: list[AccessTraffic] = Field(description="The most wasteful first.")
