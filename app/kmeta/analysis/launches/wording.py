"""The words and witness fields that all checks use for a step. Paths count from the launch."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from kmeta.analysis.launches.codes import finding
from kmeta.analysis.layouts.locate import AddressQuery, Location, locate
from kmeta.core.findings import Finding
from kmeta.core.memory import Memory
from kmeta.core.text import quoted
from kmeta.symbolic.terms import Term
from kmeta.trace.regions import Region
from kmeta.trace.steps import Access, Doubt, Step, Trace

ValueOf = Callable[[Term], int]

# Between an open access and the reason.
NOT_PROVED = " is not proved: "


def identity(step: Access | Doubt) -> dict[str, Any]:
    return {
        "argument": None if step.region is None else step.region.name,
        "access": "write" if step.is_write else "read",
        "file": step.site.file,
        "line": step.site.line,
    }


def callers(step: Step) -> dict[str, Any]:
    places = [place._asdict() for place in step.site.callers]
    return {"called_from": places} if places else {}


def coordinates(step: Step, trace: Trace, value_of: ValueOf) -> dict[str, list[int]]:
    return {name: list(map(value_of, terms)) for name, terms in trace.coordinates(step).items()}


def who(step: Step, trace: Trace, value_of: ValueOf) -> str:
    named = coordinates(step, trace, value_of).items()
    return ", ".join(f"{name} {values}" for name, values in named if values)


def step_witness(step: Step, trace: Trace, value_of: ValueOf) -> dict[str, Any]:
    place = {"file": step.site.file, "line": step.site.line} | callers(step)
    return place | coordinates(step, trace, value_of)


def element(access: Access, offset: int) -> str:
    """The code's own arrays have no type, so their elements are counted by the access's size."""
    region = access.region
    if region.path.startswith("/arguments"):
        return f"element {located(region, offset, 1).point} of {quoted(region.name)}"
    index = offset // max(access.size_bytes.high, 1)
    return f"element {index} (byte {offset}) of {quoted(region.name)}"


def access_witness(access: Access, trace: Trace, value_of: ValueOf) -> dict[str, Any]:
    offset = value_of(access.offset)
    place = located(access.region, offset, value_of(access.size_bytes))
    witness = identity(access) | coordinates(access, trace, value_of) | {"byte_offset": offset}
    return witness | callers(access) | place.model_dump(exclude={"address", "argument"})


def located(region: Region, offset: int, size_bytes: int) -> Location:
    view = replace(region.layout, first_offset=0, memory=Memory())
    query = AddressQuery(offset, max(size_bytes, 1))
    [location], _ = locate({None: view}, [query], takes_offsets=True)
    return location


def place_of(step: Step) -> str:
    return "" if step.site.line is None else f"{step.site.file}:{step.site.line}: "


def line_of(step: Step, beside: Step) -> str:
    """In a message that is placed at another step."""
    file, line = step.site.file, step.site.line
    if line is None:
        return "a place with no known line"
    return f"line {line}" if file == beside.site.file else f"{file}:{line}"


def open_finding(step: Access | Doubt, reason: str) -> Finding:
    path, subject = "/code", "what this instruction does"
    if step.region is not None:
        noun = "write to" if step.is_write else "read of"
        path, subject = step.region.path, f"the {noun} {quoted(step.region.name)}"
    message = f"{place_of(step)}{subject}{NOT_PROVED}{reason}"
    return finding("not_proved", path, message, identity(step) | callers(step))
