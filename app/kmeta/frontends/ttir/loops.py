"""`scf.for` and `scf.while`. Each lane of a carried tensor that is asked for is a carried value."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial

from kmeta.frontends.common.carried import Carried, Slot
from kmeta.frontends.common.iteration import Iteration
from kmeta.frontends.common.loading import unknown_cell
from kmeta.frontends.ttir.integers import signed, unsigned
from kmeta.frontends.ttir.scope import Handler, Scope, typed
from kmeta.frontends.ttir.syntax import Block, Op, read_types
from kmeta.frontends.ttir.types import BOOL, INT64, Type
from kmeta.frontends.ttir.values import Lane, Opaque, Tensor, Value
from kmeta.prover.answers import Witness
from kmeta.symbolic.arithmetic import product, quotient
from kmeta.symbolic.conditions import TRUE, Condition, at_most, below
from kmeta.symbolic.machine import limits
from kmeta.symbolic.selection import Cell, greatest
from kmeta.symbolic.terms import ZERO, Term, Unknown, variable_below

_NAME = r"%[-\w.$#]+"
_FOR = rf"^(unsigned )?({_NAME}) = ({_NAME}) to ({_NAME}) step ({_NAME})"
_BINDING = re.compile(rf"({_NAME}) = ({_NAME})")

# Runs the body on the carried values, and gives what they become and whether the loop goes on.
_RunTrip = Callable[[Scope, Sequence[Value]], tuple[Sequence[Value], Condition]]


class _Trial:
    """One run of a loop's body on placeholders."""

    def __init__(
        self,
        op: Op,
        scope: Scope,
        firsts: Sequence[Value],
        types: Sequence[Type],
        roaming: set[int],
    ) -> None:
        self._op, self._scope, self._firsts, self._types = op, scope, firsts, types
        self._why = Unknown(f"a value that the loop at {op.where} carries")
        self._roaming, self._slot = roaming, cache(self._new_slot)
        self._afters: Sequence[Value] = []
        self.carried = Carried(self._why, scope.loop_depth + 1)
        self.goes_on = TRUE

    @classmethod
    def of(
        cls,
        op: Op,
        scope: Scope,
        firsts: Sequence[Value],
        types: Sequence[Type],
        run_trip: _RunTrip,
    ) -> "_Trial":
        roaming = set[int]()
        while strays := (trial := cls(op, scope, firsts, types, roaming))._run(run_trip):
            roaming = roaming | strays
        return trial

    def _run(self, run_trip: _RunTrip) -> set[int]:
        """Gives the places of the pointers that leave their arrays."""
        inner = self._scope.inner(trip=ZERO).on_trial()
        placeholders = self._values(lambda slot: slot.placeholder, inner.loop_depth)
        self._afters, self.goes_on = run_trip(inner, placeholders)
        if len(self._afters) != len(self._types):
            raise self._op.refusal("should yield each value that it carries")
        return {
            place
            for place, of_type in enumerate(self._types)
            if self._may_be_pointer(place)
            and self._slot(place, self._scope.walk.lane(of_type.shape)).strays
        }

    def on_trip(self, iteration: Iteration, trip: Term, loop_depth: int) -> list[Value]:
        """`loop_depth` is that of the place where they are used."""
        return self._values(partial(iteration.cell_on, trip=trip), loop_depth)

    def _values(self, cell_of: Callable[[Slot], Cell], loop_depth: int) -> list[Value]:
        def cell_at(place: int, lane: Lane) -> Cell:
            # A slot is one lane on all trips, and tl.gather can ask for another on each.
            if any(self.carried.may_vary_unseen(index) for index in lane):
                return unknown_cell(self._types[place].bits, self._why, self.carried.loop_depth)
            return cell_of(self._slot(place, lane))

        def value(place: int, of_type: Type) -> Value:
            if not of_type.is_followed:
                return Opaque(self._why, loop_depth)
            tensor = Tensor(of_type, partial(cell_at, place))
            tensor.promises = self._firsts[place].promises
            return tensor

        return [value(*pair) for pair in enumerate(self._types)]

    def _may_be_pointer(self, place: int) -> bool:
        return self._types[place].kind == "pointer" and place not in self._roaming

    def _new_slot(self, place: int, lane: Lane) -> Slot:
        op, of_type = self._op, self._types[place]
        slot = self.carried.slot(
            typed(op, self._firsts[place], of_type).at(lane),
            of_type.bits,
            lambda: typed(op, self._afters[place], of_type).at(lane),
            may_roam=not self._may_be_pointer(place),
        )
        self._scope.walk.placeholder_lanes[slot.own] = lane
        return slot


def _bindings(
    op: Op, scope: Scope, text: str, types: Sequence[Type]
) -> tuple[list[str], list[Value]]:
    """The names of the carried values, and their first values."""
    pairs = _BINDING.findall(text)
    if len(pairs) != len(types):
        raise op.refusal("should have a type for each value that it carries")
    return [name for name, _ in pairs], [scope.value(op, name) for _, name in pairs]


def _only_block(op: Op, position: int, count: int) -> Block:
    if len(op.regions) != count or len(op.regions[position]) != 1:
        raise op.refusal("has other regions than it should")
    return op.regions[position][0]


def yielded(block: Block, scope: Scope) -> list[Value]:
    """Runs a block that ends in `scf.yield`, which may be left out if it is empty."""
    last = scope.walk.run_block(block, scope)
    if last is not None and last.name != "scf.yield":
        raise last.refusal("cannot end this region")
    return [] if last is None else scope.operand_values(last)


def _for(op: Op, scope: Scope) -> list[Value]:
    header, body = op.part(_FOR, "bounds and a step"), _only_block(op, 0, 1)
    index_type = op.types[0] if op.types else INT64
    if index_type.kind != "integer" or index_type.shape or index_type.is_bool:
        raise op.refusal("should count with an integer")
    read, bits = unsigned if header[1] else signed, index_type.bits
    bounds = [scope.tensor(op, name, index_type) for name in header.groups()[2:]]
    start, end, step = (read(bound.at(), bits) for bound in bounds)
    found = re.search(r"iter_args\(([^)]*)\) -> (\([^)]*\)|\S+)", op.text)
    types = read_types(found[2]) if found else []
    names, firsts = _bindings(op, scope, found[1] if found else "", types)

    def run_trip(inner: Scope, values: Sequence[Value]) -> tuple[list[Value], Condition]:
        index = typed(op, values[0], index_type)
        is_inside = below(read(index.at(), bits), end)
        inner = inner.inner(is_inside)
        inner.define(op, [header[2], *names], values)
        following = Tensor(index_type, lambda _, here, by: here + by, [index, bounds[2]])
        return [following, *yielded(body, inner)], is_inside

    first_index = Tensor(index_type, lambda _: start)
    first_index.promises = bounds[0].promises | bounds[2].promises
    trial = _Trial.of(op, scope, [first_index, *firsts], [index_type, *types], run_trip)
    count = greatest(quotient(end - start + step - 1, step), ZERO)
    trip = variable_below(count.high, scope.loop_depth + 1, "trip")
    index, most = start + product(trip, step), limits(bits, is_signed=not header[1])[1]
    runs_away = at_most(step, 0) | ~at_most(index + step, most)
    is_counted = _is_counted(op, scope.inner(below(index, end)), runs_away)
    iteration = _iteration(op, scope, trial, count if is_counted else None)
    if is_counted:
        # Where the step is a constant, the test of the index says as much.
        runs, last = TRUE if step.is_fixed else below(trip, count), count
    else:
        trip, runs, last = iteration.trips
    if scope.steps is not None:
        inner = scope.inner(runs, trip)
        values = trial.on_trip(iteration, trip, inner.loop_depth)
        if is_counted:
            inner = inner.inner(below(index, end))
            inner.define(op, [header[2], *names], values)
        afters = yielded(body, inner) if is_counted else run_trip(inner, values)[0]
        _check_promises(op, inner, afters, values)
    return trial.on_trip(iteration, last, scope.loop_depth)[1:]


def _is_counted(op: Op, inside: Scope, runs_away: Condition) -> bool:
    """A counter that surely runs away is undefined. Stepping it would only use up the time."""
    prover = inside.walk.prover
    if prover.is_never(inside.path, runs_away):
        return True
    if inside.steps is None or not (inside.path & runs_away).is_transparent:
        return False
    if not isinstance(prover.find(inside.path, runs_away), Witness):
        return False
    reason = "how often the loop runs is undefined, as its counter overflows or does not rise"
    inside.inner(runs_away).doubt_all(op, reason)
    return True


def _while(op: Op, scope: Scope) -> list[Value]:
    before, after = _only_block(op, 0, 2), _only_block(op, 1, 2)
    found = op.part(r"^(?:\(([^)]*)\) )?: (\([^)]*\)) ->", "the types that it carries")
    types = read_types(found[2])
    names, firsts = _bindings(op, scope, found[1] or "", types)

    def test(inner: Scope, values: Sequence[Value]) -> tuple[Condition, list[Value]]:
        inner.define(op, names, values)
        last = inner.walk.run_block(before, inner)
        if last is None or last.name != "scf.condition" or not last.operands:
            raise op.refusal("should end its first region with a condition")
        return inner.tensor(last, last.operands[0], BOOL).truth_at(), inner.operand_values(last)[1:]

    def run_trip(inner: Scope, values: Sequence[Value]) -> tuple[list[Value], Condition]:
        goes_on, passed = test(inner, values)
        body = inner.inner(goes_on)
        body.define(op, [parameter.name for parameter in after.parameters], passed)
        return yielded(after, body), goes_on

    trial = _Trial.of(op, scope, firsts, types, run_trip)
    iteration = _iteration(op, scope, trial)
    trip, runs, last = iteration.trips
    if scope.steps is not None:
        inner = scope.inner(runs, trip)
        values = trial.on_trip(iteration, trip, inner.loop_depth)
        _check_promises(op, inner, run_trip(inner, values)[0], values)
    return test(
        scope.inner(trip=last).on_trial(), trial.on_trip(iteration, last, scope.loop_depth)
    )[1]


def _iteration(op: Op, scope: Scope, trial: _Trial, last: Term | None = None) -> Iteration:
    why = Unknown(f"how often the loop at {op.where} runs")
    return Iteration(trial.carried, trial.goes_on, scope.path, scope.walk.prover, why, last)


def _check_promises(
    op: Op, scope: Scope, afters: Sequence[Value], befores: Sequence[Value]
) -> None:
    """A hint that a value picks up inside the loop is not followed into the next trip."""
    known = frozenset().union(*(value.promises for value in befores))
    for promise in sorted(frozenset().union(*(value.promises for value in afters)) - known):
        scope.doubt(op, promise.reason, promise.is_broken(), is_write=False)


HANDLERS: dict[str, Handler] = {"scf.for": _for, "scf.while": _while}
