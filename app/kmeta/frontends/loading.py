"""The value that an integer load gives."""

from kmeta.core.limits import MAX_TABLE_VALUES
from kmeta.core.text import quoted
from kmeta.symbolic.access import Region, regions_of
from kmeta.symbolic.conditions import Condition, equal
from kmeta.symbolic.machine import limits
from kmeta.symbolic.selection import select
from kmeta.symbolic.tables import looked_up
from kmeta.symbolic.terms import Term, Unknown, Variable, by_age


def unknown_integer(bits: int, why: Unknown, loop_depth: int) -> Term:
    return Variable(*limits(bits, is_signed=True), why, loop_depth).term


def unknown_condition(why: Unknown, loop_depth: int) -> Condition:
    return equal(Variable(0, 1, why, loop_depth).term, 1)


def loaded(address: Term, bits: int, loop_depth: int) -> Term:
    """Right modulo 2**bits. A load from outside its array is a fault of its own."""
    choices = [
        (when, _element(region, offset, bits, loop_depth))
        for when, region, offset in regions_of(address)
    ]
    if not choices:
        return _element(None, address, bits, loop_depth)
    value = choices[-1][1]
    for when, choice in reversed(choices[:-1]):
        value = select(when, choice, value)
    return value


def _element(region: Region | None, offset: Term, bits: int, loop_depth: int) -> Term:
    if region is None:
        return unknown_integer(bits, Unknown("a value that is loaded"), loop_depth)
    contents, is_whole = region.contents, region.layout.element_size * 8 == bits
    source = f"the contents of {quoted(region.name)}"
    if contents is None or not is_whole:
        if region.is_overwritten:
            why = Unknown(f"{source}, which the launch itself may write")
        elif is_whole and region.layout.memory.space == "global":
            why = Unknown(source, f"give {quoted(region.name)} values or a value_range")
        else:
            why = Unknown(source)
        return unknown_integer(bits, why, loop_depth)
    if contents.least == contents.greatest:
        return Term(contents.least)
    if contents.values is None:
        remedy = f"give the values of {quoted(region.name)}"
        if region.layout.elements > MAX_TABLE_VALUES:
            remedy = (
                f"only the range of {quoted(region.name)} is known, as it has more than "
                f"{MAX_TABLE_VALUES} elements, so check a smaller launch to decide this"
            )
        why = Unknown(source, remedy, region.name)
        return Variable(contents.least, contents.greatest, why, loop_depth).term
    table = dict(sorted(zip(region.layout.row_major_offsets(), contents.values, strict=True)))
    return looked_up(offset, tuple(table), tuple(table.values()))


def untraced(address: Term) -> str:
    """The doubt about an access whose pointer is in no region."""
    unknowns = (variable.unknown for variable in by_age(address.variables))
    source = next((f": it depends on {one.source}" for one in unknowns if one is not None), "")
    return f"its pointer cannot be traced to one argument{source}"
