"""A thread's registers, of which every branch keeps a version of its own at no cost.

All versions share one dictionary, which holds the version that was used last. Each of the others
is one change away from a neighbour. To use it, the changes on the way there are made in the
dictionary and noted the other way round. A walk mostly uses the version that it has just made, so
the way is short, and it names just the registers in which two branches can differ.
"""

from collections.abc import Mapping

from kmeta.symbolic.selection import Cell


class Registers:
    __slots__ = ("_cells", "_change")

    def __init__(self, cells: dict[str, Cell | None]) -> None:
        self._cells = cells
        # What this version has in one register, and the version that it otherwise equals.
        self._change: tuple[str, Cell | None, Registers] | None = None

    def get(self, name: str) -> Cell | None:
        if self._change is not None:
            self._become_current()
        return self._cells.get(name)

    def updated(self, cells: Mapping[str, Cell]) -> "Registers":
        version = self
        for name, cell in cells.items():
            newer = Registers(self._cells)
            version._change = name, version.get(name), newer
            self._cells[name], version = cell, newer
        return version

    def may_differ_from(self, other: "Registers") -> list[str]:
        other._become_current()
        return self._become_current()

    def _become_current(self) -> list[str]:
        way, version = [], self
        while version._change is not None:
            way.append((version, *version._change))
            version = version._change[2]
        for version, name, cell, neighbour in reversed(way):
            neighbour._change = name, self._cells.get(name), version
            self._cells[name], version._change = cell, None
        return [name for _, name, _, _ in way]
