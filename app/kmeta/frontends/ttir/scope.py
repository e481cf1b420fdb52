"""The state of a walk through a kernel."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from kmeta.core.text import quoted
from kmeta.frontends.call import Triple
from kmeta.frontends.common.hashing import Hashing
from kmeta.frontends.ttir.syntax import Block, Op
from kmeta.frontends.ttir.types import Type
from kmeta.frontends.ttir.uniform import UniformValues
from kmeta.frontends.ttir.values import Lane, Opaque, Tensor, Value
from kmeta.prover.certainty import Certainty
from kmeta.prover.prover import Prover
from kmeta.symbolic.conditions import TRUE, Condition
from kmeta.symbolic.terms import Term, Unknown, Variable, variable_below
from kmeta.trace.regions import Region
from kmeta.trace.steps import Doubt, Step


@dataclass
class Walk:
    """What the whole walk shares."""

    grid: Triple
    programs: Sequence[Term]
    functions: Mapping[str, Op]
    prover: Prover
    # Runs a block, given a scope, and gives its last op.
    run_block: Callable[[Block, "Scope"], Op | None]
    uniform_values: UniformValues = field(default_factory=UniformValues)
    certainty: Certainty = field(default_factory=Certainty)
    hashing: Hashing = field(default_factory=Hashing)
    # The lane of a carried tensor that each placeholder of a loop stands for.
    placeholder_lanes: dict[Variable, Lane] = field(default_factory=dict)
    _lanes: dict[tuple[int, int], Term] = field(default_factory=dict)

    def lane(self, shape: Sequence[int]) -> Lane:
        """Any lane. Accesses share the variables, and so the work on their masks."""
        for key in enumerate(shape):
            if key not in self._lanes:
                self._lanes[key] = variable_below(key[1], name=f"lane_{key[0]}")
        return tuple(self._lanes[key] for key in enumerate(shape))


@dataclass(frozen=True)
class Scope:
    """A place in the kernel. `steps` is None on a trial run through a loop's body."""

    walk: Walk
    steps: list[Step] | None
    values: ChainMap[str, Value]
    path: Condition = TRUE
    trips: tuple[Term, ...] = ()
    # Of regions and calls together.
    nesting: int = 0

    @property
    def loop_depth(self) -> int:
        return len(self.trips)

    def inner(self, condition: Condition = TRUE, trip: Term | None = None) -> "Scope":
        trips = self.trips if trip is None else (*self.trips, trip)
        return Scope(
            self.walk,
            self.steps,
            self.values.new_child(),
            self.path & condition,
            trips,
            self.nesting + 1,
        )

    def on_trial(self) -> "Scope":
        return replace(self, steps=None)

    def value(self, op: Op, name: str) -> Value:
        for values in self.values.maps:
            if name in values:
                return values[name]
        raise op.refusal(f"reads {quoted(name)}, which is not defined")

    def operand_values(self, op: Op) -> list[Value]:
        return [self.value(op, name) for name in op.operands]

    def tensor(self, op: Op, name: str, of_type: Type) -> Tensor:
        return typed(op, self.value(op, name), of_type)

    def operands(self, op: Op, *types: Type) -> list[Tensor]:
        if len(op.operands) != len(types):
            raise op.refusal(f"has {len(op.operands)} operands, and should have {len(types)}")
        return [self.tensor(op, *pair) for pair in zip(op.operands, types, strict=True)]

    def define(self, op: Op, names: Sequence[str], values: Sequence[Value]) -> None:
        if len(names) != len(values):
            raise op.refusal(f"has {len(names)} names for {len(values)} values")
        self.values.maps[0].update(zip(names, values, strict=True))

    def opaque(self, op: Op, source: str = "") -> Opaque:
        source = source or f"the result of {quoted(op.name)}"
        return Opaque(Unknown(f"{source} at {op.where}"), self.loop_depth)

    def opaque_results(self, op: Op, source: str = "") -> list[Value]:
        return [self.opaque(op, source) for _ in op.results]

    def note(self, step: Step) -> None:
        if self.steps is not None:
            self.steps.append(step)

    def doubt(
        self,
        op: Op,
        reason: str,
        when: Condition = TRUE,
        *,
        is_write: bool = True,
        region: Region | None = None,
    ) -> None:
        guard = self.path & when
        self.note(
            Doubt(op.site, guard, self.trips, reason=reason, is_write=is_write, region=region)
        )

    def doubt_all(self, op: Op, reason: str) -> None:
        """For code that may do anything."""
        self.note(Doubt(op.site, self.path, self.trips, reason=reason, is_any_code=True))


Handler = Callable[[Op, Scope], Sequence[Value]]


def typed(op: Op, value: Value, of_type: Type) -> Tensor:
    if isinstance(value, Opaque):
        return value.typed(of_type)
    if not isinstance(value, Tensor) or value.type != of_type:
        raise op.refusal("has an operand of another type than it says")
    return value
