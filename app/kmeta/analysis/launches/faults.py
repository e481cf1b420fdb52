"""The finding for an access that goes wrong."""

from typing import NamedTuple

from kmeta.analysis.launches import wording
from kmeta.analysis.launches.codes import finding
from kmeta.analysis.layouts.locate import Location
from kmeta.core.findings import Finding
from kmeta.core.text import counted, quoted
from kmeta.prover.answers import Witness
from kmeta.symbolic.conditions import Condition
from kmeta.trace.regions import Region
from kmeta.trace.steps import Access, Demand, Trace


class Trouble(NamedTuple):
    """One way in which an access can go wrong."""

    code: str
    guard: Condition
    occurs: Condition
    demand: Demand | None = None


class Fault(NamedTuple):
    access: Access
    trouble: Trouble
    witness: Witness


def fault_finding(fault: Fault, trace: Trace, inside_allocation: bool | None = None) -> Finding:
    access, (code, _, _, demand), value_of = fault.access, fault.trouble, fault.witness.value_of
    region, offset, size_bytes = access.region, *map(value_of, (access.offset, access.size_bytes))
    witness = wording.access_witness(access, trace, value_of)
    if inside_allocation is not None:
        witness["inside_allocation"] = inside_allocation
    verb = "writes" if access.is_write else "reads"
    deed = (
        f"{wording.who(access, trace, value_of)} {verb} {counted(size_bytes, 'byte')} "
        f"at offset {offset} of {quoted(region.name)}"
    )
    if code == "index_wraps":
        witness["meant_byte_offset"] = meant = value_of(access.meant_offset)
        instead = f"offset {meant} was meant" if meant != offset else "it should not run at all"
        rest = f"where {instead}, as 32-bit arithmetic wraps; {trace.widening}"
    elif code == "misaligned_access":
        needed = witness["alignment_bytes"] = (demand or access).alignment_bytes
        rest = (
            f"{f'and {demand.complaint}' if demand else 'at an address that'} is no multiple of "
            f"{needed}; make the array's start and its strides multiples of {needed} bytes"
        )
    elif demand is not None:
        rest = f"and {demand.complaint}"
    else:
        rest = _outside(region, wording.located(region, offset, size_bytes), access.remedy)
    return finding(code, region.path, f"{wording.place_of(access)}{deed}, {rest}", witness)


def _outside(region: Region, place: Location, remedy: str) -> str:
    layout = region.layout
    if layout.is_empty:
        return f"which is empty; {remedy}"
    if place.region == "padding":
        return (
            f"in the gap next to element {place.nearest_point} (its strides are "
            f"{list(layout.byte_strides)} bytes); use the array's real strides or make it "
            f"contiguous, or else {remedy}"
        )
    extents = f"its shape is {list(layout.extents)}"
    if layout.element_size == 1 and (layout.memory.space != "global" or region.path == "/code"):
        extents = f"it has {counted(layout.elements, 'byte')}"
    if place.region == "element":
        return f"of which {place.overrun_bytes} are in no element ({extents}); {remedy}"
    assert place.distance is not None
    if place.region == "before":
        return f"{counted(place.distance + 1, 'byte')} before its start ({extents}); {remedy}"
    how_far = counted(place.distance, "byte") if place.distance else "just"
    return f"{how_far} past its end ({extents}); {remedy}"
