"""Findings for what the prover has found. Paths count from the launch."""

from dataclasses import replace
from typing import Any

from kmeta.analysis.accesses.bounds import Fault, Open
from kmeta.analysis.accesses.codes import finding
from kmeta.analysis.accesses.coverage import Gap
from kmeta.analysis.accesses.races import Race
from kmeta.analysis.layouts.locate import AddressQuery, Location, locate
from kmeta.core.findings import Finding
from kmeta.core.memory import Memory
from kmeta.core.text import counted, quoted
from kmeta.symbolic.access import Access, Region


def identity(access: Access) -> dict[str, Any]:
    return {
        "argument": None if access.region is None else access.region.name,
        "access": "write" if access.is_write else "read",
        "file": access.site.file,
        "line": access.site.line,
    }


def open_finding(access: Access, doubt: Open) -> Finding:
    path = "/code" if access.region is None else access.region.path
    message = f"{_place(access)}{_subject(access)} is not proved: {doubt.reason}"
    return finding("not_proved", path, message, identity(access))


def fault_finding(access: Access, fault: Fault, widening: str) -> Finding:
    region, value_of = access.region, fault.value_of
    assert region is not None
    offset, size_bytes = value_of(access.offset), value_of(access.size_bytes)
    coordinates = {name: list(map(value_of, terms)) for name, terms in access.coordinates.items()}
    place = _located(region, offset, size_bytes)
    witness = identity(access) | coordinates | {"byte_offset": offset}
    witness |= place.model_dump(exclude={"address", "argument"})
    who = ", ".join(f"{name} {values}" for name, values in coordinates.items() if values)
    verb = "writes" if access.is_write else "reads"
    deed = f"{who} {verb} {counted(size_bytes, 'byte')} at offset {offset} of {quoted(region.name)}"
    if fault.code == "index_wraps":
        witness["meant_byte_offset"] = meant = value_of(access.meant_offset)
        instead = f"offset {meant} was meant" if meant != offset else "it should not run at all"
        rest = f"where {instead}, as 32-bit arithmetic wraps; {widening}"
    elif fault.code == "misaligned_access":
        witness["alignment_bytes"], rest = _misalignment(access, fault)
    else:
        rest = _outside(region, place, access.remedy)
    return finding(fault.code, region.path, f"{_place(access)}{deed}, {rest}", witness)


def _misalignment(access: Access, fault: Fault) -> tuple[int, str]:
    needed, cause = access.alignment_bytes, "at an address that"
    for subject, value, factor_bytes in access.multiples:
        if fault.value_of(value) % factor_bytes:
            needed, cause = factor_bytes, f"and {subject}"
    remedy = f"make the array's start and its strides multiples of {needed} bytes"
    return needed, f"{cause} is no multiple of {needed}; {remedy}"


def race_finding(race: Race) -> Finding:
    first, second = race.stores
    point = _located(race.region, race.byte_offset, 1).point
    elsewhere = f", at line {second.site.line}," if second.site.line != first.site.line else ""
    message = (
        f"{_place(first)}program {race.programs[0]} and{elsewhere} program {race.programs[1]} both "
        f"write element {point} of {quoted(race.region.name)}, in no fixed order; "
        "give each program its own elements, or use an atomic"
    )
    witness = identity(first) | {
        "point": point,
        "byte_offset": race.byte_offset,
        "program": race.programs[0],
        "other_program": race.programs[1],
        "other_line": second.site.line,
    }
    return finding("write_race", race.region.path, message, witness)


def gap_finding(region: Region, gap: Gap | Open) -> Finding:
    name, witness = quoted(region.name), {"argument": region.name}
    if isinstance(gap, Open):
        message = f"whether all of {name} is written is open: {gap.reason}"
        return finding("not_proved", region.path, message, witness)
    message = f"no program writes element {gap.point} of {name}; look at the grid and the masks"
    return finding("not_fully_written", region.path, message, witness | gap._asdict())


def _place(access: Access) -> str:
    site = access.site
    return "" if site.line is None else f"{site.file}:{site.line}: "


def _subject(access: Access) -> str:
    noun = "write" if access.is_write else "read"
    if access.region is None:
        return "what this instruction does"
    return f"the {noun} {'to' if access.is_write else 'of'} {quoted(access.region.name)}"


def _located(region: Region, offset: int, size_bytes: int) -> Location:
    view = replace(region.layout, first_offset=0, memory=Memory())
    [location], _ = locate({None: view}, [AddressQuery(offset, size_bytes)], takes_offsets=True)
    return location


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
