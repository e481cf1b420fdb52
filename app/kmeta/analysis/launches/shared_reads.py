"""The check `shared_reads`: was each byte of shared memory written before it is read?

A read is covered by a write of its own thread that comes before it, or by a write of any thread in
an earlier phase. The writes are run, and give a table of the first phase in which each byte is
surely written. The reads are then run against that table. If some are left, their writers are
guessed, and the reads for which a guess is right are taken out of the guard.

Neither is run for all blocks and trips. A range of them is taken as one, which leaves only the
writes that happen in all of it, and all reads that may happen in some. Where that fails, the range
is halved, so the cost follows the ragged edges and not the grid. A read that is left over is a
witness if the prover finds no write at all that comes before it or races with it.
"""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from kmeta.analysis.launches import wording
from kmeta.analysis.launches.codes import finding
from kmeta.analysis.launches.effort import attempted, unseen_steps
from kmeta.analysis.launches.families import rolled_up
from kmeta.analysis.launches.verdicts import Outcome
from kmeta.analysis.launches.writers import Writer
from kmeta.core.budget import allow_blocking, check_work
from kmeta.core.findings import Finding
from kmeta.core.text import quoted
from kmeta.prover.answers import Point, Proved, Undecided, Witness
from kmeta.prover.certainty import Certainty
from kmeta.prover.prover import Prover
from kmeta.symbolic.arithmetic import floor
from kmeta.symbolic.conditions import Condition, any_of, below, equal, within
from kmeta.symbolic.rewriting import Rewriting, Substitution
from kmeta.symbolic.terms import ZERO, Term, Variable, by_age
from kmeta.trace.order import Wait
from kmeta.trace.regions import Region, distance_bytes
from kmeta.trace.steps import WARP_THREADS, Access, Step, Trace
from kmeta.trace.threads import Twin, comes_before, shared_loops

if TYPE_CHECKING:
    from kmeta.analysis.launches.first_writes import FirstWrites

# So many trips of a loop are run one by one at first, and then so many times more.
_FIRST_TRIPS, _GROWTH, _MOST_TRIPS = 4, 16, 1 << 14
_MOST_GUESSES = 16
_TOO_MANY = Undecided("is open, as the accesses are too many to run")


def check_shared_reads(trace: Trace, prover: Prover) -> Outcome:
    trace = rolled_up(trace, _writes_shared) if trace.threads else trace
    shared = [step for step in trace.steps_of(Access) if step.region.space == "shared"]
    faults, doubts = dict[object, Finding](), list[str]()
    # What is not followed may be the write that fills the memory.
    if trace.threads and (unseen := unseen_steps(trace, prover)):
        return Outcome.of([], unseen)
    memories: dict[Region, _Memory] = {}
    for read in shared:
        key = read.site.file, read.site.line, read.region
        if not read.reads or not read.moves_data or key in faults:
            continue
        if read.region not in memories:
            own = [step for step in shared if distance_bytes(read.region, step.region) is not None]
            memories[read.region] = _Memory(own, trace, prover)
        answer = attempted(partial(memories[read.region].unwritten_in, read))
        if isinstance(answer, Finding):
            faults[key] = answer
        elif isinstance(answer, Undecided):
            subject = f"whether {quoted(read.region.name)} is written before it is read"
            doubts.append(f"{wording.place_of(read)}{subject} {answer.reason}")
    return Outcome.of(list(faults.values()), doubts)


def _writes_shared(step: Step) -> bool:
    return isinstance(step, Access) and step.is_write and step.region.space == "shared"


class _Task(NamedTuple):
    # Of the blocks, and of the read's trips.
    blocks: tuple[tuple[Variable, tuple[int, int]], ...]
    trips: dict[Variable, tuple[int, int]]
    write_trips: int = _FIRST_TRIPS


class _Memory:
    def __init__(self, accesses: Sequence[Access], trace: Trace, prover: Prover) -> None:
        self._accesses, self._trace, self._prover = accesses, trace, prover
        self._places = {access: place for place, access in enumerate(accesses)}
        self._writes = [access for access in accesses if access.is_write]
        # A wait that is not followed could put such a write after the read.
        self._may_race = not any(wait.is_heeded() for wait in trace.steps_of(Wait))
        self._table = cache(self._first_writes)

    def unwritten_in(self, read: Access) -> Proved | Finding | Undecided:
        if read.region.is_drivers:
            return Undecided("is open, as it is the driver's")
        if any(access.is_remote for access in self._accesses):
            return Undecided("is open, as other blocks of the cluster reach it")
        facts, has_guessed = self._prover.simple_facts(read.guard), False
        read_here = frozenset().union(*map(_variables_of, (read, *self._writes)))
        blocks = [block for block in _known(self._trace.blocks) if block in read_here]
        waiting = [_Task(tuple(_whole(blocks).items()), _whole(_known(read.trips)))]
        while waiting:
            check_work()
            task = waiting.pop()
            long = [
                trip for trip, (low, high) in task.trips.items() if high - low >= task.write_trips
            ]
            within_task, table = (
                dict(task.blocks) | task.trips,
                self._table(task.blocks, task.write_trips),
            )
            ranged = [*blocks, *long]
            misses = table and table.misses(
                read, facts, within_task, ranged, may_race=self._may_race and not read.is_update
            )
            if misses != [] and not has_guessed:
                is_left, has_guessed = ~any_of(self._guessed_writes(read)), True
                if self._prover.is_plainly_never(read.guard, is_left):
                    return Proved("ranges")
                facts = self._prover.simple_facts(read.guard & is_left)
                waiting.append(task)
                continue
            if misses is None:
                return _TOO_MANY
            if not misses:
                continue
            narrower = self._narrower(task, long)
            for point, byte in misses[: 1 if narrower else None]:
                point = {block: low for block, (low, _) in task.blocks} | point
                if isinstance(answer := self._confirmed(read, point, byte), Finding):
                    return answer
            if not narrower:
                return answer
            waiting += reversed(narrower)
        return Proved("running")

    def _guessed_writes(self, read: Access) -> Iterator[Condition]:
        """The thread's own, on the same trips of this loop or an earlier one, and another's."""

        def covers(write: Access, there: Rewriting) -> Condition:
            start, size_bytes = read.offset - there(write.offset), there(write.size_bytes)
            return there(write.guard) & within(start, 0, size_bytes - read.size_bytes)

        earlier = [write for write in self._writes if self._places[write] < self._places[read]]
        for write in earlier[-_MOST_GUESSES:]:
            guesses = zip(write.trips, [*read.trips, *[ZERO] * len(write.trips)], strict=False)
            trips = {counter: trip for own, trip in guesses for counter in own.variables}
            if all(trip.high <= counter.high for counter, trip in trips.items()):
                yield covers(write, Substitution(trips))
            # The table cannot count on a write that depends on what is not known.
            if Certainty().surely(write.guard) is not write.guard:
                writer = Writer(write, read, self._prover.simple_facts(write.guard))
                yield covers(write, writer) & below(writer(write.moment.phase), read.moment.phase)

    def _first_writes(
        self, blocks: tuple[tuple[Variable, tuple[int, int]], ...], trips: int
    ) -> "FirstWrites | None":
        allow_blocking()
        from kmeta.analysis.launches.first_writes import FirstWrites

        table, ranges = FirstWrites(self._accesses, self._trace), dict(blocks)
        for write in self._writes:
            first_trips = dict.fromkeys(_known(write.trips), (0, trips - 1))
            facts = self._prover.simple_facts(write.guard)
            if not table.add(write, facts, ranges | first_trips, list(ranges)):
                return None
        return table

    def _narrower(self, task: _Task, long: Sequence[Variable]) -> list[_Task]:
        """The cheapest step that is likely to help comes first."""
        for trip in long:
            if not task.trips[trip][0]:
                parts = (0, task.write_trips - 1), (task.write_trips, task.trips[trip][1])
                return [task._replace(trips=task.trips | {trip: part}) for part in parts]
        longer = task._replace(write_trips=task.write_trips * _GROWTH)
        left_out = [
            (trip, write)
            for write in self._writes
            for trip in _known(write.trips)
            if trip.high >= task.write_trips
        ]
        moves = any(trip in write.offset.variables for trip, write in left_out)
        if moves and self._table(longer.blocks, longer.write_trips):
            return [longer]
        if wide := [(block, low, high) for block, (low, high) in task.blocks if low < high]:
            # Mostly it is the last block along an axis that is ragged.
            block, low, high = max(wide, key=_raggedness)
            middle = high - 1 if high == block.high else (low + high) // 2
            parts = (low, middle), (middle + 1, high)
            return [
                task._replace(blocks=tuple((dict(task.blocks) | {block: part}).items()))
                for part in parts
            ]
        can_grow = (left_out or long) and longer.write_trips <= _MOST_TRIPS
        return [longer] if can_grow else []

    def _confirmed(self, read: Access, point: Point, byte: int) -> Finding | Undecided:
        reads_byte = read.guard & within(-read.offset + byte, 0, read.size_bytes - 1)
        if (witness := self._prover.witness_of(reads_byte, point)) is None:
            return Undecided("depends on values that are not known")
        twin = Twin(is_in_same_block=True)
        known = _known([*self._trace.blocks, *self._trace.threads, *read.trips])
        here = Substitution({variable: Term(witness.value_of(variable.term)) for variable in known})
        for write in self._writes:
            covers = within(-twin(write.offset) + byte, 0, twin(write.size_bytes) - 1)
            is_early = ~self._comes_after(write, read, twin)
            if read.is_update and write.is_update:
                # Atomics do not race, and whichever is first in a phase reads what was there.
                is_early = below(twin(write.moment.phase), read.moment.phase)
            answer = self._prover.find(here(twin(write.guard)), here(covers & is_early))
            if isinstance(answer, Undecided):
                return answer
            if isinstance(answer, Witness):
                return Undecided(f"depends on when the write of line {write.site.line} happens")
        return self._finding(read, witness, byte)

    def _comes_after(self, write: Access, read: Access, twin: Twin) -> Condition:
        thread, own, other = self._trace.thread_number, read.moment, write.moment
        count, is_earlier = shared_loops(read, write), self._places[read] < self._places[write]

        def in_one(size: int) -> Condition:
            return equal(floor(thread, size), twin(floor(thread, size)))

        in_program = comes_before(
            read.trips[:count], list(map(twin, write.trips[:count])), is_earlier
        )
        return (
            below(own.phase, twin(other.phase))
            | (in_one(WARP_THREADS) & below(own.warp_phase, twin(other.warp_phase)))
            | (
                in_one(self._trace.tile_threads or 1)
                & below(own.tile_phase, twin(other.tile_phase))
            )
            | (in_one(1) & in_program)
        )

    def _finding(self, read: Access, witness: Witness, byte: int) -> Finding:
        who, element = wording.who(read, self._trace, witness.value_of), wording.element(read, byte)
        message = (
            f"{wording.place_of(read)}{who} reads {element}, which no thread has written by then; "
            "fill it first, also where a guard leaves the data out"
        )
        fields = wording.access_witness(read, self._trace, witness.value_of)
        return finding(
            "unwritten_read", read.region.path, message, fields | {"unwritten_byte_offset": byte}
        )


def _raggedness(span: tuple[Variable, int, int]) -> tuple[bool, int]:
    block, low, high = span
    return high == block.high, high - low


def _variables_of(access: Access) -> frozenset[Variable]:
    return access.guard.variables.union(
        *(term.variables for term in (access.offset, *access.moment))
    )


def _known(terms: Sequence[Term]) -> list[Variable]:
    return by_age(frozenset().union(*(term.variables for term in terms)))


def _whole(variables: Sequence[Variable]) -> dict[Variable, tuple[int, int]]:
    return {variable: (variable.low, variable.high) for variable in variables}
