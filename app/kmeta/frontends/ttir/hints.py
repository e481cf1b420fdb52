"""`tl.multiple_of`, `tl.max_contiguous`, `tl.max_constancy` and `tl.assume`.

The compiler takes a hint at its word when it joins the lanes of an access into vectors, so a false
one can misalign them or send them elsewhere. A hint speaks of runs of lanes along an axis: that
they count up, that they are equal, or that the first of a run that counts up is some multiple.
Vectors have at most 16 lanes, so longer runs are checked in pieces of 16.

Each hint travels with the values that are computed from it, and is checked at the accesses that it
reaches. A run that is multiplied no longer counts up, and the compiler forgets about it.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from kmeta.frontends.ttir.scope import Scope
from kmeta.frontends.ttir.syntax import Op
from kmeta.frontends.ttir.types import BOOL
from kmeta.frontends.ttir.values import Lane, Opaque, Promise, Tensor, Value
from kmeta.symbolic import machine
from kmeta.symbolic.arithmetic import modulus
from kmeta.symbolic.conditions import FALSE, Condition, any_of, equal
from kmeta.symbolic.selection import as_number
from kmeta.symbolic.terms import Term, variable_below

_MOST_LANES = 16
_CALLS = {
    "divisibility": "tl.multiple_of",
    "contiguity": "tl.max_contiguous",
    "constancy": "tl.max_constancy",
}


def with_promises(op: Op, results: Sequence[Value], scope: Scope) -> Sequence[Value]:
    if not op.hints or scope.steps is None:
        return results
    return [_promising(op, result, scope) for result in results]


def _promising(op: Op, result: Value, scope: Scope) -> Value:
    if isinstance(result, Tensor):
        hinted = Tensor(result.type, lambda _, cell: cell, [result])
        hinted.promises |= frozenset(_Hints(op, result, scope).promises())
        return hinted
    if isinstance(result, Opaque):
        is_broken = scope.opaque(op).typed(BOOL).truth_at
        result.promises |= {_promise(op, name, False, is_broken) for name in op.hints}
    return result


def _promise(op: Op, name: str, is_about_runs: bool, is_broken: Callable[[], Condition]) -> Promise:
    reason = (
        f"the promise of {_CALLS[name]} at {op.where} may be false, and the compiler then makes "
        "wrong or misaligned accesses; remove the hint"
    )
    return Promise(reason, is_about_runs, cache(is_broken))


class _Hints:
    def __init__(self, op: Op, tensor: Tensor, scope: Scope) -> None:
        self._op, self._tensor, self._scope = op, tensor, scope
        self._lane: Lane = tuple(variable_below(size, name="lane") for size in tensor.type.shape)
        self._step = tensor.type.pointee_bytes or 1

    def promises(self) -> Iterator[Promise]:
        op = self._op
        for name, step in (("contiguity", self._step), ("constancy", 0)):
            for axis in range(len(self._lane)):
                if (length := self._hinted_run(name, axis)) > 1:
                    yield _promise(op, name, bool(step), partial(self._strays, axis, length, step))
        if "divisibility" in op.hints:
            runs = [(axis, self._run(axis)) for axis in range(len(self._lane))]
            counting = [(axis, length) for axis, length in runs if length > 1]
            is_broken = partial(self._starts_elsewhere, counting or runs or [(0, 1)])
            yield _promise(op, "divisibility", bool(counting), is_broken)

    def _hinted(self, name: str, axis: int) -> int:
        """Only the power of two in it is used. One number stands for all axes."""
        numbers = self._op.hints.get(name) or [1]
        number = numbers[min(axis, len(numbers) - 1)]
        return number & -number or 1

    def _hinted_run(self, name: str, axis: int) -> int:
        return min(self._hinted(name, axis), self._tensor.type.shape[axis], _MOST_LANES)

    def _run(self, axis: int) -> int:
        """How many lanes the compiler may believe to count up."""
        if "contiguity" in self._op.hints:
            return self._hinted_run("contiguity", axis)
        length, scope = min(self._tensor.type.shape[axis], _MOST_LANES), self._scope
        while length > 1:
            if scope.walk.prover.is_never(scope.path, self._strays(axis, length, self._step)):
                break
            length //= 2
        return length

    def _at_start(self, axis: int, length: int) -> Term:
        lane = list(self._lane)
        if length > 1:
            lane[axis] -= modulus(lane[axis], length)
        return as_number(self._tensor.at(tuple(lane)))

    def _strays(self, axis: int, length: int, step: int) -> Condition:
        expected = self._at_start(axis, length) + modulus(self._lane[axis], length) * step
        excess = as_number(self._tensor.at(self._lane)) - expected
        return ~equal(machine.wrapped(excess, self._tensor.type.bits, is_signed=True), 0)

    def _starts_elsewhere(self, runs: Sequence[tuple[int, int]]) -> Condition:
        misses = [FALSE]
        for axis, length in runs:
            factor = self._hinted("divisibility", axis)
            factor = min(factor, _MOST_LANES * self._step) if length == _MOST_LANES else factor
            misses.append(~equal(modulus(self._at_start(axis, length), factor), 0))
        return any_of(misses)


def assume(op: Op, scope: Scope) -> list[Value]:
    [holds] = scope.operands(op, BOOL)
    if scope.steps is not None:
        reason = "what tl.assume promises may be false, and the compiler may then do anything"
        scope.doubt(op, reason, ~holds.truth_at(), is_write=False)
    return []
