"""What a thread holds at one place in a function, and how its operands are read.

A register holds a term that is right modulo 2**bits, or a condition. Registers have no sign, so it
is the reader that wraps the term, and only where the path does not already rule that out.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from kmeta.analysis.accesses.search import Search
from kmeta.core.text import quoted
from kmeta.frontends.loading import unknown_condition, unknown_integer
from kmeta.frontends.ptx.division import Divisions
from kmeta.frontends.ptx.flow import Flow
from kmeta.frontends.ptx.instructions import Instruction, ValueType, integer_in
from kmeta.frontends.ptx.sites import Sites
from kmeta.frontends.ptx.symbols import Symbols
from kmeta.symbolic import machine
from kmeta.symbolic.access import Access, Site
from kmeta.symbolic.conditions import FALSE, TRUE, Condition
from kmeta.symbolic.rewriting import AsMeant
from kmeta.symbolic.terms import Term, Unknown

# A term or a condition.
Cell = Any


@dataclass
class Walk:
    """What the whole walk shares."""

    symbols: Symbols
    search: Search
    sites: Sites
    # Gives the function of that name, if it has a body.
    flow_of: Callable[[str], Flow | None]
    divisions: Divisions = field(default_factory=Divisions)
    as_meant: AsMeant = field(default_factory=AsMeant)
    # Counts the loops that have been entered. A variable made since one began may change in it.
    loop_depth: int = 0


@dataclass
class State:
    """`accesses` is None on a trial run through a loop's body."""

    walk: Walk
    flow: Flow
    accesses: list[Access] | None
    registers: dict[str, Cell]
    path: Condition = TRUE
    trips: tuple[Term, ...] = ()
    # The calls that led here, the outermost first.
    calls: tuple[Instruction, ...] = ()
    # Each branch halves it. Where the parts have all met again, so have the threads.
    share: Fraction = Fraction(1)

    def where(self, condition: Condition, live: set[str], parts: int = 1) -> "State":
        kept = {name: self.registers[name] for name in self.registers.keys() & live}
        return replace(self, registers=kept, path=self.path & condition, share=self.share / parts)

    def site(self, instruction: Instruction) -> Site:
        return self.walk.sites.of(instruction, self.calls)

    def why(self, instruction: Instruction, source: str = "") -> Unknown:
        source = source or f"the result of {quoted(instruction.opcode)}"
        return Unknown(f"{source} at line {self.site(instruction).line}")

    def unknown(self, bits: int, why: Unknown) -> Cell:
        if bits == 1:
            return unknown_condition(why, self.walk.loop_depth)
        return unknown_integer(bits, why, self.walk.loop_depth)

    def unknown_results(self, instruction: Instruction, source: str = "") -> dict[str, Cell]:
        results = [one for one in self.flow.results_of(instruction) if one in self.flow.needed]
        why = self.why(instruction, source) if results else Unknown("")
        return {one: self.unknown(self.flow.body.bits_of(one) or 64, why) for one in results}

    def doubt(self, instruction: Instruction, doubt: str, *, is_write: bool = True) -> None:
        if self.accesses is not None:
            self.accesses.append(Access(self.site(instruction), is_write, self.path, doubt=doubt))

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

    def wrapped(self, term: Term, of_type: ValueType, is_marked: bool = False) -> Term:
        low, high = machine.limits(of_type.bits, of_type.is_signed)
        if machine.fits(term, of_type.bits, of_type.is_signed) or self.is_within(term, low, high):
            return term
        return machine.wrapped(term, of_type.bits, of_type.is_signed, is_marked=is_marked)

    def is_within(self, term: Term, low: int, high: int) -> bool:
        return self.path is not TRUE and self.walk.search.facts(self.path).is_within(
            term, low, high
        )

    def _cell(self, instruction: Instruction, name: str, bits: int) -> Cell:
        if (cell := self.registers.get(name)) is not None:
            return cell
        if (cell := self.walk.symbols.value_of(name, self.flow.body)) is not None:
            return cell
        is_register = self.flow.body.bits_of(name) is not None
        source = "a register that was never set," if is_register else f"the value of {quoted(name)}"
        return self.unknown(bits, self.why(instruction, source))


Handler = Callable[[Instruction, State], dict[str, Cell]]
