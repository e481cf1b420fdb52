"""`scf.for` and `scf.while`, for all trips at once.

A trial run of the body has a placeholder for each carried value. If a value comes back as its
placeholder plus an amount that the loop does not change, then on trip k it is its first value plus
k such amounts. Any other value is known on the first trip only. The real run then has one
variable for k, and the loop's test joins the path.
"""

import re
from collections.abc import Callable, Sequence

from kmeta.frontends.trips import MAX_TRIPS, changes_in, count_trips, open_counter
from kmeta.frontends.ttir.integers import signed, unsigned
from kmeta.frontends.ttir.scope import Handler, Scope, typed
from kmeta.frontends.ttir.syntax import Block, Op, read_types
from kmeta.frontends.ttir.types import BOOL, INT64, Type
from kmeta.frontends.ttir.values import (
    Cell,
    Lane,
    Opaque,
    Tensor,
    Value,
    constant,
    unknown_cell,
)
from kmeta.symbolic.access import Region
from kmeta.symbolic.arithmetic import product, quotient
from kmeta.symbolic.conditions import Condition, at_most, below
from kmeta.symbolic.machine import limits
from kmeta.symbolic.selection import chosen, greatest
from kmeta.symbolic.terms import ZERO, Term, Unknown, Variable, variable_below

_NAME = r"%[-\w.$#]+"
_FOR = rf"^(unsigned )?({_NAME}) = ({_NAME}) to ({_NAME}) step ({_NAME})"
_BINDING = re.compile(rf"({_NAME}) = ({_NAME})")


class _Carried:
    """The values that a loop carries, on any trip."""

    def __init__(self, op: Op, scope: Scope, bindings: str, types: Sequence[Type]) -> None:
        pairs = _BINDING.findall(bindings)
        if len(pairs) != len(types):
            raise op.refusal("should have a type for each value that it carries")
        self._op, self._types, self._depth = op, types, scope.loop_depth + 1
        self._why = Unknown(f"a value that the loop at {op.where} carries")
        self.names = [name for name, _ in pairs]
        self._firsts = [scope.value(op, name) for _, name in pairs]
        self._placeholders = [Opaque(self._why, self._depth) for _ in pairs]
        self._nexts: Sequence[Value] = self._placeholders

    def learn(self, run_trip: Callable[[Sequence[Value]], Sequence[Value]]) -> None:
        if any(of_type.is_followed for of_type in self._types):
            self._nexts = run_trip(self._placeholders)
            if len(self._nexts) != len(self.names):
                raise self._op.refusal("should yield each value that it carries")

    def on_trip(self, trip: Term, loop_depth: int) -> list[Value]:
        """`loop_depth` is that of the place where they are used."""
        values: list[Value] = []
        for of_type, *stages in zip(
            self._types, self._firsts, self._placeholders, self._nexts, strict=True
        ):
            if of_type.is_followed:
                sources = [typed(self._op, stage, of_type) for stage in stages]
                values.append(Tensor(of_type, self._rule(of_type, trip, loop_depth), sources))
            else:
                values.append(Opaque(self._why, loop_depth))
        return values

    def _rule(self, of_type: Type, trip: Term, loop_depth: int) -> Callable[..., Cell]:
        def compute(_: Lane, first: Cell, before: Cell, after: Cell) -> Cell:
            is_first = at_most(trip, 0)
            if not changes_in(after, self._depth):
                return chosen(is_first, first, after)
            later = unknown_cell(of_type, self._why, loop_depth)
            if of_type.is_bool:
                return chosen(is_first, first, later)
            if not changes_in(gain := after - before, self._depth):
                return first + product(trip, gain)
            # A pointer that moves by some unknown amount still belongs to its array.
            is_moved = all(not isinstance(one, Region) for one in gain.variables)
            if (
                of_type.kind == "pointer"
                and is_moved
                and gain.variables.isdisjoint(before.variables)
            ):
                return first + chosen(is_first, ZERO, later)
            return chosen(is_first, first, later)

        return compute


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
    read = unsigned if header[1] else signed
    start, end, step = (
        read(scope.tensor(op, name, index_type).at(), index_type.bits)
        for name in header.groups()[2:]
    )
    found = re.search(r"iter_args\(([^)]*)\) -> (\([^)]*\)|\S+)", op.text)
    carried = _Carried(op, scope, *((found[1], read_types(found[2])) if found else ("", [])))

    count = greatest(quotient(end - start + step - 1, step), ZERO)
    depth = scope.loop_depth + 1
    trip = variable_below(count.high, depth)
    index = start + product(trip, step)
    runs = below(index, end)

    def run_trip(inner: Scope, index: Term, values: Sequence[Value]) -> list[Value]:
        inner.define(op, [header[2], *carried.names], [constant(index_type, index), *values])
        return yielded(body, inner)

    carried.learn(lambda values: run_trip(scope.inner(runs, trip).on_trial(), index, values))
    if scope.accesses is not None:
        run_trip(scope.inner(runs, trip), index, carried.on_trip(trip, depth))
        _, most = limits(index_type.bits, is_signed=not header[1])
        runs_away = runs & (at_most(step, 0) | ~at_most(index + step, most))
        if scope.walk.search.find(scope.path, runs_away) is not None:
            # Past that trip, the counter may be anything below the end.
            why = Unknown(f"the counter of the loop at {op.where}, which may never reach its end")
            later = Variable(1, MAX_TRIPS, why, depth).term
            index = read(unknown_cell(index_type, why, depth), index_type.bits)
            inner = scope.inner(runs_away & below(index, end), later)
            run_trip(inner, index, carried.on_trip(later, depth))
    return carried.on_trip(count, scope.loop_depth)


def _while(op: Op, scope: Scope) -> list[Value]:
    before, after = _only_block(op, 0, 2), _only_block(op, 1, 2)
    found = op.part(r"^(?:\(([^)]*)\) )?: (\([^)]*\)) ->", "the types that it carries")
    carried, depth = _Carried(op, scope, found[1] or "", read_types(found[2])), scope.loop_depth + 1

    def test(inner: Scope, values: Sequence[Value]) -> tuple[Condition, list[Value]]:
        inner.define(op, carried.names, values)
        last = inner.walk.run_block(before, inner)
        if last is None or last.name != "scf.condition" or not last.operands:
            raise op.refusal("should end its first region with a condition")
        return inner.tensor(last, last.operands[0], BOOL).at(), inner.operand_values(last)[1:]

    def run_trip(inner: Scope, values: Sequence[Value]) -> list[Value]:
        goes_on, passed = test(inner, values)
        body = inner.inner(goes_on)
        body.define(op, [parameter.name for parameter in after.parameters], passed)
        return yielded(after, body)

    counter = open_counter(depth)
    trial = scope.inner(trip=counter.term).on_trial()
    carried.learn(lambda values: run_trip(trial, values))
    goes_on, _ = test(trial, carried.on_trip(counter.term, depth))
    why = Unknown(f"how often the loop at {op.where} runs")
    trips = count_trips(counter, goes_on, scope.path, why, scope.walk.search)
    if scope.accesses is not None:
        run_trip(scope.inner(trips.runs, trips.counter), carried.on_trip(trips.counter, depth))
    if trips.last is None:
        return scope.opaque_results(op, "a result of the loop")
    return test(scope.inner().on_trial(), carried.on_trip(trips.last, scope.loop_depth))[1]


HANDLERS: dict[str, Handler] = {"scf.for": _for, "scf.while": _while}
