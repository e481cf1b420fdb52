"""What a thread holds at one place in a function that is made of blocks.

A register holds a term that is right modulo 2**bits, or a condition. Registers have no sign, so it
is the reader that wraps the term, and only where the path does not already rule that out.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, TypeVar

from kmeta.frontends.common.clock import moment_in
from kmeta.frontends.common.division import Divisions
from kmeta.frontends.common.flow import Flow
from kmeta.frontends.common.hashing import Hashing
from kmeta.frontends.common.loading import unknown_cell
from kmeta.frontends.common.registers import Registers
from kmeta.prover.prover import Prover
from kmeta.symbolic import machine
from kmeta.symbolic.conditions import TRUE, Condition
from kmeta.symbolic.selection import Cell
from kmeta.symbolic.terms import Term, Unknown
from kmeta.trace.steps import Step


@dataclass(kw_only=True)
class Walk:
    """What the whole walk shares."""

    prover: Prover
    divisions: Divisions = field(default_factory=Divisions)
    hashing: Hashing = field(default_factory=Hashing)
    # Counts the loops that have been entered. A variable made since one began may change in it.
    loop_depth: int = 0


@dataclass
class State(ABC):
    """`steps` is None on a trial run through a loop's body."""

    walk: Walk
    flow: Flow[Any]
    steps: list[Step] | None
    registers: Registers
    path: Condition = TRUE
    trips: tuple[Term, ...] = ()
    # Each branch halves it. Where the parts have all met again, so have the threads.
    share: Fraction = Fraction(1)

    @abstractmethod
    def why(self, instruction: Any, source: str = "") -> Unknown:
        """For a value that is not known, with the instruction's place."""

    def unknown(self, bits: int, why: Unknown) -> Cell:
        return unknown_cell(bits, why, self.walk.loop_depth)

    def note(self, step: Step) -> None:
        if self.steps is not None:
            self.steps.append(replace(step, moment=moment_in(self.registers)))

    def as_integer(self, term: Term, bits: int, is_signed: bool, is_marked: bool = False) -> Term:
        if machine.fits(term, bits, is_signed):
            return term
        if self.is_within(term, *machine.limits(bits, is_signed)):
            return term
        return machine.wrapped(term, bits, is_signed, is_marked=is_marked)

    def is_within(self, term: Term, low: int, high: int) -> bool:
        path, prover = self.path, self.walk.prover
        return path is not TRUE and prover.facts(path).is_within(term, low, high)


AnyState = TypeVar("AnyState", bound=State)
