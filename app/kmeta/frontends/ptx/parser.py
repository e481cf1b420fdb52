"""The statements of one function's body.

Inline assembly and calls open scopes, whose registers and labels get names of their own. The
`.param` slots of calls become registers named slot@offset@bits, so that they need no memory.
"""

import re
from dataclasses import dataclass, field, replace

from kmeta.core.budget import checkpoint
from kmeta.core.limits import MAX_CODE_NESTING
from kmeta.core.text import quoted
from kmeta.frontends.call import bad_code
from kmeta.frontends.ptx.constants import count_in
from kmeta.frontends.ptx.declarations import Declaration, Variables
from kmeta.frontends.ptx.instructions import Instruction, Place, address_in, items_in
from kmeta.frontends.ptx.operands import OperandError, Operands, split_operands
from kmeta.frontends.ptx.scopes import MOST_REGISTER_DIGITS, Scopes
from kmeta.frontends.ptx.signatures import NOTE, PtxText, Signature

_STATEMENT = re.compile(rf"\s*+(?:([{{}}])|([\w$%]++)\s*+:(?!:)|({NOTE})|([^;]*+);)")
_INSTRUCTION = re.compile(
    r"(?:@\s*+(!?\s*+[\w$%]++)\s++)?([a-z]\w*+(?:\s*+\.\w[\w:]*+)*+)(.*)", re.DOTALL
)
_LOCATION = re.compile(r"(?:\.loc|inlined_at)\s+(\d\w*)\s+(\d\w*)\s+(\d\w*)")
_IGNORED = re.compile(r"\.(?:callprototype|calltargets|branchtargets)\b")


@dataclass
class Body:
    signature: Signature
    instructions: list[Instruction] = field(default_factory=list)
    # The place of the instruction that follows each label.
    labels: dict[str, int] = field(default_factory=dict)
    # A range is listed by its stem and <>.
    register_bits: dict[str, int] = field(default_factory=dict)
    range_lengths: dict[str, int] = field(default_factory=dict)
    # Each with its state space.
    variables: dict[str, tuple[str, Declaration]] = field(default_factory=dict)
    # The registers that stand for each slot.
    slots: dict[str, list[str]] = field(default_factory=dict)

    def bits_of(self, register: str) -> int | None:
        """%r<9> declares %r0 to %r8."""
        if bits := self.register_bits.get(register):
            return bits
        name, at, scope = register.partition("@")
        stem = name.rstrip("0123456789")
        whole, digits = f"{stem}<>{at}{scope}", name[len(stem) :]
        if 0 < len(digits) <= MOST_REGISTER_DIGITS and int(digits) < self.range_lengths.get(
            whole, 0
        ):
            return self.register_bits[whole]
        return None


def parse_body(text: PtxText, signature: Signature, module_variables: Variables) -> Body:
    return _Parser(text, signature, module_variables).parse()


class _Parser:
    def __init__(self, text: PtxText, signature: Signature, module_variables: Variables) -> None:
        self._text, self._body = text, Body(signature)
        self._line = text.line_at(signature.body[0])
        self._scopes = Scopes(module_variables)
        self._operands = Operands(self._scopes, self._body.register_bits)
        # Operands recur, and mean the same until a name is declared or a scope is closed.
        self._plain_operands: dict[str, str] = {}
        self._branches: list[tuple[Instruction, list[int]]] = []
        self._places: tuple[Place, ...] = ()
        self._is_merged = False
        self._inlined_at: dict[tuple[str, ...], tuple[Place, ...]] = {}
        # The register that holds each byte of a slot that is stored.
        self._stored: dict[tuple[str, int], str] = {}
        self._slot_bytes: dict[str, int | None] = {}
        for parameter in (*signature.parameters, *signature.results):
            self._scopes.declare(parameter, is_parameter=True)
            if not signature.is_kernel:
                self._note_slot(parameter.name, parameter)
            if parameter.space == "reg":
                self._note_register(parameter.name, parameter)

    def parse(self) -> Body:
        text, (at, end) = self._text.text, self._body.signature.body
        counted = at
        while found := _STATEMENT.match(text, at, end):
            checkpoint()
            start, at = found.start(found.lastindex or 0), found.end()
            self._line, counted = self._line + text.count("\n", counted, start), start
            self._read(start, *found.groups())
        if text[at:end].strip() or self._scopes.numbers:
            raise self._text.refusal(end, "a statement has no semicolon, or a scope is not closed")
        for branch, scopes in self._branches:
            [label] = branch.expect(1)
            names = (*(f"{label}@{number}" for number in reversed(scopes)), label)
            branch.operands = [next((name for name in names if name in self._body.labels), "")]
            if not branch.operands[0]:
                raise branch.refusal(f"goes to {quoted(label)}, which is no label")
        return self._body

    def _read(
        self, start: int, brace: str | None, label: str | None, note: str | None, text: str | None
    ) -> None:
        if brace == "{":
            self._scopes.open(start)
            if len(self._scopes.numbers) > MAX_CODE_NESTING:
                raise bad_code(self._line, f"scopes are nested more than {MAX_CODE_NESTING} deep")
        elif brace:
            if not self._scopes.numbers:
                raise bad_code(self._line, "this brace closes nothing")
            self._scopes.close()
            self._plain_operands = {}
        elif label:
            numbers = self._scopes.numbers
            scoped = f"{label}@{numbers[-1]}" if numbers else label
            if scoped in self._body.labels:
                raise bad_code(self._line, f"the label {quoted(label)} is there twice")
            self._body.labels[scoped] = len(self._body.instructions)
        elif note:
            self._note_location(note)
        elif text and not text.startswith("."):
            self._add(text.strip(), start)
        elif text and not _IGNORED.match(text):
            for declaration in self._text.declarations(text, start):
                self._declare(declaration)

    def _note_location(self, note: str) -> None:
        if not (found := _LOCATION.findall(note)):
            return
        own, *callers = [(count_in(file) or 0, count_in(line) or 0) for file, line, _ in found]
        outer = self._inlined_at.get(found[1], (callers[0],)) if callers else ()
        places = self._inlined_at[found[0]] = (own, *outer[:MAX_CODE_NESTING])
        # Line 0 is code that was merged from several.
        self._is_merged = not own[1]
        if own[1]:
            self._places = places

    def _declare(self, declaration: Declaration) -> None:
        is_register, written = declaration.space == "reg", quoted(declaration.name)
        if declaration.is_array if is_register else declaration.range_length is not None:
            raise bad_code(
                self._line, f"{written} is an array of registers or a range of variables"
            )
        if (name := self._scopes.declare(declaration)) is None:
            raise bad_code(self._line, f"{written} is declared twice")
        self._plain_operands = {}
        if is_register:
            self._note_register(name, declaration)
        elif declaration.space == "param":
            self._note_slot(name, declaration)
        else:
            self._body.variables[name] = declaration.space, declaration

    def _note_register(self, name: str, register: Declaration) -> None:
        bits = 1 if register.type_letter == "p" else 8 * register.scalar_bytes
        self._body.register_bits[name] = bits
        if register.range_length is not None:
            self._body.range_lengths[name] = register.range_length

    def _add(self, text: str, start: int) -> None:
        if (found := _INSTRUCTION.fullmatch(text)) is None:
            raise bad_code(self._line, f"expected an instruction, and found {quoted(text)}")
        opcode, written = "".join(found[2].split()), split_operands(found[3])
        name, displaced = opcode.partition(".")[0], None
        try:
            guard = found[1] and self._plain(found[1])
            if name in ("mov", "cvta") and len(written) == 2:
                displaced = self._operands.displaced(written[1])
            if displaced:
                operands = [self._plain(written[0]), displaced[0]]
            elif name == "bra":
                operands = written
            else:
                operands = [
                    *map(self._operands.of_call if name == "call" else self._plain, written)
                ]
        except OperandError as error:
            raise bad_code(self._line, f"{quoted(text)} {error}") from None
        instruction = Instruction(
            opcode, operands, guard, self._line, start, self._places, self._is_merged
        )
        if name == "bra":
            self._branches.append((instruction, self._scopes.numbers))
        self._body.instructions += (
            _with_addition(instruction, displaced[1]) if displaced else self._simple(instruction)
        )

    def _plain(self, operand: str) -> str:
        if (plain := self._plain_operands.get(operand)) is None:
            plain = self._plain_operands[operand] = self._operands.plain(operand)
        return plain

    def _simple(self, instruction: Instruction) -> list[Instruction]:
        if instruction.name == "mov" and instruction.lanes > 1:
            return self._lane_by_lane(instruction)
        if instruction.name in ("ld", "st") and instruction.words & {"param", "param::func"}:
            return self._without_slots(instruction)
        return [instruction]

    def _lane_by_lane(self, move: Instruction) -> list[Instruction]:
        """By way of spare registers, since a move may swap lanes."""
        targets, sources = map(items_in, move.expect(2))
        if not len(targets) == len(sources) == move.lanes:
            raise move.refusal(f"should move {move.lanes} lanes")
        spares = [f"%lane@{move.position}@{lane}" for lane in range(move.lanes)]
        self._body.register_bits |= dict.fromkeys(spares, move.type_at().bits)
        opcode = move.opcode.replace(f".v{move.lanes}", "")
        pairs = zip([*spares, *targets], [*sources, *spares], strict=True)
        return [replace(move, opcode=opcode, operands=list(pair)) for pair in pairs]

    def _note_slot(self, name: str, declaration: Declaration) -> None:
        self._body.slots[name], self._slot_bytes[name] = [], declaration.size_bytes

    def _without_slots(self, instruction: Instruction) -> list[Instruction]:
        is_load = instruction.name == "ld"
        first, second = instruction.expect(2)
        slot, offset = address_in(second if is_load else first) or ("", 0)
        if slot not in self._body.slots:
            return [instruction]
        moves, of_type = [], instruction.type_at()
        name, size_bytes = f"{of_type.letter}{of_type.bits}", of_type.bits // 8
        items = items_in(first if is_load else second)
        end = offset + len(items) * size_bytes
        if offset < 0 or end > (self._slot_bytes[slot] or end):
            # As an access to memory, it is not proved.
            return [instruction]
        for place, item in enumerate(items):
            begin = offset + place * size_bytes
            register = f"{slot}@{begin}@{of_type.bits}"
            self._body.slots[slot].append(register)
            self._body.register_bits[register] = of_type.bits
            if is_load:
                opcode, operands = f"cvt.{name}.{name}", [item, register]
            else:
                opcode, operands = f"mov.{name}", [register, item]
                for byte in range(begin, begin + size_bytes):
                    if self._stored.setdefault((slot, byte), register) != register:
                        raise instruction.refusal("overwrites a part of an argument or a result")
            moves.append(replace(instruction, opcode=opcode, operands=operands))
        return moves


def _with_addition(move: Instruction, added_bytes: int) -> list[Instruction]:
    target, of_type = move.operands[0], move.type_at()
    if not of_type.is_integer or target.startswith("{"):
        raise move.refusal("should put its sum in one integer register")
    operands = [target, target, str(added_bytes)]
    return [move, replace(move, opcode=f"add.s{of_type.bits}", operands=operands)]
