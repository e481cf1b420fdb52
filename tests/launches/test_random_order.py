"""Triton's races, and values that pass through shared memory, against enumeration."""

from itertools import combinations_with_replacement, product
from typing import NamedTuple

from hypothesis import example, given, settings
from hypothesis import strategies as st

import kmeta
from tests.support.snippets import ptx_launch, triton_launch

BARRIER = None
PROGRAMS, LANES, THREADS = 3, 4, 8
FEWER = settings(max_examples=settings().max_examples // 3)


class Move(NamedTuple):
    """Of the first `live` lanes."""

    kind: str
    per_program: int
    per_lane: int
    start: int
    live: int

    def offset(self, program, lane):
        return self.per_program * program + self.per_lane * lane + self.start

    def text(self, name):
        numbers, pointers = f"tensor<{LANES}xi32>", f"tensor<{LANES}x!tt.ptr<i8>>"
        data, operands = f"tensor<{LANES}xi8>", f"%to{name}, %data, %live{name}"
        access = {
            "load": f"%got{name} = tt.load %to{name}, %live{name} : {pointers}",
            "store": f"tt.store {operands} : {pointers}",
            "atomic": f"%old{name} = tt.atomic_rmw add, relaxed, gpu, {operands} : "
            f"({pointers}, {data}, tensor<{LANES}xi1>) -> {data}",
        }
        return f"""%own{name} = arith.muli %id, %c{self.per_program} : i32
            %first{name} = arith.addi %own{name}, %c{self.start} : i32
            %firsts{name} = tt.splat %first{name} : i32 -> {numbers}
            %step{name} = tt.splat %c{self.per_lane} : i32 -> {numbers}
            %steps{name} = arith.muli %lane, %step{name} : {numbers}
            %at{name} = arith.addi %firsts{name}, %steps{name} : {numbers}
            %end{name} = tt.splat %c{self.live} : i32 -> {numbers}
            %live{name} = arith.cmpi slt, %lane, %end{name} : {numbers}
            %to{name} = tt.addptr %xs, %at{name} : {pointers}, {numbers}
            {access[self.kind]} loc("moves.py":{name}:1)"""


MOVES = st.builds(
    Move,
    st.sampled_from(["store", "load", "atomic"]),
    st.sampled_from([12, 12, 12, 13, 4, 1, 0]),
    st.sampled_from([1, 2, 3, 0]),
    st.integers(0, 4),
    st.sampled_from([LANES, 2, 1]),
)
OPENING = f"""%lane = tt.make_range {{end = {LANES} : i32, start = 0 : i32}} : tensor<{LANES}xi32>
    %xs = tt.splat %x : !tt.ptr<i8> -> tensor<{LANES}x!tt.ptr<i8>>
    %data = arith.trunci %lane : tensor<{LANES}xi32> to tensor<{LANES}xi8>"""


def meetings(steps):
    """Pairs of (line, program, lane) that reach one byte in no order, and whether that is sure."""
    reaches = [
        (line, program, lane)
        for line, move in enumerate(steps, 1)
        if move is not BARRIER
        for program, lane in product(range(PROGRAMS), range(move.live))
    ]
    found = {}
    for own, other in combinations_with_replacement(reaches, 2):
        moves = steps[own[0] - 1], steps[other[0] - 1]
        kinds = {move.kind for move in moves}
        if kinds in ({"load"}, {"atomic"}) or moves[0].offset(*own[1:]) != moves[1].offset(
            *other[1:]
        ):
            continue
        if own[1] != other[1]:
            found[frozenset((own, other))] = True
        elif own[2] != other[2] and BARRIER not in steps[own[0] : other[0]]:
            found[frozenset((own, other))] = kinds == {"store"}
    return found


@FEWER
@given(st.lists(MOVES | st.just(BARRIER), max_size=3), MOVES, MOVES)
@example([], Move("store", 12, 1, 0, 4), Move("load", 12, 1, 1, 4))
@example([BARRIER], Move("store", 12, 1, 0, 4), Move("store", 12, 1, 1, 4))
@example(
    [Move("store", 12, 1, 1, 4), BARRIER], Move("store", 12, 1, 0, 4), Move("load", 0, 0, 4, 1)
)
def test_tritons_races_are_those_that_enumeration_finds(between, first, last):
    steps = [first, *between, last]
    texts = [move.text(line) if move else "gpu.barrier" for line, move in enumerate(steps, 1)]
    result = kmeta.validate(triton_launch("\n".join([OPENING, *texts]), 64, grid=[PROGRAMS]))
    found = meetings(steps)
    truth = "faulty" if any(found.values()) else "not_proved" if found else "proved"
    assert (result.checks.bounds.verdict, result.checks.races.verdict) == ("proved", truth)
    for finding in result.findings:
        sides = finding.witness, finding.witness["other"]
        reaches = [(side["line"], side["program"][0], side["lane"][0]) for side in sides]
        assert found[frozenset(reaches)]
        for side, (line, *who) in zip(sides, reaches, strict=True):
            assert side["byte_offset"] == steps[line - 1].offset(*who)


class Store(NamedTuple):
    """Each of the first `live` threads puts `base` and its number in a slot."""

    live: int
    per_thread: int
    start: int
    base: int

    def text(self):
        return f"""setp.lt.u32 %p1, %r2, {self.live}; add.u32 %r5, %r2, {self.base};
            mad.lo.u32 %r4, %r2, {4 * self.per_thread}, %r9;
            @%p1 st.shared.u32 [%r4+{4 * self.start}], %r5;"""


STORES = st.builds(
    Store,
    st.sampled_from([THREADS, THREADS, 4, 1]),
    st.sampled_from([1, 1, 0, 2]),
    st.sampled_from([0, 0, 1]),
    st.sampled_from([0, 8, 16]),
)
STEPS = st.lists(STORES | st.just(BARRIER), max_size=2)


def values_seen(before, after, reader, slot):
    """All that the load may give, in any order of the threads. None stands for junk."""
    now, stored = before.count(BARRIER), []
    for place, store in enumerate(steps := [*before, *after]):
        phase = steps[:place].count(BARRIER)
        stored += [
            (phase, thread, place, store.base + thread)
            for thread in range(store.live if store else 0)
            if store.per_thread * thread + store.start == slot
            and (phase < now or (phase == now and (thread != reader or place < len(before))))
        ]
    sure = [write for write in stored if write[0] < now or write[1] == reader]
    left = {
        value
        for phase, thread, place, value in stored
        if not any(phase < later[0] or (thread == later[1] and place < later[2]) for later in sure)
    }
    return left if sure else left | {None}


@FEWER
@given(
    STEPS,
    STEPS,
    STEPS,
    st.sampled_from([0, 1]),
    st.sampled_from([0, 0, 1]),
    st.sampled_from([8, 1, 16]),
)
@example([], [], [Store(8, 1, 1, 16)], 1, 0, 8)
@example([BARRIER, Store(8, 0, 0, 0)], [], [], 0, 0, 1)
@example([BARRIER, Store(8, 1, 0, 16)], [], [], 1, 0, 8)
def test_a_forwarded_index_is_the_only_one_possible(first, then, after, per_thread, start, size):
    before = [Store(THREADS, 1, 0, 0), *first, BARRIER, *then]
    load = f"mad.lo.u32 %r4, %r2, {4 * per_thread}, %r9; ld.shared.u32 %r3, [%r4+{4 * start}];"
    texts = [[step.text() if step else "bar.sync 0;" for step in part] for part in (before, after)]
    body = f""".shared .align 4 .b8 slots[128]; mov.u32 %r9, slots;
        {" ".join(texts[0])} {load} {" ".join(texts[1])}
        cvt.s64.s32 %rd2, %r3; add.s64 %rd3, %rd1, %rd2; ld.global.u8 %r6, [%rd3];"""
    result = kmeta.validate(ptx_launch(body, size, block=[THREADS]))
    seen = [
        values_seen(before, after, thread, per_thread * thread + start) for thread in range(THREADS)
    ]
    if result.checks.bounds.verdict == "proved":
        assert set().union(*seen) <= set(range(size))
    for finding in result.findings:
        if finding.code == "out_of_bounds":
            assert seen[finding.witness["thread"][0]] == {finding.witness["byte_offset"]}
