"""One array that is passed more than once, and has no address to show it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from kmeta.kinds.launch.parts import Part

AnyPart = TypeVar("AnyPart", bound=Part)

_MEMBERS = ("fields", "pointers")


def with_repeats_named(arguments: Sequence[AnyPart], given: Sequence[Any]) -> list[AnyPart]:
    """Gives each such array an allocation's name.

    `given` has what each argument was made from. One object in it is one array.
    """
    owners = [id(array) for argument in given for array in _arrays_in(argument)]
    counts = Counter(owners)
    if len(counts) == len(owners):
        return list(arguments)
    # By the first place, so that equal calls make equal launches.
    firsts = {owner: place for place, owner in reversed(list(enumerate(owners)))}
    names = (f"repeated {firsts[owner]}" if counts[owner] > 1 else None for owner in owners)
    return [_named(argument, names) for argument in arguments]


def _arrays_in(argument: Any) -> Iterator[Any]:
    """One object for the argument itself, and then those of its fields and its pointees."""
    if isinstance(argument, Part) or (isinstance(argument, dict) and "kind" not in argument):
        parts = dict(argument)
        yield argument if parts.get("doc") is None else parts["doc"]
        for member in (member for name in _MEMBERS for member in parts.get(name) or []):
            yield from () if member is None else _arrays_in(member)
    else:
        yield argument


def _named(part: AnyPart, names: Iterator[str | None]) -> AnyPart:
    changes, name, doc = dict[str, Any](), next(names), part.doc
    if name and doc is not None and "allocation" in type(doc).model_fields:
        memory = doc.lower().memory
        if memory.address is None and memory.allocation is None:
            changes["doc"] = doc.model_copy(update={"allocation": name})
    for field in _MEMBERS:
        if members := getattr(part, field, None):
            changes[field] = [member and _named(member, names) for member in members]
    return part.model_copy(update=changes)
