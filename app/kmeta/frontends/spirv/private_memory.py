"""A thread's own variables, as registers.

Unoptimised code keeps every value in such a variable, and passes pointers to them. So once the code
is lowered, one pass finds where each pointer may lead, whatever the order of the instructions. Each
place that is loaded then becomes a register, a *cell*. A load or a store through a pointer that
leads to one place is a copy. Any other chooses among the cells when it is run.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from kmeta.core.budget import check_work
from kmeta.frontends.common.blocks import Block
from kmeta.frontends.common.loading import loaded, unknown_integer
from kmeta.frontends.spirv.operations import Operand, Operation, Thread
from kmeta.frontends.spirv.types import Type
from kmeta.symbolic import machine
from kmeta.symbolic.arithmetic import floor
from kmeta.symbolic.conditions import TRUE, below, equal, within
from kmeta.symbolic.selection import select
from kmeta.symbolic.tables import looked_up
from kmeta.symbolic.terms import Term
from kmeta.trace.regions import Region, pointees

# Of an array that is loaded at an index that varies. A store at such an index sets each of them.
_MOST_CELLS, _MOST_CELLS_IF_STORED = 256, 64


@dataclass(eq=False)
class PrivateVariable:
    name: str
    type: Type
    # Gives what some bytes of it hold at first, from the thread, their offset and their count.
    initial: Callable[[Thread, int, int], Term | None] | None = None
    # The register of each, by its offset and its size.
    cells: dict[tuple[int, int], str] = field(default_factory=dict)

    def region(self, thread: Thread) -> Region:
        return thread.binding.own_region(self, self.name, self.type.size_bytes, "local")


@dataclass(eq=False, kw_only=True)
class Declaration(Operation):
    """Its result is the variable's address."""

    variable: PrivateVariable


@dataclass(eq=False, kw_only=True)
class Move(Operation):
    """A load of its result, or a store of its second source, at some bytes from its first.

    `run` is how a load reaches other memory. A store with no value spoils what it covers.
    """

    at_bytes: int
    size_bytes: int | None
    is_store: bool


# By variable, the offset if that is fixed. None stands for anything that is no such variable.
_Targets = dict[PrivateVariable | None, int | None]
_ELSEWHERE: _Targets = {None: None}


class _Cell(NamedTuple):
    variable: PrivateVariable
    offset: int
    size_bytes: int
    register: str


class PrivateMemory:
    def __init__(self, bits: dict[str, int]) -> None:
        self._bits = bits
        # Of each register, and of what is stored in each variable at a fixed offset or anywhere.
        self._targets: dict[str, _Targets] = defaultdict(dict)
        self._stored: dict[PrivateVariable, dict[int | None, _Targets]] = defaultdict(dict)

    def turn_into_registers(self, blocks: Sequence[Block[Operation]]) -> None:
        operations = [operation for block in blocks for operation in block.instructions]
        while sum(map(self._spread, operations)):
            check_work()
        self._choose_cells([operation for operation in operations if isinstance(operation, Move)])
        for block in blocks:
            check_work()
            block.instructions = [new for old in block.instructions for new in self._lowered(old)]

    def _of(self, operand: Operand, shift_bytes: int | None = 0) -> _Targets:
        targets = self._targets[operand] if isinstance(operand, str) else _ELSEWHERE
        return {
            variable: None if offset is None or shift_bytes is None else offset + shift_bytes
            for variable, offset in targets.items()
        }

    def _spread(self, operation: Operation) -> int:
        """How much that is new is learnt."""
        found: list[_Targets] = []
        if isinstance(operation, Move):
            reached = self._of(operation.sources[0], operation.at_bytes)
            if operation.is_store:
                value = self._of(operation.sources[1]) if operation.sources[1:] else _ELSEWHERE
                places = ((key, offset) for key, offset in reached.items() if key is not None)
                return sum(
                    _merge(self._stored[key].setdefault(at, {}), value) for key, at in places
                )
            for variable, offset in reached.items():
                held: dict[int | None, _Targets]
                held = self._stored[variable] if variable else {None: _ELSEWHERE}
                keys = list(held) if offset is None else [offset, None]
                found += (held[key] for key in keys if key in held)
        elif isinstance(operation, Declaration):
            found = [{operation.variable: 0}]
            if operation.variable.initial is not None:
                _merge(self._stored[operation.variable].setdefault(None, {}), _ELSEWHERE)
        elif operation.is_offset:
            found = [self._of(operation.sources[0], operation.offset_bytes)]
        elif operation.result is not None:
            found = [_ELSEWHERE, *(self._of(source, None) for source in operation.sources)]
        if operation.result is None:
            return 0
        return sum(_merge(self._targets[operation.result], targets) for targets in found)

    def _reached(self, move: Move) -> Iterator[tuple[PrivateVariable, int | None]]:
        for variable, offset in self._of(move.sources[0], move.at_bytes).items():
            if variable is not None:
                yield variable, offset

    def _choose_cells(self, moves: Sequence[Move]) -> None:
        stores = (place for move in moves if move.is_store for place in self._reached(move))
        stored_anywhere = {variable for variable, offset in stores if offset is None}
        for move in moves:
            for variable, offset in () if move.is_store else self._reached(move):
                size_bytes, offsets = move.size_bytes or 1, [offset] if offset is not None else []
                most = _MOST_CELLS_IF_STORED if variable in stored_anywhere else _MOST_CELLS
                if offset is None and variable.type.size_bytes <= most * size_bytes:
                    offsets = list(range(0, variable.type.size_bytes - size_bytes + 1, size_bytes))
                for start in offsets:
                    if (start, size_bytes) not in variable.cells:
                        variable.cells[start, size_bytes] = name = str(len(self._bits))
                        self._bits[name] = 8 * size_bytes

    def _lowered(self, operation: Operation) -> Iterator[Operation]:
        if isinstance(operation, Declaration):
            for (offset, size_bytes), register in operation.variable.cells.items():
                first = partial(_first_value, operation.variable, offset, size_bytes)
                yield Operation(operation.site, first, (), register)
        if not isinstance(operation, Move):
            yield operation
            return
        reached = dict(self._reached(operation))
        is_one_place = len(self._targets[str(operation.sources[0])]) == len(reached) == 1
        is_one_place &= None not in reached.values()
        cells = [
            _Cell(variable, start, size_bytes, register)
            for variable, offset in reached.items()
            for (start, size_bytes), register in sorted(variable.cells.items())
            if offset is None or -size_bytes < start - offset < (operation.size_bytes or 1 << 64)
        ]
        if operation.is_store:
            for cell in cells:
                yield _store(operation, cell, reached[cell.variable] if is_one_place else None)
        else:
            yield _load(operation, cells, reached, is_one_place)


def _merge(known: _Targets, more: _Targets) -> bool:
    has_changed = False
    for variable, offset in more.items():
        merged = offset if known.get(variable, offset) == offset else None
        has_changed |= variable not in known or known[variable] != merged
        known[variable] = merged
    return has_changed


def _first_value(variable: PrivateVariable, offset: int, size_bytes: int, thread: Thread) -> Term:
    known = variable.initial(thread, offset, size_bytes) if variable.initial else None
    return (
        _unknown(thread, size_bytes, f"{variable.name!r}, which is not set,")
        if known is None
        else known
    )


def _unknown(thread: Thread, size_bytes: int, source: str) -> Term:
    return unknown_integer(8 * size_bytes, thread.why(None, source), thread.walk.loop_depth)


def _store(move: Move, cell: _Cell, offset: int | None) -> Operation:
    """`offset` is where it surely goes, if that is known."""
    pointer, *value = move.sources

    def piece(thread: Thread, start: int, *stored: Term) -> Term:
        """What the cell holds after a store from that offset, which overlaps it."""
        if stored and 0 <= cell.offset - start <= (move.size_bytes or 0) - cell.size_bytes:
            return (
                floor(stored[0], 256 ** (cell.offset - start)) if cell.offset > start else stored[0]
            )
        return _unknown(thread, cell.size_bytes, "what is stored in pieces")

    def anywhere(thread: Thread, address: Term, held: Term, *stored: Term) -> Term:
        size_bytes, region = move.size_bytes or 1 << 64, cell.variable.region(thread)
        for when, reached, start, _ in pointees(address + move.at_bytes):
            if reached is not region:
                continue
            is_aligned = size_bytes == cell.size_bytes and start.is_multiple_of(size_bytes)
            if not is_aligned or cell.offset % size_bytes:
                overlaps = within(
                    start, cell.offset - size_bytes + 1, cell.offset + cell.size_bytes - 1
                )
                held = select(when & overlaps, piece(thread, cell.offset), held)
            held = select(
                when & equal(start, cell.offset), piece(thread, cell.offset, *stored), held
            )
        return held

    if offset is None:
        return Operation(move.site, anywhere, (pointer, cell.register, *value), cell.register)
    run = lambda thread, *stored: piece(thread, offset, *stored)  # noqa: E731
    return Operation(move.site, run, tuple(value), cell.register)


def _load(
    move: Move,
    cells: Sequence[_Cell],
    reached: dict[PrivateVariable, int | None],
    is_one_place: bool,
) -> Operation:
    size_bytes = move.size_bytes or 1
    cells = [
        cell
        for cell in cells
        if cell.size_bytes == size_bytes and reached[cell.variable] in (None, cell.offset)
    ]
    if not reached:
        return move
    if is_one_place:
        return Operation(move.site, lambda _, held: held, (cells[0].register,), move.result)

    def run(thread: Thread, address: Term, *held: Term) -> Term:
        value = unknown = _unknown(thread, size_bytes, "a private array, read at this index,")
        for when, region, offset, _ in pointees(address + move.at_bytes):
            own = {
                cell.offset: term
                for cell, term in zip(cells, held, strict=True)
                if cell.variable.region(thread) is region
            }
            if region is not None and region.space != "local":
                there = loaded(region.pointer + offset, 8 * size_bytes, thread.walk.loop_depth)
            else:
                there = _among(offset, own, size_bytes, unknown) if own else unknown
            value = there if when is TRUE else select(when, there, value)
        return value

    registers = (cell.register for cell in cells)
    return Operation(move.site, run, (move.sources[0], *registers), move.result)


def _among(offset: Term, held: dict[int, Term], size_bytes: int, unknown: Term) -> Term:
    def halved(starts: Sequence[int]) -> Term:
        if len(starts) == 1:
            return held[starts[0]]
        lower, upper = starts[: len(starts) // 2], starts[len(starts) // 2 :]
        return select(below(offset, upper[0]), halved(lower), halved(upper))

    starts = [start for start in held if offset.low <= start <= offset.high]
    if not starts:
        return unknown
    if starts != list(range(starts[0], starts[-1] + 1, size_bytes)) or not (
        offset - starts[0]
    ).is_multiple_of(size_bytes):
        value = unknown
        for start in starts[:_MOST_CELLS_IF_STORED]:
            value = select(equal(offset, start), held[start], value)
        return value
    if len(starts) > 1 and not any(held[start].parts for start in starts):
        numbers = (machine.as_signed(held[start].constant, 8 * size_bytes) for start in starts)
        value = looked_up(offset, tuple(starts), tuple(numbers))
    else:
        value = halved(starts)
    return select(within(offset, starts[0], starts[-1]), value, unknown)
