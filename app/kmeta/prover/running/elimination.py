"""The greatest value of a sum of arrays where some masks all hold, without forming the sum.

One axis goes at a time, the cheapest first. The parts and masks that have it are combined, and the
best along it takes their place. That is exact, and the cost is that of the largest combination, not
of all axes together. The choices are then read back in reverse, to give the place.

Take table[sequence, page] + 128 * head + lane, under the mask page < pages[sequence]. The lane and
the head each go alone, and only the table meets the mask.
"""

from collections.abc import Sequence
from functools import reduce
from math import prod
from typing import NamedTuple

import numpy as np

from kmeta.prover.running import spans
from kmeta.prover.running.spans import Array


class Best(NamedTuple):
    value: int
    # Along each axis that some array has, counted from the right.
    indices: dict[int, int]


def best_of(parts: Sequence[Array], masks: Sequence[Array], most_entries: int) -> Best | None:
    """None if the masks hold nowhere together."""
    if not all(mask.any() for mask in masks):
        return None
    arrays = [*parts, *(mask for mask in masks if not mask.all())]
    rank = max((array.ndim for array in arrays), default=1)
    arrays = [array[(None,) * (rank - array.ndim)] for array in arrays]
    choices: list[tuple[int, Array]] = []
    while (axis := _cheapest_axis(arrays)) is not None:
        involved = [array for array in arrays if array.shape[axis] > 1]
        spans.check_size(most_entries, *involved)
        left, choice = _eliminated(involved, axis)
        arrays = [array for array in arrays if array.shape[axis] == 1] + left
        choices.append((axis, choice))
    if not all(array.item() for array in arrays if array.dtype == bool):
        return None
    place = [0] * rank
    for axis, choice in reversed(choices):
        own = tuple(at if size > 1 else 0 for at, size in zip(place, choice.shape, strict=True))
        place[axis] = int(choice[own])
    value = sum(int(array.item()) for array in arrays if array.dtype != bool)
    return Best(value, {rank - 1 - axis: index for axis, index in enumerate(place)})


def _cheapest_axis(arrays: Sequence[Array]) -> int | None:
    costs = {}
    for axis in range(arrays[0].ndim if arrays else 0):
        if shapes := [array.shape for array in arrays if array.shape[axis] > 1]:
            costs[axis] = prod(map(max, zip(*shapes, strict=True)))
    return min(costs, key=costs.__getitem__, default=None)


def _eliminated(arrays: Sequence[Array], axis: int) -> tuple[list[Array], Array]:
    """What takes their place, and where along the axis the best is."""
    by_size = sorted(arrays, key=lambda array: array.size)
    parts = [array for array in by_size if array.dtype != bool]
    masks = [array for array in by_size if array.dtype == bool]
    holds = reduce(np.logical_and, masks) if masks else None
    left = [] if holds is None else [holds.any(axis, keepdims=True)]
    if not parts:
        assert holds is not None
        return left, holds.argmax(axis, keepdims=True)
    total = reduce(np.add, parts)
    # Where nothing holds, what is left is masked too, so any small value would do.
    scores = (
        total if holds is None else np.where(holds, total, np.array([total.min() - 1], total.dtype))
    )
    choice = scores.argmax(axis, keepdims=True)
    return [*left, np.take_along_axis(scores, choice, axis)], choice
