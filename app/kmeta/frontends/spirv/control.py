"""An entry point as blocks of operations.

Every call is inlined, so that each call has variables of its own. A phi becomes a copy on each edge
that leads to it. A branch on a constant leaves its other way out, and that is never lowered.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from kmeta.core.budget import check_work
from kmeta.core.limits import MAX_CODE_NESTING
from kmeta.core.symbols import bare_name
from kmeta.core.text import quoted
from kmeta.frontends.common.blocks import Block
from kmeta.frontends.common.places import site_in
from kmeta.frontends.spirv.builder import Builder, Value, itself
from kmeta.frontends.spirv.instructions import lower
from kmeta.frontends.spirv.lines import Chain, chains_in
from kmeta.frontends.spirv.opcodes import CORE
from kmeta.frontends.spirv.operations import Operand, Operation, Thread
from kmeta.frontends.spirv.ordering import atomic
from kmeta.frontends.spirv.pointers import without_checks
from kmeta.frontends.spirv.words import Instruction, Words
from kmeta.symbolic.conditions import FALSE, TRUE, Condition, any_of, equal
from kmeta.symbolic.terms import Term

# clang's own back end leaves OpenCL 1's atomics as calls.
_ATOMIC_CALL = re.compile(r"atom(ic)?_(add|sub|xchg|inc|dec|cmpxchg|min|max|and|or|xor)")

_Body = dict[int, list[tuple[Instruction, Chain]]]


@dataclass
class _Call:
    # By label, the first being the entry.
    body: _Body
    # Of the calls that led here, and the offset of the outermost.
    callers: Chain
    outer_offset: int
    result: Value | None
    after: Block[Operation]
    blocks: dict[int, Block[Operation]] = field(default_factory=dict)
    waiting: list[int] = field(default_factory=list)


class Lowering:
    def __init__(self, builder: Builder) -> None:
        self._builder, self.blocks = builder, [builder.prologue]
        self._bodies: dict[int, _Body] = {}
        self._functions: list[int] = []
        # In bytes, of the instruction that is being lowered.
        self.offset = 0

    def new_block(self) -> Block[Operation]:
        self.blocks.append(block := Block[Operation]())
        return block

    def inline(
        self,
        function: int,
        arguments: Sequence[Value],
        result: Value | None,
        callers: Chain = (),
        offset: int = 0,
    ) -> None:
        """From the builder's block on. That is then the one where the call returns."""
        builder, outer = self._builder, self._builder.locals
        parameters = builder.module.parameters[function]
        builder.locals = {}
        for (type_id, parameter), argument in zip(parameters, arguments, strict=True):
            builder.made(builder.types[type_id], argument.parts)
            builder.locals[parameter] = argument
        call = _Call(self._body_of(function), callers, offset, result, self.new_block())
        self._functions.append(function)
        builder.block.following = self._block_of(call, next(iter(call.body)))
        while call.waiting:
            label = call.waiting.pop()
            builder.block = call.blocks[label]
            self._lower_block(call, label)
        self._functions.pop()
        builder.locals, builder.block = outer, call.after

    def _body_of(self, function: int) -> _Body:
        if function not in self._bodies:
            module, body, block = self._builder.module, _Body(), list[tuple[Instruction, Chain]]()
            instructions = module.bodies[function]
            for instruction, chain in zip(
                instructions, chains_in(module, instructions), strict=True
            ):
                if CORE.get(instruction.opcode) == "Label":
                    block = body[instruction.words[0]] = []
                else:
                    block.append((instruction, chain))
            self._bodies[function] = body
        return self._bodies[function]

    def _block_of(self, call: _Call, label: int) -> Block[Operation]:
        """A block is lowered once it has been reached, and so after those that dominate it."""
        if label not in call.blocks:
            call.blocks[label] = self.new_block()
            call.waiting.append(label)
        return call.blocks[label]

    def _lower_block(self, call: _Call, label: int) -> None:
        builder = self._builder
        for instruction, chain in call.body[label]:
            check_work()
            self.offset, name = instruction.offset, CORE.get(instruction.opcode, "")
            number = ((call.outer_offset or self.offset) << 32) + self.offset
            builder.site = site_in(number, chain + call.callers)
            if name == "FunctionCall":
                self._call(call, instruction.words, chain)
            elif name in ("Branch", "BranchConditional", "Switch"):
                self._branch(call, label, name, instruction.words)
                return
            elif name in ("Return", "ReturnValue"):
                if call.result is not None and instruction.words:
                    self._assign([(call.result, builder[instruction.words[0]])])
                builder.block.following = call.after
                return
            elif name == "Unreachable":
                break
            else:
                lower(builder, instruction)
        builder.doubt_all("it comes to code that the compiler took to be unreachable")
        builder.block.jump = Operation(builder.site, itself, (TRUE,))

    def _call(self, call: _Call, words: Words, chain: Chain) -> None:
        builder, (type_id, result_id, function, *ids) = self._builder, words
        of_type, name = builder.types[type_id], builder.module.names.get(function, f"%{function}")
        has_body = bool(self._body_of(function))
        result: Value | None
        if not has_body and _ATOMIC_CALL.fullmatch(bare_name(name)):
            result = atomic("AtomicIAdd", builder, of_type, ids[0])
        elif (
            not has_body or function in self._functions or len(self._functions) >= MAX_CODE_NESTING
        ):
            builder.doubt_all(f"the call of {quoted(bare_name(name))} is recursive, or has no body")
            result = builder.unknown(of_type)
        else:
            result = builder.made(of_type, [builder.register(leaf.bits) for leaf in of_type.leaves])
            arguments = [builder[value_id] for value_id in ids]
            self.inline(
                function, arguments, result, chain + call.callers, call.outer_offset or self.offset
            )
        builder.locals[result_id] = result or builder.unknown(of_type)

    def _branch(self, call: _Call, label: int, name: str, words: Words) -> None:
        builder = self._builder
        ways: list[tuple[Operand, int]] = [(TRUE, words[0])]
        if name == "BranchConditional":
            [truth] = builder[words[0]].parts
            if builder[words[0]].type.kind != "bool":
                raise ValueError("no truth value")
            ways = [(truth, words[1]), (TRUE, words[2])]
        elif name == "Switch":
            ways = [*self._cases(builder[words[0]], words[2:]), (TRUE, words[1])]
        for truth, target in ways:
            if truth is FALSE:
                continue
            block = builder.block
            block.jump = Operation(builder.site, itself, (truth,))
            block.taken = self._edge(call, label, target)
            if truth is TRUE:
                return
            builder.block = block.following = self.new_block()

    def _cases(self, selector: Value, words: Words) -> list[tuple[Operand, int]]:
        bits, step = 8 * selector.type.size_bytes, 2 + (selector.type.size_bytes > 4)
        numbers: dict[int, list[int]] = {}
        for start in range(0, len(words), step):
            number = sum(
                word << 32 * place for place, word in enumerate(words[start : start + step - 1])
            )
            numbers.setdefault(words[start + step - 1], []).append(number % (1 << bits))

        def is_among(cases: list[int], thread: Thread, term: Term) -> Condition:
            return any_of(
                equal(thread.as_integer(term, bits, is_signed=False), case) for case in cases
            )

        return [
            (self._builder.compute(partial(is_among, cases), [selector.scalar], 1), target)
            for target, cases in numbers.items()
        ]

    def _edge(self, call: _Call, label: int, target: int) -> Block[Operation]:
        builder, pairs = self._builder, []
        for (opcode, words, _), _ in call.body[target]:
            if CORE.get(opcode) == "Phi":
                of_type = builder.types[words[0]]
                if words[1] not in builder.locals:
                    registers = [builder.register(leaf.bits) for leaf in of_type.leaves]
                    builder.locals[words[1]] = builder.made(of_type, registers)
                incoming = dict(zip(words[3::2], words[2::2], strict=True))
                pairs.append((builder.locals[words[1]], builder[incoming[label]]))
        if not pairs:
            return self._block_of(call, target)
        here, builder.block = builder.block, self.new_block()
        self._assign(pairs)
        edge, builder.block = builder.block, here
        edge.following = self._block_of(call, target)
        return edge

    def _assign(self, pairs: Sequence[tuple[Value, Value]]) -> None:
        """All at once, as one may be another's source."""
        builder, copies = self._builder, list[tuple[str, Operand]]()
        for target, source in pairs:
            parts = builder.made(target.type, without_checks(builder, source).parts).parts
            copies += zip(map(str, target.parts), parts, strict=True)
        targets = {register for register, _ in copies}
        for place, (register, part) in enumerate(copies):
            if isinstance(part, str) and part in targets:
                copies[place] = register, builder.register(builder.bits[part])
                builder.copy(str(copies[place][1]), part)
        for register, part in copies:
            builder.copy(register, part)
