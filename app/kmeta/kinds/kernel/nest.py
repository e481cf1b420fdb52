"""A kernel with its expressions parsed. Paths count from the kernel."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from kmeta.analysis.expressions.guards import Division, Guard
from kmeta.analysis.expressions.parser import parse_guard, parse_index
from kmeta.analysis.expressions.sums import Expression
from kmeta.analysis.nests.nest import LoopRange
from kmeta.core.errors import malformed
from kmeta.core.findings import Finding
from kmeta.core.integers import INT64_MAX, INT64_MIN
from kmeta.core.text import clipped, quoted
from kmeta.kinds.kernel.codes import finding
from kmeta.kinds.kernel.parts import Argument, Loop, WrittenReference


class Reference(NamedTuple):
    """One read or write, with the guard that it has on top of the kernel's."""

    argument_name: str
    argument_path: str
    written: WrittenReference
    indices: list[Expression]
    guards: list[Guard]
    divisions: list[Division]

    @property
    def path(self) -> str:
        return self.argument_path + self.written.path

    @property
    def text(self) -> str:
        indices = ", ".join(self.written.indices)
        return clipped(f"{clipped(self.argument_name, 40)}[{indices}]", 160)


class ParsedArgument(NamedTuple):
    argument: Argument
    path: str
    references: list[Reference]


class Nest:
    def __init__(
        self,
        constants: Mapping[str, int],
        loops: Sequence[Loop],
        where: Sequence[str],
        arguments: Sequence[Argument],
    ) -> None:
        self._constants = constants
        self._names = [loop.name for loop in loops]
        # Those in the loops' own figures, by path.
        self.loop_divisions: list[tuple[str, Division]] = []
        self.loops = [self._range(loop, number) for number, loop in enumerate(loops)]
        self.guards = [
            parse_guard(text, self._names, constants, f"/where/{number}")
            for number, text in enumerate(where)
        ]
        self.arguments = [
            self._argument(argument, f"/arguments/{position}")
            for position, argument in enumerate(arguments)
        ]

    def senseless_loops(self) -> Iterator[Finding]:
        for number, loop in enumerate(self.loops):
            if loop.extent < 0:
                name = quoted(loop.name)
                message = f"the loop {name} has the extent {loop.extent}; it is 0 or more"
                yield finding("negative_extent", f"/loops/{number}/extent", message)

    def _range(self, loop: Loop, number: int) -> LoopRange:
        low = self._figure(loop.min, number, "min")
        extent = self._figure(loop.extent, number, "extent")
        tile = None if loop.tile is None else self._figure(loop.tile, number, "tile", least=1)
        return LoopRange(loop.name, low, extent, tile)

    def _figure(self, figure: int | str, number: int, field: str, least: int = INT64_MIN) -> int:
        if isinstance(figure, int):
            return figure
        path = f"/loops/{number}/{field}"
        value, divisions = parse_index(figure, self._names, self._constants, path)
        if value.terms or any(one.dividend.terms for one in divisions):
            detail = f"{quoted(figure)} names a loop, and a nest is rectangular; use a guard"
            raise malformed(detail, path)
        if not least <= value.constant <= INT64_MAX:
            wish = f"a loop's {field} is from {least} to {INT64_MAX}"
            raise malformed(f"{quoted(figure)} comes to {value.constant}, and {wish}", path)
        self.loop_divisions += [(path, division) for division in divisions]
        return value.constant

    def _argument(self, argument: Argument, path: str) -> ParsedArgument:
        references = []
        for written in argument.written_references():
            indices, guards, divisions = [], [], []
            for axis, text in enumerate(written.indices):
                index_path = f"{path}{written.index_path}/{axis}"
                index, its_divisions = parse_index(text, self._names, self._constants, index_path)
                indices.append(index)
                divisions += its_divisions
            if written.where is not None:
                where_path = f"{path}{written.path}/where"
                guards.append(parse_guard(written.where, self._names, self._constants, where_path))
            references.append(Reference(argument.name, path, written, indices, guards, divisions))
        return ParsedArgument(argument, path, references)
