"""Which texels a sampler reads, in the float32 arithmetic that the runtimes use."""

import math
import struct
from collections.abc import Sequence
from itertools import product
from typing import Literal, get_args

from pydantic import Field

from kmeta.core.budget import checkpoint
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.layout import Layout
from kmeta.core.model import AnyCase, Model, Result

# The names stand in the order of DPC++'s enum values.
AddressingMode = Literal["none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat"]
CoordinateMode = Literal["unnormalized", "normalized"]
FilteringMode = Literal["nearest", "linear"]

_FLOAT32 = struct.Struct("<f")
# An index and its weight. The index None is the border.
_Tap = tuple[int | None, float]


class TexelWeight(Result):
    texel: list[int]
    weight: float


class Sample(Result):
    """What one point reads."""

    texels: list[TexelWeight] = Field(description="Merged, with no zero weight, x fastest.")
    border: float = Field(description="The weight that fell on the border colour.")


class Sampler(Model):
    """A SYCL `image_sampler`."""

    addressing: AnyCase[AddressingMode]
    coordinates: AnyCase[CoordinateMode]
    filtering: AnyCase[FilteringMode]

    @property
    def enum_values(self) -> dict[str, int]:
        return {
            "addressing": 0x1130 + get_args(AddressingMode).index(self.addressing),
            "coordinates": get_args(CoordinateMode).index(self.coordinates),
            "filtering": 0x1140 + get_args(FilteringMode).index(self.filtering),
        }

    def samples(self, image: Layout, points: Sequence[Sequence[float]]) -> list[Sample]:
        return [self._sample(image, point, f"/points/{n}") for n, point in enumerate(points)]

    def _sample(self, image: Layout, point: Sequence[float], path: str) -> Sample:
        checkpoint()
        image.check_length(point, path)
        axes = [self._taps(image, axis, at, f"{path}/{axis}") for axis, at in enumerate(point)]
        weights: dict[tuple[int | None, ...] | None, float] = {}
        for taps in product(*axes):
            weight = 1.0
            for _, share in taps:
                weight = _float32(weight * share)
            slowest_first = tuple(index for index, _ in reversed(taps))
            key = None if None in slowest_first else slowest_first
            weights[key] = _float32(weights[key] + weight) if key in weights else weight
        border = weights.pop(None, 0.0)
        texels = [
            {"texel": key[::-1], "weight": weight}
            for key, weight in sorted(weights.items())
            if key and weight
        ]
        return Sample.from_data({"texels": texels, "border": border})

    def _taps(self, image: Layout, axis: int, coordinate: float, path: str) -> list[_Tap]:
        extent = image.extents[axis]
        try:
            position = self._position(_float32(coordinate), _float32(extent))
        except OverflowError:
            raise malformed(f"{coordinate} overflows float32 on axis {axis}", path) from None
        taps = [(math.floor(position), 1.0)]
        if self.filtering == "linear":
            left = math.floor(shifted := _float32(position - 0.5))
            share = _float32(shifted - left)
            taps = [(left, _float32(1 - share)), (left + 1, share)]
        return [(self._fixed(image, axis, index, path), share) for index, share in taps if share]

    def _position(self, coordinate: float, extent: float) -> float:
        if self.addressing == "repeat":
            coordinate = _float32(coordinate - math.floor(coordinate))
        elif self.addressing == "mirrored_repeat":
            coordinate = abs(_float32(coordinate - 2 * round(coordinate / 2)))
        return _float32(coordinate * extent) if self.coordinates == "normalized" else coordinate

    def _fixed(self, image: Layout, axis: int, index: int, path: str) -> int | None:
        extent = image.extents[axis]
        if 0 <= index < extent:
            return index
        if self.addressing == "none":
            detail = f"the sample reads {index}, outside {image.axis_text(axis)}"
            raise KmetaError(
                "out_of_bounds", f"{detail}; with addressing none that is undefined", path
            )
        if self.addressing == "repeat":
            return index % extent
        return None if self.addressing == "clamp" else min(max(index, 0), extent - 1)


def _float32(value: float) -> float:
    """Rounding a double's sum or product again gives exactly what float32 would."""
    rounded: float = _FLOAT32.unpack(_FLOAT32.pack(value))[0]
    return rounded
