"""The small operations that SPIR-V is lowered to, and how a thread runs them.

Each has at most one result, which is a scalar. So whatever bears on no step is left out, down to
one component of a vector.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from kmeta.core.budget import check_work
from kmeta.frontends.common.blocks import Block
from kmeta.frontends.common.clock import moment_in
from kmeta.frontends.common.flow import Flow
from kmeta.frontends.common.state import State, Walk
from kmeta.frontends.common.walking import Walker
from kmeta.frontends.spirv.binding import Binding
from kmeta.symbolic.conditions import FALSE, TRUE, Condition
from kmeta.symbolic.selection import Cell
from kmeta.symbolic.terms import TooDeepError, Unknown
from kmeta.trace.regions import Region
from kmeta.trace.steps import Doubt, Site, Step

# A register, or a constant.
Operand = str | Cell
Role = Literal["value", "step", "barrier"]


@dataclass(eq=False)
class Operation:
    site: Site
    # It is given the thread, and the cell of each source.
    run: Callable[..., Any]
    sources: tuple[Operand, ...] = ()
    result: str | None = None
    role: Role = "value"
    # Whether the result is the first source and some bytes, and how many if that is fixed.
    is_offset: bool = False
    offset_bytes: int | None = None


class SpirvFlow(Flow[Operation]):
    def __init__(
        self,
        first: Block[Operation],
        end: Block[Operation],
        bits: dict[str, int],
        is_thorough: bool,
    ) -> None:
        self._bits_by_register = bits
        super().__init__(first, end, (), is_thorough)

    def bits_of(self, register: str) -> int:
        return self._bits_by_register.get(register, 64)

    def results_of(self, instruction: Operation) -> Sequence[str]:
        return () if instruction.result is None else (instruction.result,)

    def sources_of(self, instruction: Operation) -> Sequence[str]:
        return [source for source in instruction.sources if isinstance(source, str)]

    def is_conditional(self, instruction: Operation) -> bool:
        return False

    def is_step(self, instruction: Operation) -> bool:
        return instruction.role != "value"

    def may_not_return(self, instruction: Operation) -> bool:
        return False

    def may_take_time(self, instruction: Operation) -> bool:
        return instruction.role == "barrier"


@dataclass(kw_only=True)
class SpirvWalk(Walk):
    # None while constants are worked out.
    binding: Binding | None


@dataclass
class Thread(State):
    walk: SpirvWalk
    # Of the operation that it is running.
    site: Site = Site(0)  # noqa: RUF009

    @property
    def binding(self) -> Binding:
        assert self.walk.binding is not None
        return self.walk.binding

    @property
    def place(self) -> tuple[Site, Condition, tuple[Any, ...]]:
        """What every step starts with."""
        return self.site, self.path, self.trips

    def why(self, instruction: Operation | None = None, source: str = "") -> Unknown:
        line = (self.site if instruction is None else instruction.site).line
        return Unknown(
            (source or "a result that is not followed") + f" at line {line}" * bool(line)
        )

    def doubt(
        self,
        reason: str,
        when: Condition = TRUE,
        *,
        is_write: bool = True,
        region: Region | None = None,
        is_any_code: bool = False,
    ) -> None:
        fields: dict[str, Any] = {
            "is_write": is_write,
            "region": region,
            "is_any_code": is_any_code,
        }
        self.note(Doubt(self.site, self.path & when, self.trips, reason=reason, **fields))

    def note(self, step: Step) -> None:
        """An access counts only the barriers that order its sort of memory."""
        if self.steps is None:
            return
        now, region = moment_in(self.registers), getattr(step, "region", None)
        if region is not None and not isinstance(step, Doubt):
            unfenced = now.unfenced_shared if region.space == "shared" else now.unfenced_global
            now = now._replace(phase=now.phase - unfenced)
        self.steps.append(replace(step, moment=now))

    def cells_of(self, operation: Operation) -> list[Cell]:
        return [self._cell(item) if isinstance(item, str) else item for item in operation.sources]

    def _cell(self, register: str) -> Cell:
        if (cell := self.registers.get(register)) is not None:
            return cell
        return self.unknown(
            self.flow.bits_of(register), self.why(None, "a value that was never set")
        )


def _run_block(block: Block[Operation], thread: Thread) -> Condition:
    for operation in block.instructions:
        check_work()
        _run(operation, thread)
    if block.jump is None or block.taken is None:
        return FALSE
    thread.site = block.jump.site
    taken: Condition = block.jump.run(thread, *thread.cells_of(block.jump))
    return taken


def _run(operation: Operation, thread: Thread) -> None:
    thread.site, cell = operation.site, None
    try:
        cell = operation.run(thread, *thread.cells_of(operation))
    except TooDeepError:
        if operation.role != "value":
            thread.doubt("its arithmetic is nested too deeply", is_any_code=True)
    if operation.result is not None:
        if cell is None:
            cell = thread.unknown(thread.flow.bits_of(operation.result), thread.why())
        thread.registers = thread.registers.updated({operation.result: cell})


run_function = Walker(_run_block).run_function
