"""Instructions that do the same to each component."""

from collections.abc import Callable
from typing import NamedTuple

from kmeta.frontends.common.loading import unknown_integer
from kmeta.frontends.spirv.builder import Builder, Handler, Value
from kmeta.frontends.spirv.operations import Thread
from kmeta.frontends.spirv.types import Type
from kmeta.symbolic.selection import Cell
from kmeta.symbolic.terms import Term


class Lane(NamedTuple):
    """One component of one instruction, in one thread."""

    thread: Thread
    # Of each operand, and of the result.
    operand_bits: tuple[int, ...]
    new_bits: int
    is_kernel: bool

    @property
    def bits(self) -> int:
        return self.operand_bits[0]

    def read(self, term: Term, is_signed: bool, place: int = 0) -> Term:
        return self.thread.as_integer(term, self.operand_bits[place], is_signed)

    def undefined(self, source: str) -> Term:
        return unknown_integer(
            self.new_bits, self.thread.why(None, source), self.thread.walk.loop_depth
        )


# It takes a lane and a cell for each operand. None is a result that is not known.
Function = Callable[..., Cell | None]


def elementwise(
    function: Function, count: int, *, takes_truths: bool = False, gives_truth: bool = False
) -> Handler:
    """A scalar among vectors stands for each component."""

    def handler(builder: Builder, of_type: Type, *ids: int) -> Value:
        operands, parts = [builder[value_id] for value_id in ids], []
        leaves = [leaf for operand in operands for leaf in operand.type.leaves]
        if len(operands) != count or any((leaf.kind == "bool") != takes_truths for leaf in leaves):
            raise ValueError("other operands")
        for place, leaf in enumerate(of_type.leaves):
            if (leaf.kind == "bool") != gives_truth:
                raise ValueError("another result")
            widths = tuple(operand.type.leaves[0].bits for operand in operands)
            sources = [
                operand.parts[place if len(operand.parts) > 1 else 0] for operand in operands
            ]
            run = _with_lane(function, widths, leaf.bits, builder.is_kernel)
            parts.append(builder.compute(run, sources, leaf.bits))
        return builder.made(of_type, parts)

    return handler


def _with_lane(
    function: Function, widths: tuple[int, ...], new_bits: int, is_kernel: bool
) -> Function:
    return lambda thread, *cells: function(Lane(thread, widths, new_bits, is_kernel), *cells)
