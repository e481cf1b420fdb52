"""Addresses in the shared memory of a cluster's other blocks.

All blocks lay it out alike. So an array of another block is a twin of the block's own, with a place
of its own, and an access to it is checked as one to the own array that happens in no fixed order.
"""

from kmeta.frontends.ptx.addresses import Address, spaces_of
from kmeta.frontends.ptx.instructions import Instruction, ValueType
from kmeta.frontends.ptx.state import Results, Thread
from kmeta.symbolic.conditions import below, equal
from kmeta.symbolic.selection import as_number, select
from kmeta.trace.regions import pointees


def map_address(mapa: Instruction, thread: Thread) -> Results:
    result, address, block = mapa.expect(3)
    symbols, bits = thread.walk.symbols, mapa.type_at().bits
    rank = thread.read(mapa, block, ValueType("u", 32))
    mapped = as_number(thread.unknown(bits, thread.why(mapa)))
    for when, region, offset, is_generic in pointees(thread.term(mapa, address, bits)):
        if region is None or region.space != "shared" or is_generic == bool(spaces_of(mapa)):
            continue
        own = symbols.own_arrays.get(region, region)
        start = select(
            equal(rank, symbols.block_rank), own.pointer, symbols.twin(own, rank).pointer
        )
        moved = start + offset + symbols.window_of("shared") * is_generic
        mapped = select(when & below(rank, symbols.cluster_blocks), moved, mapped)
    return {result: mapped}


def doubt_if_own(instruction: Instruction, thread: Thread, target: Address) -> None:
    """For an instruction that is defined only for the shared memory of another block."""
    for when, region, _, _ in pointees(target.term):
        if region is not None and region not in thread.walk.symbols.own_arrays:
            reason = "it is defined only for the shared memory of another block, as mapa gives it"
            thread.doubt(instruction, reason, when, region=region)


def doubt_if_past_cluster(multicast: Instruction, thread: Thread, operand: str) -> None:
    mask = thread.read(multicast, operand, ValueType("u", 16))
    is_past = ~below(mask, 1 << min(thread.walk.symbols.cluster_blocks, 16))
    thread.doubt(multicast, "its mask may name a block that the cluster does not have", is_past)
