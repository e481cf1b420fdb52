"""Values that are computed from constants and the kernel's arguments alone."""

from collections.abc import Hashable, Sequence
from functools import cached_property

from kmeta.frontends.common.effects import Effect
from kmeta.frontends.ptx.instructions import NAME, Instruction, address_in, items_in
from kmeta.frontends.ptx.opcodes import effect_of
from kmeta.frontends.ptx.parser import Body

# Each gives a thread something that its own operands do not decide.
_BY_THREAD = {"activemask", "elect", "match", "mma", "movmatrix", "redux", "shfl", "vote", "wmma"}
_WITH_CARRY = {"addc", "subc", "madc"}
_LONGEST_CHAIN = 32


class UniformValues:
    """Equal keys mean equal values, in every thread and on every trip."""

    def __init__(self, body: Body) -> None:
        self._body, self._keys = body, dict[str, Hashable | None]()
        self._numbers: dict[Hashable, int] = {}

    def stored_by(self, store: Instruction) -> Hashable | None:
        if store.name != "st" or len(store.operands) < 2:
            return None
        key = self._of_all(items_in(store.operands[1]), _LONGEST_CHAIN)
        return key and (self, key)

    @cached_property
    def _makers(self) -> dict[str, list[Instruction]]:
        makers: dict[str, list[Instruction]] = {}
        for instruction in self._body.instructions:
            for result in instruction.results:
                makers.setdefault(result, []).append(instruction)
        return makers

    def _of_all(self, operands: Sequence[str], depth: int) -> Hashable | None:
        keys = tuple(self._of(operand, depth) for operand in operands)
        return None if None in keys else keys

    def _of(self, operand: str, depth: int) -> Hashable | None:
        if not NAME.search(operand):
            return operand
        if operand not in self._keys:
            # Until it is known, so that a register that is made from itself has none.
            self._keys[operand] = None
            self._keys[operand] = self._made(operand, depth) if depth else None
        return self._keys[operand]

    def _made(self, register: str, depth: int) -> Hashable | None:
        makers = self._makers.get(register, [])
        if len(makers) != 1 or (maker := makers[0]).guard is not None:
            return None
        operands: Hashable | None = None
        if maker.name == "ld" and "param" in maker.words and self._body.signature.is_kernel:
            operands = address_in(maker.operands[-1])
            names = (parameter.name for parameter in self._body.signature.parameters)
            operands = operands if operands and operands[0] in names else None
        elif effect_of(maker) is Effect.COMPUTES and maker.name not in _BY_THREAD | _WITH_CARRY:
            sources = [item for text in maker.operands[1:] for item in items_in(text)]
            operands = self._of_all(sources, depth - 1)
            if maker.name == "mov" and len(maker.results) == len(sources) == 1:
                return self._of(sources[0], depth - 1)
        key = maker.opcode, maker.results.index(register), operands
        return operands and self._numbers.setdefault(key, len(self._numbers) + 1)
