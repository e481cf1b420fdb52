"""Values that are loaded, and values that are not known."""

from kmeta.symbolic.applied import Applied
from kmeta.symbolic.conditions import Condition, any_of, equal
from kmeta.symbolic.machine import limits
from kmeta.symbolic.selection import Cell, select
from kmeta.symbolic.terms import Term, Unknown, Variable, nodes_under
from kmeta.trace.regions import Pointee, pointees

_LOADED = Unknown("a value that is loaded")


def unknown_integer(bits: int, why: Unknown, loop_depth: int) -> Term:
    return Variable(*limits(bits, is_signed=True), why, loop_depth).term


def unknown_condition(why: Unknown, loop_depth: int) -> Condition:
    return equal(Variable(0, 1, why, loop_depth).term, 1)


def unknown_cell(bits: int, why: Unknown, loop_depth: int) -> Cell:
    if bits == 1:
        return unknown_condition(why, loop_depth)
    return unknown_integer(bits, why, loop_depth)


def loaded(address: Term, bits: int, loop_depth: int) -> Term:
    """Right modulo 2**bits."""

    def value_at(pointee: Pointee) -> Term:
        if pointee.region is None:
            return unknown_integer(bits, _LOADED, loop_depth)
        return pointee.region.contents.loaded(pointee.offset, bits, loop_depth)

    def value_among(choices: list[Pointee]) -> Term:
        """By halves, since a table of addresses gives hundreds."""
        if len(choices) == 1:
            return value_at(choices[0])
        first, second = choices[: len(choices) // 2], choices[len(choices) // 2 :]
        is_first = any_of(pointee.when for pointee in first)
        return select(is_first, value_among(first), value_among(second))

    choices = list(pointees(address))
    return value_among(choices) if choices else unknown_integer(bits, _LOADED, loop_depth)


def unknowns_in(*subjects: Cell) -> list[Unknown]:
    """The oldest first."""
    found = (
        node.function.why if isinstance(node, Applied) else getattr(node, "unknown", None)
        for node in nodes_under(*subjects)
    )
    return [why for why in found if why is not None]


def with_remedy(why: Unknown, *sources: Cell) -> Unknown:
    """For a value that is computed from these, with what would make them known."""
    remedies = (source.remedy for source in unknowns_in(*sources))
    return why._replace(remedy=next(filter(None, remedies), ""))


def untraced(address: Term) -> str:
    """The doubt about an access whose pointer is in no region."""
    source = next((f": it depends on {why.source}" for why in reversed(unknowns_in(address))), "")
    return f"its pointer cannot be traced to one argument{source}"
