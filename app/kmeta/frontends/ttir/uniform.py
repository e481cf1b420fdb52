"""Values that are computed from constants and the kernel's arguments alone."""

from collections.abc import Callable, Hashable

from kmeta.frontends.common.effects import Effect
from kmeta.frontends.ttir.opcodes import effect_of
from kmeta.frontends.ttir.syntax import VALUE, Op
from kmeta.frontends.ttir.values import Value

_REARRANGEMENTS = {"tt.splat", "tt.broadcast", "tt.expand_dims", "tt.reshape", "tt.trans"}
_BY_LANE = ("tt.", "ub.", "llvm.")
_ALIKE_IN_ALL_LANES = {
    "tt.get_num_programs",
    "tt.bitcast",
    "tt.fp_to_fp",
    "tt.clampf",
    "tt.precise_divf",
    "tt.precise_sqrt",
}
_LONGEST_CHAIN = 32


class UniformValues:
    """Equal keys mean equal values, in every lane and program and on every trip."""

    def __init__(self) -> None:
        # The op that made each value, and what the names of its operands stand for.
        self.makers: dict[int, tuple[Value, Op, Callable[[Op, str], Value]]] = {}
        self._keys: dict[int, Hashable | None] = {}
        self._numbers: dict[Hashable, int] = {}
        self._arguments: list[Value] = []

    def note_arguments(self, arguments: list[Value]) -> None:
        self._arguments = arguments
        self._keys |= {id(value): f"argument {place}" for place, value in enumerate(arguments)}

    def key_of(self, value: Value, depth: int = _LONGEST_CHAIN) -> Hashable | None:
        if id(value) not in self._keys and id(value) in self.makers and depth:
            _, op, value_of = self.makers[id(value)]
            self._keys[id(value)] = self._made(op, value_of, depth - 1)
        return self._keys.get(id(value))

    def _made(self, op: Op, value_of: Callable[[Op, str], Value], depth: int) -> Hashable | None:
        if effect_of(op) is not Effect.COMPUTES or len(op.results) != 1:
            return None
        if op.name in _REARRANGEMENTS:
            return self.key_of(value_of(op, op.operands[0]), depth) if op.operands else None
        if op.name.startswith(_BY_LANE) and op.name not in _ALIKE_IN_ALL_LANES:
            return None
        if op.name == "arith.constant":
            literal = op.text.partition(" : ")[0].removeprefix("dense<").removesuffix(">")
            return None if literal.startswith(("[", '"')) else literal
        operands = tuple(self.key_of(value_of(op, name), depth) for name in op.operands)
        key = op.name, VALUE.sub("", op.text), operands
        return None if None in operands else self._numbers.setdefault(key, len(self._numbers) + 1)
