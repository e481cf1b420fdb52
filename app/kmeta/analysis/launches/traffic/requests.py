"""The requests that warps make for one instruction: each distinct set of addresses, and how often.

The access is run for all threads of the blocks and trips that thinning leaves. Lanes of one warp
that reach it on the same trips are taken to make one request.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from kmeta.analysis.launches.traffic.thinning import Choice, folded, sampled
from kmeta.analysis.layouts.banks import SECTOR_BYTES, WARP_LANES
from kmeta.core.budget import check_work
from kmeta.core.text import listed
from kmeta.prover.facts import Facts
from kmeta.prover.prover import Prover
from kmeta.prover.running.rows import Rows, rows_of
from kmeta.symbolic.applied import Applied
from kmeta.symbolic.rewriting import Substitution
from kmeta.symbolic.tables import looked_up
from kmeta.symbolic.terms import Node, Term, Variable, by_age, nodes_under, variable_below
from kmeta.trace.steps import Access, Trace

_IDLE = np.iinfo(np.int64).min
_FEWEST_SAMPLES = 4
# A loop that may be longer has no known end, so a sample of its trips would say nothing.
_MOST_SAMPLED_TRIPS = 1 << 24

# Each lane's offset in bytes, or None for one that takes no part.
Pattern = tuple[int | None, ...]


class Requests(NamedTuple):
    times_by_pattern: Counter[Pattern]
    is_exact: bool


class Uncounted(NamedTuple):
    reason: str


def requests_of(
    access: Access, trace: Trace, prover: Prover, most_lanes: int
) -> Requests | Uncounted:
    facts = prover.simple_facts(access.guard)
    offset = facts.simplified(access.offset)
    outer = by_age({at for term in (*trace.blocks, *access.trips) for at in term.variables})
    ranges = {at: range(facts.range_of(at)[0], facts.range_of(at)[1] + 1) for at in outer}
    if not all(ranges.values()):
        return Requests(Counter(), is_exact=True)
    # A remedy for shared memory moves each address in its own way, so all must be kept.
    period_bytes = SECTOR_BYTES if access.region.space == "global" else None
    foldings = {at: folded(at, ranges[at], facts.guard, offset, period_bytes) for at in outer}
    choices = {at: choice for at, choice in foldings.items() if choice}
    rest = {at: ranges[at] for at in outer if at not in choices}
    lanes = (trace.thread_number.high + 1) * prod(len(one.values) for one in choices.values())
    for samples in _ever_fewer(rest, most_lanes // lanes):
        check_work()
        thinned = choices | samples
        places = {at: variable_below(len(one.values), at.loop_depth) for at, one in thinned.items()}
        replaced = Substitution({at: _chosen(places[at], one) for at, one in thinned.items()})
        columns = [places.get(at, at.term) for at in outer]
        terms = [replaced(offset), trace.thread_number, *columns]
        rows = rows_of(Facts(replaced(facts.guard)), terms, most_rows=most_lanes)
        if rows is not None and not rows.is_exact:
            return _unknown(facts.guard, offset)
        if rows is not None:
            return _gathered(rows, [thinned.get(at) for at in outer], is_exact=not samples)
    unknown = any(at.unknown for at in facts.guard.variables)
    return _unknown(facts.guard) if unknown else Uncounted("it has too many trips to run")


def _ever_fewer(ranges: dict[Variable, range], room: int) -> Iterator[dict[Variable, Choice]]:
    """No samples at first. Then fewer and fewer blocks, and only after that fewer trips."""
    yield {}
    counts = {at: values.stop - values.start for at, values in ranges.items()}
    thinnable = [at for at in ranges if not at.loop_depth or counts[at] <= _MOST_SAMPLED_TRIPS]
    while many := [at for at in thinnable if counts[at] >= 2 * _FEWEST_SAMPLES]:
        counts[max(many, key=lambda at: (not at.loop_depth, counts[at]))] //= 2
        if prod(counts.values()) <= room:
            fewer = (at for at in thinnable if counts[at] < len(ranges[at]))
            yield {at: sampled(ranges[at], counts[at] - 2) for at in fewer}


def _chosen(place: Term, choice: Choice) -> Term:
    return looked_up(place, tuple(range(len(choice.values))), choice.values)


def _unknown(*subjects: Node | Term) -> Uncounted:
    sources = dict[str, None]()
    for node in nodes_under(*subjects):
        if isinstance(node, Variable) and node.unknown is not None:
            sources[node.unknown.source] = None
        elif isinstance(node, Applied) and not node.function.can_be_run:
            sources[node.function.why.source] = None
    return Uncounted(f"it depends on {listed(list(sources)[:3] or ['values that are not known'])}")


def _gathered(
    rows: Rows, choices: Sequence[Choice | None], *, is_exact: bool
) -> Requests | Uncounted:
    if not len(rows):
        return Requests(Counter(), is_exact)
    offsets, threads, *outer = (column.low for column in rows.columns)
    if offsets.dtype == object:
        return Uncounted("its addresses lie far outside any memory")
    keys = [column - column.min() for column in (*outer, threads // WARP_LANES)]
    numbers = np.ravel_multi_index(keys, [key.max() + 1 for key in keys])
    _, firsts, request = np.unique(numbers, return_index=True, return_inverse=True)
    table = np.full((len(firsts), WARP_LANES), _IDLE)
    table[request, threads % WARP_LANES] = offsets
    if (table[request, threads % WARP_LANES] != offsets).any():
        return Uncounted("a thread may have more than one address for it")
    weights = np.ones(len(firsts), object)
    for column, choice in zip(outer, choices, strict=True):
        if choice is not None:
            weights *= np.array(choice.weights, object)[column[firsts]]
    times = Counter[Pattern]()
    for lanes, weight in zip(table.tolist(), weights, strict=True):
        times[tuple(None if at == _IDLE else at for at in lanes)] += weight
    return Requests(times, is_exact)
