"""Who owns a live array's memory: a block with an address, or else an object with a name."""

import os
import weakref
from contextlib import suppress
from typing import NamedTuple

_names_by_id: dict[int, str] = {}


class Block(NamedTuple):
    address: int
    size_bytes: int


def allocation_name(owner: object) -> str:
    """The same while the object lives, and never that of another, as a reused id would be."""
    if (name := _names_by_id.get(id(owner))) is None:
        name = f"{type(owner).__name__} {os.urandom(6).hex()}"
        # One that cannot be watched, such as a NumPy scalar, gets a new name each time.
        with suppress(TypeError):
            weakref.finalize(owner, _names_by_id.pop, id(owner), None)
            _names_by_id[id(owner)] = name
    return name
