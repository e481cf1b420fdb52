"""From the shape of a recorded launch, and what else is known of it, to a `launch` document."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from kmeta.checking.recording.arrays import BYTES, array_doc, item_bytes, stated_values
from kmeta.checking.recording.opencl.shapes import Local, Shape, Target, Value
from kmeta.core.limits import MAX_ARGUMENTS
from kmeta.frontends.spirv.interface import Parameter
from kmeta.kinds.launch.model import Launch
from kmeta.trace.steps import Items

# Only the size of a texel bears on a proof.
_FORMATS = {
    1: ("r", "unsigned_int8"),
    2: ("r", "unsigned_int16"),
    4: ("r", "unsigned_int32"),
    8: ("rg", "unsigned_int32"),
    16: ("rgba", "unsigned_int32"),
}


class Facts(NamedTuple):
    """What a shape leaves out."""

    # The bytes of the arguments that are passed by value, by their place.
    values: Mapping[int, bytes]
    # By the number of each array.
    contents: Mapping[int, bytes]
    # Null pointers are then empty arrays, so that a finding can name them. Else they are 0.
    may_follow_null: bool = False


def launch_of(shape: Shape, facts: Facts) -> Launch:
    arguments = [
        _argument(shape, place, name, facts) for place, name in enumerate(argument_names(shape))
    ]
    return Launch.from_data({**shape.code.fields, **shape.range._asdict(), "arguments": arguments})


def argument_names(shape: Shape) -> list[str]:
    names = [parameter.name for parameter in shape.code.parameters]
    return [
        name if name and names.count(name) == 1 else f"arg{place}"
        for place, name in enumerate(names)
    ]


def named_targets(shape: Shape) -> dict[str, tuple[Target, Items]]:
    """By the name that findings have for each."""
    found = {}
    rows = zip(argument_names(shape), shape.code.parameters, shape.arguments, strict=True)
    for name, parameter, passed in rows:
        if isinstance(passed, Target):
            found[name] = passed, shape.code.items_of(parameter)
        for offset, _, part in passed.fields if isinstance(passed, Value) else ():
            if isinstance(part, Target):
                found[f"{name}+{offset}"] = part, BYTES
    return found


def _argument(shape: Shape, place: int, name: str, facts: Facts) -> dict[str, Any]:
    parameter, passed = shape.code.parameters[place], shape.arguments[place]
    if isinstance(passed, Local):
        doc = {"kind": "local_accessor", "element_size": 1, "range": [passed.size_bytes]}
        return {"name": name, "doc": doc}
    if isinstance(passed, Value):
        return {"name": name} | _value(name, parameter, passed, facts.values.get(place), facts)
    return {"name": name} | _part(passed, shape.code.items_of(parameter), facts)


def _value(
    name: str, parameter: Parameter, passed: Value, data: bytes | None, facts: Facts
) -> dict[str, Any]:
    """With no `data`, its floats and its padding may be anything."""
    if parameter.type.kind == "int":
        return {"value": passed.fields[0][2]}
    fields = [
        {"name": f"{name}+{offset}", "offset": offset, "size": size} | _part(part, BYTES, facts)
        for offset, size, part in passed.fields
        if data is None or isinstance(part, Target)
    ]
    fields.sort(key=lambda field: "doc" not in field)
    return {"bytes": data, "fields": fields[:MAX_ARGUMENTS]}


def _part(target: Target | int, items: Items, facts: Facts) -> dict[str, Any]:
    if isinstance(target, int):
        return {"value": target}
    if target.state == "null" and not facts.may_follow_null:
        return {"value": 0}
    if target.extents and target.state == "live":
        order, channel = _FORMATS.get(target.size_bytes, _FORMATS[1])
        image = {"range": target.extents, "channel_order": order, "channel_type": channel}
        return {"doc": {"kind": "image_accessor", "allocation": f"image {target.array}", **image}}
    size_bytes = item_bytes(items, target.size_bytes, target.start_bytes)
    is_float = items.is_float and size_bytes == items.size_bytes
    # Narrow integers are mostly unsigned. Either way, a load gets the same bits.
    dtype = f"{'float' if is_float else 'int' if size_bytes > 2 else 'uint'}{8 * size_bytes}"
    count = target.size_bytes // size_bytes
    doc = array_doc(target.allocation, target.state, count, dtype, target.start_bytes)
    contents = None if is_float else facts.contents.get(target.array)
    values = {} if contents is None else stated_values(contents, dtype, items)
    return {"doc": doc, "pointer_offset": target.offset_bytes, **values}
