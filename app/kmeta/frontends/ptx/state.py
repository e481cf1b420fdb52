"""How a thread reads the operands of PTX."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from kmeta.core.text import quoted
from kmeta.frontends.common.state import State, Walk
from kmeta.frontends.ptx.flow import PtxFlow
from kmeta.frontends.ptx.instructions import Instruction, ValueType, integer_in
from kmeta.frontends.ptx.sites import Sites
from kmeta.frontends.ptx.symbols import Symbols
from kmeta.symbolic import machine
from kmeta.symbolic.conditions import FALSE, TRUE, Condition
from kmeta.symbolic.selection import Cell
from kmeta.symbolic.terms import Term, Unknown
from kmeta.trace.regions import Region
from kmeta.trace.steps import Doubt, Site

_FLOAT_BITS = re.compile(r"0[fF][0-9a-fA-F]{8}|0[dD][0-9a-fA-F]{16}")

# The new value of each register that an instruction sets.
Results = dict[str, Cell]


@dataclass(kw_only=True)
class PtxWalk(Walk):
    symbols: Symbols
    sites: Sites
    # The 80 of sm_80.
    target_number: int
    # Gives the function of that name, if it has a body.
    flow_of: Callable[[str], PtxFlow | None]
    # Of the parts of a warp that have barriers of their own.
    tile_threads: int | None = None
    # What may part the lanes of a warp on their way to the shuffles so far.
    before_shuffles: dict[Condition, None] = field(default_factory=dict)
    # The same for those that only a trial run has met. They precede a loop's next trip.
    before_later_shuffles: dict[Instruction, list[Condition]] = field(default_factory=dict)


@dataclass
class Thread(State):
    walk: PtxWalk
    flow: PtxFlow
    # The calls that led here, the outermost first.
    calls: tuple[Instruction, ...] = ()

    def site(self, instruction: Instruction) -> Site:
        return self.walk.sites.of(instruction, self.calls)

    def why(self, instruction: Instruction, source: str = "") -> Unknown:
        source = source or f"the result of {quoted(instruction.opcode)}"
        return Unknown(f"{source} at line {self.site(instruction).line}")

    def unknown_results(self, instruction: Instruction, source: str = "") -> Results:
        results = [name for name in self.flow.results_of(instruction) if name in self.flow.needed]
        why = self.why(instruction, source) if results else Unknown("")
        return {name: self.unknown(self.flow.bits_of(name), why) for name in results}

    def doubt(
        self,
        instruction: Instruction,
        reason: str,
        when: Condition = TRUE,
        *,
        is_write: bool = True,
        region: Region | None = None,
    ) -> None:
        site, guard = self.site(instruction), self.path & when
        self.note(Doubt(site, guard, self.trips, reason=reason, is_write=is_write, region=region))

    def doubt_all(self, instruction: Instruction, reason: str) -> None:
        """For code that may do anything."""
        site = self.site(instruction)
        self.note(Doubt(site, self.path, self.trips, reason=reason, is_any_code=True))

    def condition(self, instruction: Instruction, operand: str) -> Condition:
        if operand.startswith("!"):
            return ~self.condition(instruction, operand[1:].strip())
        if (number := integer_in(operand)) is not None:
            return TRUE if number else FALSE
        cell = self._cell(instruction, operand, 1)
        if not isinstance(cell, Condition):
            raise instruction.refusal(f"takes {quoted(operand)} for a predicate")
        return cell

    def term(self, instruction: Instruction, operand: str, bits: int) -> Term:
        if (number := integer_in(operand)) is not None:
            return Term(machine.as_signed(number, bits))
        if _FLOAT_BITS.fullmatch(operand) and len(operand) == 2 + bits // 4:
            return Term(machine.as_signed(int(operand[2:], 16), bits))
        cell = self._cell(instruction, operand, bits)
        if not isinstance(cell, Term):
            raise instruction.refusal(f"takes the predicate {quoted(operand)} for a number")
        return cell

    def read(
        self, instruction: Instruction, operand: str, of_type: ValueType, *, widens: bool = False
    ) -> Term:
        """As a number of that type. A register that wraps as it is widened may be a mistake."""
        is_marked = widens and of_type.bits == 32 and integer_in(operand) is None
        return self.wrapped(self.term(instruction, operand, of_type.bits), of_type, is_marked)

    def terms(self, instruction: Instruction, count: int) -> list[Term]:
        """All that follow the result, of which there must be that many."""
        operands = instruction.expect(count + 1)[1:]
        return [self.term(instruction, name, instruction.type_at().bits) for name in operands]

    def numbers(self, instruction: Instruction, count: int) -> list[Term]:
        """The same, read as the instruction's type."""
        terms = self.terms(instruction, count)
        return [self.wrapped(term, instruction.type_at()) for term in terms]

    def wrapped(self, term: Term, of_type: ValueType, is_marked: bool = False) -> Term:
        return self.as_integer(term, of_type.bits, of_type.is_signed, is_marked)

    def _cell(self, instruction: Instruction, name: str, bits: int) -> Cell:
        if (cell := self.registers.get(name)) is not None:
            return cell
        if (cell := self.walk.symbols.value_of(name, self.flow.body)) is not None:
            return cell
        is_register = self.flow.body.bits_of(name) is not None
        source = "a register that was never set," if is_register else f"the value of {quoted(name)}"
        return self.unknown(bits, self.why(instruction, source))


Handler = Callable[[Instruction, Thread], Results]
