"""Which arrays the tables of addresses point to. Many elements may point into one array."""

from collections.abc import Sequence
from typing import NamedTuple

from kmeta.core.errors import malformed
from kmeta.core.text import quoted
from kmeta.kinds.launch.parts import Part, Passable, Pointee

# With its name and its path.
NamedPart = tuple[str, str, Part]

_FACTS = ("values", "value_range", "fully_written")


class Pointees(NamedTuple):
    # The arrays that only tables reach, each as it first appears.
    parts: list[NamedPart]
    # By a table's path: for each element, the path of its array, or None for a null pointer.
    paths: dict[str, list[str | None]]


def pointees_of(passed: Sequence[NamedPart]) -> Pointees:
    found = Pointees([], {})
    tables = [
        (name, path, part.pointers)
        for name, path, part in passed
        if isinstance(part, Passable) and part.pointers is not None
    ]
    by_key = {key: named for named in passed for key in _keys(named)} if tables else {}
    for table_name, table_path, entries in tables:
        paths = found.paths[table_path] = []
        for place, entry in enumerate(entries):
            if entry is None:
                paths.append(None)
                continue
            own = entry.name or f"{table_name}[{place}]", f"{table_path}/pointers/{place}", entry
            if (earlier := _earlier(own[0], own[1], entry, by_key)) is None:
                found.parts.append(own)
                for key in _keys(own):
                    by_key.setdefault(key, own)
            paths.append((earlier or own)[1])
    return found


def _keys(named: NamedPart) -> list[tuple[str, str]]:
    """Its name and, if its doc says which memory it is in, that doc."""
    name, _, part = named
    keys = [("name", name)]
    if part.doc is not None:
        memory = part.doc.lower().memory
        if memory.address is not None or memory.allocation is not None:
            keys.append(("doc", part.doc.to_json()))
    return keys


def _earlier(
    name: str, path: str, entry: Pointee, by_key: dict[tuple[str, str], NamedPart]
) -> NamedPart | None:
    name_key, *doc_keys = _keys((name, path, entry))
    if (namesake := by_key.get(name_key)) is not None:
        if not _repeats(entry, namesake[2]):
            raise malformed(f"the name {quoted(name)} is used for two different arrays", path)
        return namesake
    alike = by_key.get(doc_keys[0]) if doc_keys and entry.name is None else None
    return alike if alike is not None and _repeats(entry, alike[2]) else None


def _repeats(entry: Pointee, earlier: Part) -> bool:
    """Whether it is the same view, and says nothing new of it."""
    stated = (name for name in _FACTS if getattr(entry, name))
    return entry.doc == earlier.doc and all(
        getattr(entry, name) == getattr(earlier, name) for name in stated
    )
