"""A thread's moment, in registers of its own, so that joins and loops treat it as any value."""

from kmeta.frontends.common.registers import Registers
from kmeta.symbolic.selection import Cell, as_number, least
from kmeta.symbolic.terms import ZERO, Term
from kmeta.trace.steps import Moment

# No language has such names.
CLOCK = tuple(f" {name}" for name in Moment._fields)


def moment_in(registers: Registers) -> Moment:
    return Moment._make([as_number(registers.get(name) or ZERO) for name in CLOCK])


def cells_of(moment: Moment) -> dict[str, Cell]:
    return dict(zip(CLOCK, moment, strict=True))


def after_block_barrier(now: Moment) -> Moment:
    return now._replace(phase=now.phase + 1, published=now.finished, published_in_warp=now.finished)


def after_warp_barrier(now: Moment) -> Moment:
    return now._replace(warp_phase=now.warp_phase + 1, published_in_warp=now.finished)


def after_tile_barrier(now: Moment) -> Moment:
    return now._replace(tile_phase=now.tile_phase + 1)


def after_commit(now: Moment) -> Moment:
    return now._replace(committed=now.committed + 1, pending=now.pending + 1)


def after_wait(now: Moment, most_pending: int) -> Moment:
    return now._replace(pending=least(now.pending, Term(most_pending)) if most_pending else ZERO)
