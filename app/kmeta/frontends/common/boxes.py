"""The global side of a copy of a box, as sm_90's copy engine makes it."""

from collections.abc import Iterator, Sequence

from kmeta.symbolic.arithmetic import modulus, product
from kmeta.symbolic.conditions import Condition, all_of, any_of, below, equal, within
from kmeta.symbolic.terms import Term
from kmeta.trace.steps import Demand

# The engine moves whole pieces.
PIECE_BYTES = 16


def piece_demand(when: Condition, subject: str, value: Term) -> Demand:
    return Demand(when, ~equal(modulus(value, PIECE_BYTES), 0), subject, PIECE_BYTES)


class BoxCopy:
    """One element of the box, at `indices` of a tensor of that `shape`. The last axis is dense."""

    def __init__(
        self, shape: Sequence[Term], element_bytes: int, indices: Sequence[Term], *, is_write: bool
    ) -> None:
        self._element_bytes, self._indices, self._is_write = element_bytes, indices, is_write
        # What lies outside the shape is clipped, except for the rest of a store's last piece.
        self.is_described = self.is_reached = self._inside(shape)
        if is_write:
            row = shape[-1]
            padded_row = row + modulus(-row, max(PIECE_BYTES // element_bytes, 1))
            self.is_reached = self._inside([*shape[:-1], padded_row])

    def address(self, base: Term, byte_strides: Sequence[Term]) -> Term:
        return sum(map(product, self._indices, byte_strides), base)

    def demands(self, starts: Sequence[Term], when: Condition) -> Iterator[Demand]:
        """`starts` are the indices of the box's first element."""
        yield piece_demand(
            when, "its box's last offset, in bytes,", starts[-1] * self._element_bytes
        )
        if self._is_write:
            complaint = "its box starts at a negative offset, which only a load may; clamp it"
            yield Demand(when, any_of(below(start, 0) for start in starts), complaint)

    def doubts(self, noun: str) -> dict[str, Condition]:
        """`noun` is the language's word for what describes the tensor."""
        reason = (
            f"a store writes whole pieces of {PIECE_BYTES} bytes, and so past the end of the "
            f"{noun}'s rows"
        )
        return {reason: self.is_reached & ~self.is_described}

    def remedy(self, noun: str) -> str:
        remedy = f"give the {noun} the tensor's real shape and strides"
        if self.is_reached is self.is_described:
            return remedy
        return (
            f"{remedy}, with rows that are a multiple of {PIECE_BYTES} bytes, as it writes whole "
            "pieces"
        )

    def _inside(self, shape: Sequence[Term]) -> Condition:
        pairs = zip(self._indices, shape, strict=True)
        return all_of(within(at, 0, extent - 1) for at, extent in pairs)
