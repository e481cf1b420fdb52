"""One array that is passed more than once, and has no address to show it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.parts import Passable


def with_repeats_named(launch: Launch, given: Sequence[Any]) -> Launch:
    """Gives each such array an allocation's name. `given` has the user's own arguments."""
    owners = [id(array) for argument in given for array in _arrays_in(argument)]
    counts = Counter(owners)
    if len(counts) == len(owners):
        return launch
    # By the first place, so that equal calls make equal launches.
    names = (f"repeated {owners.index(owner)}" if counts[owner] > 1 else None for owner in owners)
    arguments = [_named(argument, names) for argument in launch.arguments or []]
    return launch.model_copy(update={"arguments": arguments})


def _arrays_in(argument: Any) -> Iterator[Any]:
    """One object for the argument itself, and then one for each of its fields."""
    if isinstance(argument, Passable) or (isinstance(argument, dict) and "kind" not in argument):
        parts = dict(argument)
        yield argument if parts.get("doc") is None else parts["doc"]
        for member in parts.get("fields") or []:
            yield from _arrays_in(member)
    else:
        yield argument


def _named(part: Passable, names: Iterator[str | None]) -> dict[str, Any]:
    fields, name, doc = dict(part), next(names), part.doc
    if name and doc is not None and "allocation" in type(doc).model_fields:
        memory = doc.lower().memory
        if memory.address is None and memory.allocation is None:
            fields["doc"] = doc.model_copy(update={"allocation": name})
    if fields.get("fields"):
        fields["fields"] = [_named(member, names) for member in fields["fields"]]
    return fields
