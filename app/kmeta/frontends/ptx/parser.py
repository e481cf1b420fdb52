"""The statements of one function's body.

Inline assembly and calls open scopes, whose registers and labels get names of their own. The
`.param` slots of calls become registers named slot@offset@bits, so that they need no memory.
"""

import re
from dataclasses import dataclass, field

from kmeta.core.budget import checkpoint
from kmeta.core.limits import MAX_CODE_NESTING
from kmeta.core.text import quoted
from kmeta.frontends.call import bad_code
from kmeta.frontends.ptx.instructions import (
    NAME,
    Instruction,
    Place,
    address_in,
    items_in,
    split_opcode,
)
from kmeta.frontends.ptx.signatures import Declaration, PtxText, Signature

_STATEMENT = re.compile(r"\s*+(?:([{}])|([\w$%]++)\s*+:(?!:)|(\.(?:loc|file)\b[^\n]*+)|([^;]*+);)")
_INSTRUCTION = re.compile(r"(?:@\s*+(!?[\w$%]++)\s++)?([a-z][\w.:]*+)(.*)", re.DOTALL)
_OPERAND = re.compile(r"\s*+((?:\{[^{}]*+\}|\[[^\[\]]*+\]|\([^()]*+\)|[^,{}\[\]()])++)(?:,|\Z)")
_REGISTERS = re.compile(r"\.reg\s*((?:\.\w+\s*)+?)\s+([^.]+)", re.DOTALL)
_LOCATION = re.compile(r"(?:\.loc|inlined_at)\s+(\d{1,9})\s+(\d{1,9})\s+(\d{1,9})")
SPACE = re.compile(r"\.(shared|local|global|const)\b")
_IGNORED = (".pragma", ".callprototype", ".calltargets", ".branchtargets")


@dataclass
class Body:
    signature: Signature
    instructions: list[Instruction] = field(default_factory=list)
    # The place of the instruction that follows each label.
    labels: dict[str, int] = field(default_factory=dict)
    register_bits: dict[str, int] = field(default_factory=dict)
    # Each with its state space.
    variables: dict[str, tuple[str, Declaration]] = field(default_factory=dict)
    # The registers that stand for each slot.
    slots: dict[str, list[str]] = field(default_factory=dict)

    def bits_of(self, register: str) -> int | None:
        """%r<9> declares %r0 to %r8."""
        name, at, scope = register.partition("@")
        known = self.register_bits
        return known.get(register) or known.get(f"{name.rstrip('0123456789')}<>{at}{scope}")


def parse_body(text: PtxText, signature: Signature) -> Body:
    return _Parser(text, signature).parse()


class _Parser:
    def __init__(self, text: PtxText, signature: Signature) -> None:
        self._text, self._body = text, Body(signature)
        self._line = text.line_at(signature.body[0])
        # Each open scope's number, and the names that it declares.
        self._scopes: list[tuple[int, set[str]]] = []
        self._branches: list[tuple[Instruction, list[int]]] = []
        self._places: tuple[Place, ...] = ()
        self._inlined_at: dict[tuple[str, ...], tuple[Place, ...]] = {}
        own = [] if signature.is_kernel else signature.parameters
        self._body.slots = {one.name: [] for one in (*own, *signature.results)}

    def parse(self) -> Body:
        text, (at, end) = self._text.text, self._body.signature.body
        counted = at
        while found := _STATEMENT.match(text, at, end):
            checkpoint()
            start, at = found.start(found.lastindex or 0), found.end()
            self._line, counted = self._line + text.count("\n", counted, start), start
            self._read(start, *found.groups())
        if text[at:end].strip() or self._scopes:
            raise self._text.refusal(end, "a statement has no semicolon, or a scope is not closed")
        for branch, scopes in self._branches:
            [label] = branch.expect(1)
            names = (*(f"{label}@{number}" for number in reversed(scopes)), label)
            branch.operands = [next((one for one in names if one in self._body.labels), "")]
            if not branch.operands[0]:
                raise branch.refusal(f"goes to {quoted(label)}, which is no label")
        return self._body

    def _read(
        self, start: int, brace: str | None, label: str | None, note: str | None, text: str | None
    ) -> None:
        if brace == "{":
            self._scopes.append((start, set()))
            if len(self._scopes) > MAX_CODE_NESTING:
                raise bad_code(self._line, f"scopes are nested more than {MAX_CODE_NESTING} deep")
        elif brace:
            if not self._scopes:
                raise bad_code(self._line, "this brace closes nothing")
            self._scopes.pop()
        elif label:
            scoped = f"{label}@{self._scopes[-1][0]}" if self._scopes else label
            self._body.labels[scoped] = len(self._body.instructions)
        elif note:
            self._note_location(note)
        elif text and text.startswith("."):
            self._declare(text, start)
        elif text:
            self._add(text.strip(), start)

    def _note_location(self, note: str) -> None:
        if not (found := _LOCATION.findall(note)):
            return
        outer: tuple[Place, ...] = ()
        if len(found) > 1:
            outer = self._inlined_at.get(found[1], ((int(found[1][0]), int(found[1][1])),))
        places = self._inlined_at[found[0]] = (
            (int(found[0][0]), int(found[0][1])),
            *outer[:MAX_CODE_NESTING],
        )
        # Line 0 is code that was merged from several.
        if places[0][1]:
            self._places = places

    def _declare(self, text: str, start: int) -> None:
        if found := _REGISTERS.fullmatch(text):
            types = split_opcode("reg" + re.sub(r"\s", "", found[1]))[2]
            for name in found[2].split(","):
                declared = self._declared(re.sub(r"<\s*\d+\s*>", "<>", name.strip()))
                self._body.register_bits[declared] = types[-1].bits if types else 64
        elif text.startswith(".param"):
            self._body.slots[self._declared(self._text.declaration(text, start).name)] = []
        elif space := SPACE.search(text.partition("=")[0]):
            variable = self._text.declaration(text.partition("=")[0], start)
            self._body.variables[self._declared(variable.name)] = space[1], variable
        elif not text.startswith(_IGNORED):
            raise bad_code(self._line, f"{quoted(text)} is no directive that a body can have")

    def _declared(self, name: str) -> str:
        if not self._scopes:
            return name
        self._scopes[-1][1].add(name)
        return f"{name}@{self._scopes[-1][0]}"

    def _scoped(self, found: re.Match[str]) -> str:
        name = found[0]
        for number, names in reversed(self._scopes):
            if name in names or f"{name.rstrip('0123456789')}<>" in names:
                return f"{name}@{number}"
        return name

    def _add(self, text: str, start: int) -> None:
        if (found := _INSTRUCTION.fullmatch(text)) is None:
            raise bad_code(self._line, f"expected an instruction, and found {quoted(text)}")
        guard, opcode, rest = found[1], found[2], found[3].strip()
        if self._scopes:
            guard, rest = guard and NAME.sub(self._scoped, guard), NAME.sub(self._scoped, rest)
        operands, at = [], 0
        while at < len(rest):
            # Two words with no comma between them are two statements, run together.
            if (operand := _OPERAND.match(rest, at)) is None or re.search(
                r"\w\s+[\w%@]", operand[1]
            ):
                raise bad_code(
                    self._line, f"{quoted(text)} has garbled operands, or lacks a semicolon"
                )
            operands.append(operand[1].strip())
            at = operand.end()
        instruction = Instruction(opcode, operands, guard, self._line, start, self._places)
        if instruction.name == "bra":
            self._branches.append((instruction, [number for number, _ in self._scopes]))
        self._body.instructions += self._without_slots(instruction)

    def _without_slots(self, instruction: Instruction) -> list[Instruction]:
        is_load = instruction.name == "ld"
        if "param" not in instruction.words or not (is_load or instruction.name == "st"):
            return [instruction]
        first, second = instruction.expect(2)
        slot, offset = address_in(second if is_load else first) or ("", 0)
        if slot not in self._body.slots:
            return [instruction]
        moves, of_type = [], instruction.type_at()
        for place, item in enumerate(items_in(first if is_load else second)):
            register = f"{slot}@{offset + place * of_type.bits // 8}@{of_type.bits}"
            self._body.slots[slot].append(register)
            self._body.register_bits[register] = of_type.bits
            name = f"{of_type.letter}{of_type.bits}"
            opcode, operands = (
                (f"cvt.{name}.{name}", [item, register])
                if is_load
                else (f"mov.{name}", [register, item])
            )
            where = instruction.ptx_line, instruction.position, instruction.places
            moves.append(Instruction(opcode, operands, instruction.guard, *where))
        return moves
