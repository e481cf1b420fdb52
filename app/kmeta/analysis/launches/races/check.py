"""Which pairs of accesses to try, and what a meeting of two means."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, product
from typing import NamedTuple

from kmeta.analysis.launches import wording
from kmeta.analysis.launches.effort import attempted, unseen_steps
from kmeta.analysis.launches.families import rolled_up
from kmeta.analysis.launches.races.findings import Race, race_finding
from kmeta.analysis.launches.races.pairs import Pair
from kmeta.analysis.launches.races.relations import Relation, Relations
from kmeta.analysis.launches.verdicts import Outcome
from kmeta.core.budget import check_work
from kmeta.core.findings import Finding, IsAccepted
from kmeta.core.text import quoted
from kmeta.prover.answers import Proved, Undecided, Witness
from kmeta.prover.prover import Prover
from kmeta.symbolic.conditions import FALSE
from kmeta.trace.order import Wait
from kmeta.trace.regions import Region, distance_bytes, may_share
from kmeta.trace.steps import Access, Step, Trace

# For one pair of lines, only the gravest is reported.
_GRAVITY = ["warp_race", "write_race", "data_race"]
_WAITS_BETWEEN = {
    "blocks": ("grid",),
    "warps": ("grid", "block"),
    "lanes": ("grid", "block", "warp"),
    "program": (),
    "thread": ("block",),
}
_LANES_MAY_DIFFER = "two lanes may be different threads; put tl.debug_barrier() between them"


class _Candidate(NamedTuple):
    first: Access
    second: Access
    distance_bytes: int | None


def check_races(trace: Trace, prover: Prover, is_accepted: IsAccepted) -> Outcome:
    # In Triton, which lane of which instruction comes first always matters.
    trace = rolled_up(trace, _has_order) if trace.threads else trace
    search = _Search(trace, prover, is_accepted)
    ending = attempted(search.try_all)
    if isinstance(ending, Undecided):
        search.doubts.append(f"whether there is a race {ending.reason}")
    return Outcome.of([*search.races.values(), *search.accepted.values()], search.doubts)


def _has_order(step: Step) -> bool:
    return isinstance(step, Wait) or (
        isinstance(step, Access) and (step.is_async or step.is_unordered)
    )


class _Search:
    def __init__(self, trace: Trace, prover: Prover, is_accepted: IsAccepted) -> None:
        self._trace, self._prover, self._relations = trace, prover, Relations(trace)
        self._places = {step: place for place, step in enumerate(trace.steps)}
        self._waits = [wait for wait in trace.steps_of(Wait) if wait.is_heeded()]
        self._is_accepted = is_accepted
        self._unseen_code: list[str] = []
        self.races: dict[object, Finding] = {}
        # Kept apart, so that they hide no other race of the same lines.
        self.accepted: dict[object, Finding] = {}
        self.doubts: list[str] = []

    def try_all(self) -> None:
        self.doubts += unseen_steps(self._trace, self._prover)
        self._unseen_code = unseen_steps(self._trace, self._prover, only_code=True)
        if doubt := self._relations.doubt_about_copies():
            self.doubts.append(doubt)
        for first, second, distance in self._candidates():
            check_work()
            if distance is None:
                names = f"{quoted(first.region.name)} and {quoted(second.region.name)}"
                self.doubts.append(
                    f"{names} share an allocation, and how they overlap is not known"
                )
            elif first.is_remote or second.is_remote:
                self.doubts.append(
                    f"{wording.place_of(first)}whether the accesses of {quoted(first.region.name)} "
                    "race is open, as kmeta does not follow the order of a cluster's blocks"
                )
            elif not _store_one_value(first, second):
                self._try(Pair(first, second, distance, self._prover))

    def _candidates(self) -> Iterator[_Candidate]:
        by_region: dict[Region, list[Access]] = {}
        for access in self._trace.steps_of(Access):
            is_between_threads = access.region.space in ("global", "shared") and access.moves_data
            if is_between_threads and access.guard is not FALSE:
                by_region.setdefault(access.region, []).append(access)
        for region, other in combinations_with_replacement(by_region, 2):
            own, others = by_region[region], by_region[other]
            if not any(access.is_write for access in own + others):
                continue
            if distance_bytes(region, other) is None and not may_share(region.layout, other.layout):
                continue
            for pair in _with_a_write(own, others, is_one_list=region is other):
                first, second = sorted(pair, key=self._places.__getitem__)
                yield _Candidate(first, second, distance_bytes(first.region, second.region))

    def _try(self, pair: Pair) -> None:
        first, second = pair.first, pair.second
        lines = frozenset((access.site.file, access.site.line) for access in (first, second))
        for relation in self._relations.between(first, second):
            code = _code_of(first, second, relation)
            # In Triton, a write_race is reported whatever else races, as callers may look for it.
            key = lines, code == "write_race" and not self._trace.threads
            known = self.races.get(key)
            if known is not None and _GRAVITY.index(known.code) >= _GRAVITY.index(code):
                continue
            if (exact_key := (lines, code, first.region, second.region)) in self.accepted:
                continue
            excuse = self._excuse(first, second, relation)
            if excuse and self.doubts:
                # It could only add another doubt.
                continue
            answer = pair.find(relation)
            if isinstance(answer, Witness) and not excuse:
                in_order = answer.shows(self._relations.in_order(first, second, relation.twin))
                found = race_finding(Race(code, pair, relation, answer, in_order), self._trace)
                if self._is_accepted(found):
                    self.accepted[exact_key] = found
                else:
                    self.races[key] = found
            elif not isinstance(answer, Proved):
                reason = answer.reason if isinstance(answer, Undecided) else f"is open, as {excuse}"
                self.doubts.append(
                    f"{wording.place_of(first)}whether the accesses of {quoted(first.region.name)} "
                    f"here and at {wording.line_of(second, first)} race {reason}"
                )

    def _excuse(self, first: Access, second: Access, relation: Relation) -> str | None:
        """Why a meeting of the two need not be a race."""
        if first.is_unordered or second.is_unordered:
            return "kmeta does not follow when a bulk copy ends"
        if self._unseen_code:
            return "code that kmeta does not follow may order them"
        if first.is_async or second.is_async:
            if doubt := self._relations.doubt_about_copies():
                return doubt
            if relation.distance == "lanes" and self._trace.tile_threads:
                return "kmeta does not follow copies through the barriers of a warp's tiles"
        may_be_one_cluster = relation.distance == "blocks" and self._trace.has_clusters
        if may_be_one_cluster and first.is_atomic and second.is_atomic:
            return "kmeta does not follow the scopes of atomics in a cluster"
        if relation.distance == "lanes" and (first.is_by_warp or second.is_by_warp):
            return "which lane holds which part of a matrix is not defined"
        if relation.distance == "program":
            are_plain_writes = _are_plain_writes(first, second)
            # Barriers were tried on some trips only.
            is_in_loop = any(barrier.trips for barrier in self._relations.barriers)
            if not are_plain_writes or (is_in_loop and (first is not second or first.trips)):
                return _LANES_MAY_DIFFER
        reaching = _WAITS_BETWEEN["warps" if may_be_one_cluster else relation.distance]
        for wait in self._waits:
            is_before = wait.trips or self._places[wait] <= self._places[second]
            if is_before and wait.among in reaching:
                return f"{wait.means} at {wording.line_of(wait, first)} may order them"
        return None


def _with_a_write(
    accesses: Sequence[Access], others: Sequence[Access], *, is_one_list: bool
) -> Iterator[tuple[Access, Access]]:
    writes = [access for access in accesses if access.is_write]
    reads = [access for access in accesses if not access.is_write]
    if is_one_list:
        yield from product(writes, reads)
        yield from combinations_with_replacement(writes, 2)
    else:
        yield from product(writes, others)
        yield from product(reads, [access for access in others if access.is_write])


def _store_one_value(first: Access, second: Access) -> bool:
    if not (first.is_write and second.is_write) or first.size_bytes != second.size_bytes:
        return False
    return (value := first.uniform_value()) is not None and value == second.uniform_value()


def _are_plain_writes(first: Access, second: Access) -> bool:
    return all(access.is_write and not access.is_atomic for access in (first, second))


def _code_of(first: Access, second: Access, relation: Relation) -> str:
    if _are_plain_writes(first, second):
        return "write_race"
    return "warp_race" if relation.distance == "lanes" else "data_race"
