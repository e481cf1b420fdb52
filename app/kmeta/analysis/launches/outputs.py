"""What a launch leaves in an integer array, where that depends only on known values.

Each write becomes a row of a table: its element, its value, its program and its time. The rows are
sorted in that order. An element's end state is known if its writes are all atomics of one kind, or
all stores of one value, or all from one program, whose last store then counts and the atomics after
it. Anything else depends on an order that nothing fixes. In CUDA, a thread counts as a program.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kmeta.analysis.launches.inside import inside
from kmeta.prover.prover import Prover
from kmeta.prover.running.rows import rows_of
from kmeta.prover.running.spans import Array
from kmeta.symbolic.arithmetic import floor, modulus
from kmeta.symbolic.conditions import equal
from kmeta.symbolic.machine import wrapped
from kmeta.symbolic.selection import as_number
from kmeta.symbolic.terms import ZERO, Term, Variable, by_age
from kmeta.trace.regions import Region, may_share
from kmeta.trace.steps import Access, Doubt, Trace

_MOST_WRITES = 1 << 21
_ATOMICS = {
    "add": np.add,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "min": np.minimum,
    "max": np.maximum,
    "umin": np.minimum,
    "umax": np.maximum,
}


class Output(NamedTuple):
    """Places count elements from the view's lowest address. The stores come first."""

    stored_places: Array
    stored_values: Array
    atomic: str | None
    atomic_places: Array
    atomic_values: Array

    def write_to(self, memory: Array) -> None:
        """`memory` is flat, and of signed integers."""
        memory[self.stored_places] = self.stored_values
        if self.atomic is not None:
            view = memory.view(f"u{memory.itemsize}") if self.atomic[0] == "u" else memory
            _ATOMICS[self.atomic].at(
                view, self.atomic_places, self.atomic_values.astype(view.dtype)
            )


class _Writes(NamedTuple):
    places: Array
    values: Array
    programs: Array
    is_atomic: Array
    # A row for each write. Within one program, they rise as words in a dictionary do.
    times: Array


def output_of(region: Region, trace: Trace, prover: Prover) -> Output | None:
    if not all(prover.is_never(doubt.guard) for doubt in trace.steps_of(Doubt)):
        return None
    accesses = [access for access in trace.steps_of(Access) if access.is_write]
    others = {access.region for access in accesses} - {region}
    if any(may_share(region.layout, other.layout) for other in others):
        return None
    accesses = [access for access in accesses if access.region is region]
    atomics = {access.stored.operation for access in accesses if access.stored} - {"store"}
    if len(atomics) > 1 or not atomics <= _ATOMICS.keys():
        return None
    tables = [_no_writes(2 * max((len(access.trips) for access in accesses), default=0) + 1)]
    for access, time in zip(accesses, _times(accesses, tables[0].times.shape[1]), strict=True):
        room = _MOST_WRITES - sum(len(table.places) for table in tables)
        if (table := _writes_of(access, time, trace, prover, room)) is None:
            return None
        tables.append(table)
    writes = _Writes(*map(np.concatenate, zip(*tables, strict=True)))
    return _settled(writes, atomics.pop() if atomics else None)


def _no_writes(time_digits: int) -> _Writes:
    nothing = np.zeros(0, np.int64)
    return _Writes(nothing, nothing, nothing, nothing > 0, np.zeros((0, time_digits), np.int32))


def _times(accesses: Sequence[Access], digits: int) -> list[list[Term]]:
    """For each loop round it, where that starts and its trip, and then its own place."""
    starts, times = dict[Term, int](), []
    for place, access in enumerate(accesses):
        time = []
        for trip in access.trips:
            if not trip.is_fixed:
                time += [Term(starts.setdefault(trip, place)), trip]
        times.append([*time, Term(place), *[ZERO] * digits][:digits])
    return times


def _number(coordinates: Sequence[Term]) -> Term:
    number = ZERO
    for coordinate in coordinates:
        number = number * (coordinate.high + 1) + coordinate
    return number


def _writes_of(
    access: Access, time: list[Term], trace: Trace, prover: Prover, room: int
) -> _Writes | None:
    layout, element_bytes = access.region.layout, access.region.layout.element_size
    if access.stored is None or access.size_bytes != Term(element_bytes):
        return None
    offset = access.offset + (layout.first_offset - layout.begin_offset)
    is_element = inside(layout, access.offset, access.size_bytes)
    is_good = as_number(is_element & equal(modulus(offset, element_bytes), 0))
    value = wrapped(access.stored.value(), element_bytes * 8, is_signed=True)
    # With its lane, an atomic has a row for each time that it happens.
    who = [_number([*trace.blocks, *trace.threads]), _number(access.lane)]
    terms = [is_good, floor(offset, element_bytes), value, *who, *time]
    facts = prover.simple_facts(access.guard)
    # Most that cannot be known, such as quantised floats, show it at the very first point.
    first = dict.fromkeys(_variables_of([*who, *time]), (0, 0))
    for within in (first, None):
        rows = rows_of(facts, terms, within, most_rows=_MOST_WRITES)
        if rows is None or len(rows) > room or not rows.is_exact or not rows.columns[0].low.all():
            return None
    assert rows is not None
    _, places, values, programs, _, *digits = (span.low.astype(np.int64) for span in rows.columns)
    is_atomic = np.full(len(rows), access.stored.operation != "store")
    return _Writes(places, values, programs, is_atomic, np.stack(digits, axis=1, dtype=np.int32))


def _variables_of(terms: Sequence[Term]) -> list[Variable]:
    return by_age(frozenset().union(*(term.variables for term in terms)))


def _settled(writes: _Writes, atomic: str | None) -> Output | None:
    order = np.lexsort([*writes.times.T[::-1], writes.programs, writes.places])
    places, values, programs, is_atomic, times = (column[order] for column in writes)
    if not len(places):
        return Output(places, values, None, places, values)
    is_first = np.diff(places, prepend=-1) != 0
    starts, elements, rows = np.flatnonzero(is_first), is_first.cumsum() - 1, np.arange(len(places))

    def for_all_of_its_element(holds: Array) -> Array:
        return np.logical_and.reduceat(holds, starts)[elements]

    # Of each row's element, or -1.
    last_stores = np.maximum.reduceat(np.where(is_atomic, -1, rows), starts)[elements]
    agrees = ~is_atomic & (values == values[last_stores])
    is_alone = for_all_of_its_element(programs == programs[last_stores])
    is_ordered = is_alone & (times != times[last_stores]).any(axis=1)
    is_harmless = (last_stores < 0) | is_ordered | (agrees & is_alone)
    if not (for_all_of_its_element(is_harmless) | for_all_of_its_element(agrees)).all():
        return None
    stores, later = rows == last_stores, rows > last_stores
    return Output(places[stores], values[stores], atomic, places[later], values[later])
