"""From the names in a shader's source to the bindings, offsets and push constants of a launch.

A buffer or an image gains its set and binding. The members of each uniform block, and of the push
constants, are gathered into one argument's fields. To learn whether a member that was left out
matters, the launch is traced with empty blocks, so that each read of one is an access.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from kmeta.core.errors import KmetaError, malformed
from kmeta.core.text import clipped, listed, quoted, suggestion
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.tracing import trace_of
from kmeta.symbolic.conditions import FALSE
from kmeta.trace.steps import Access

if TYPE_CHECKING:
    from kmeta.frontends.spirv.interface import Resource
    from kmeta.frontends.spirv.kernel import SpirvCode

# The fields of an argument, not yet validated. The value of a whole vector may be a list.
Given = dict[str, Any]
# Its set and its binding. Push constants have none.
_Slot = tuple[int, int] | None

_NUMBERED = re.compile(r"(\d{1,9})\.(\d{1,9})")
_ITEM = re.compile(r"(.+)\[(\d{1,9})\]")
_LIST_CHARS = 300


class _Member(NamedTuple):
    slot: _Slot
    name: str
    offset: int
    size_bytes: int
    is_float: bool

    @property
    def label(self) -> str:
        """In a stripped module its name is only its place in the block."""
        return f"{_number_of(self.slot)}.{self.name}" if self.name[0].isdigit() else self.name


def spirv_of(launch: Launch) -> "SpirvCode":
    return cast("SpirvCode", launch.parsed_code())


def placed_arguments(launch: Launch, arguments: Sequence[Given]) -> list[Given]:
    """`launch` has the binary. A kernel's arguments need no placing."""
    if (code := spirv_of(launch)).is_kernel:
        return list(arguments)
    names = _Names(code)
    whole, members = list[Given](), dict[_Member, Given]()
    for given in arguments:
        if given.get("binding") is not None or (given.get("name") is None and _is_struct(given)):
            whole.append(given)
        elif resource := names.resource_for(given):
            whole.append(resource)
        else:
            for member, part in names.members_for(given):
                if members.setdefault(member, part) is not part:
                    raise _refusal(f"the member {quoted(member.name)} is given twice")
    taken = {_slot_of(given) for given in whole}
    for member in members:
        if member.slot in taken:
            block = quoted(names.blocks[member.slot])
            raise _refusal(f"give either {block} or its member {quoted(member.name)}, not both")
    placed = names.in_order_of_items(whole)
    blocks = {slot: names.block(slot, members) for slot in names.blocks if slot not in taken}
    missing = [item for item in names.members if item.slot in blocks and item not in members]
    if missing:
        _check_none_is_read(launch, placed, blocks, missing)
    return placed + [block for block in blocks.values() if block["fields"]]


def named_resources(code: "SpirvCode") -> Iterator[tuple[str, "Resource"]]:
    """Those that are given whole, each by a name that can be typed and fits no other."""
    taken = Counter(name for resource in code.resources for name in set(resource.names))
    blocks, seen = _Names(code).blocks, set[_Slot]()
    for resource in code.resources:
        if resource.kind != "sampler" and resource.binding not in seen | blocks.keys():
            seen.add(resource.binding)
            fitting = (name for name in resource.names if taken[name] == 1 and _can_be_typed(name))
            yield next(fitting, _number_of(resource.binding)), resource


def named_members(code: "SpirvCode") -> Iterator[tuple[str, _Member]]:
    members = dict.fromkeys(_Names(code).members)
    taken = Counter(member.name for member in members)
    for member in members:
        is_plain = taken[member.name] == 1 and _can_be_typed(member.name)
        yield member.name if is_plain else f"{_number_of(member.slot)}.{member.name}", member


def _can_be_typed(name: str) -> bool:
    return re.fullmatch(r"[A-Za-z_][\w.\[\]]*", name) is not None


class _Names:
    def __init__(self, code: "SpirvCode") -> None:
        self._resources = code.resources
        self.blocks: dict[_Slot, str] = {}
        self.members: list[_Member] = []
        # Each member by its own name, and after each name of its block.
        self._spellings: dict[str, list[_Member]] = {}
        for resource in code.resources:
            if resource.kind in ("uniform_buffer", "push_constants") and not resource.is_array:
                self.blocks.setdefault(resource.binding, resource.name)
                for name, leaf in code.members_of(resource).items():
                    is_float = leaf.kind == "float"
                    member = _Member(resource.binding, name, leaf.offset, leaf.size_bytes, is_float)
                    self.members.append(member)
                    for spelling in {name, *(f"{own}.{name}" for own in _names_of(resource))}:
                        self._spellings.setdefault(spelling, []).append(member)

    def resource_for(self, given: Given) -> Given | None:
        """With its binding, if it is a whole buffer, block or image."""
        if (name := given.get("name")) is None:
            raise _refusal(f"a shader's arguments go by name, as in x=…; it has {self._known()}")
        item = _ITEM.fullmatch(name)
        slots = {
            resource.binding
            for resource in self._resources
            if name in _names_of(resource)
            or (resource.is_array and item and item[1] in _names_of(resource))
        }
        if given.get("value") is not None:
            if slots and not any(self._spelt_from(name)):
                raise _refusal(f"{quoted(name)} is a buffer, a block or an image, and no number")
            return None
        if len(slots) > 1:
            raise _refusal(f"{quoted(name)} fits several variables; give SET.BINDING, such as 0.1")
        if not slots:
            if _NUMBERED.fullmatch(name):
                raise _refusal(f"the shader has no binding {name}; it has {self._known()}")
            return None
        return given | _binding_fields(slots.pop())

    def members_for(self, given: Given) -> Iterator[tuple[_Member, Given]]:
        name, value = given["name"], given.get("value")
        spellings = list(self._spelt_from(name))
        if not spellings:
            hint = suggestion(name, self._plain_names())
            raise _refusal(f"the shader has no variable, block or member {quoted(name)}; {hint}")
        if isinstance(value, list) and len(value) == len(spellings):
            parts = [
                {"name": spelling, "value": item}
                for spelling, item in zip(spellings, value, strict=True)
            ]
        elif spellings == [name] and not isinstance(value, list):
            parts = [given]
        else:
            each = clipped(listed(spellings), _LIST_CHARS)
            raise _refusal(f"{quoted(name)} takes one number for each of {each}")
        for part in parts:
            member, *others = dict.fromkeys(self._spellings[part["name"]])
            if others:
                choices = listed(f"{self.blocks[own.slot]}.{own.name}" for own in (member, *others))
                raise _refusal(f"{quoted(part['name'])} fits several members: {choices}")
            if _is_float(number := part.get("value")) and not member.is_float:
                raise _refusal(f"{quoted(part['name'])} takes a whole number, and not {number}")
            yield member, part

    def _spelt_from(self, name: str) -> Iterator[str]:
        """The member of that name, or else the scalars inside it."""
        if name in self._spellings:
            return iter([name])
        return (own for own in self._spellings if own.startswith((f"{name}.", f"{name}[")))

    def block(self, slot: _Slot, members: dict[_Member, Given]) -> Given:
        fields = [
            part | {"offset": member.offset, "size": member.size_bytes}
            for member, part in members.items()
            if member.slot == slot
        ]
        return {"name": self.blocks[slot], "fields": fields} | _binding_fields(slot)

    def in_order_of_items(self, whole: Sequence[Given]) -> list[Given]:
        """A launch numbers the descriptors of an array by their order."""
        arrays = {resource.binding for resource in self._resources if resource.is_array}

        def index_of(given: Given) -> int | None:
            item = _ITEM.fullmatch(given.get("name") or "")
            return int(item[2]) if item and _slot_of(given) in arrays else None

        in_order = sorted(whole, key=lambda given: index_of(given) or 0)
        for place, given in enumerate(in_order):
            earlier = sum(_slot_of(other) == _slot_of(given) for other in in_order[:place])
            if index_of(given) not in (None, earlier):
                raise _refusal(f"give each item before {quoted(given['name'])} once, from [0] on")
        return in_order

    def _plain_names(self) -> list[str]:
        wholes = [resource.name for resource in self._resources if resource.binding is not None]
        return wholes + [member.label for member in self.members]

    def _known(self) -> str:
        return clipped(listed(self._plain_names()), _LIST_CHARS)


def _check_none_is_read(
    launch: Launch, placed: list[Given], blocks: dict[_Slot, Given], missing: Sequence[_Member]
) -> None:
    """A read at an index that varies is left to the verdict, for which the member is unknown."""
    empty: list[Given] = [block | {"fields": []} for block in blocks.values()]
    trace = trace_of(launch.model_copy(update={"arguments": [*placed, *empty]}))
    slots = {f"/arguments/{place}": slot for place, slot in enumerate(blocks, len(placed))}
    reads = {
        (slots[step.region.path], step.offset.constant, step.size_bytes.constant)
        for step in ([] if trace is None else trace.steps_of(Access))
        if step.region.path in slots and not step.offset.parts and step.guard is not FALSE
    }
    needed = [
        member.label
        for member in missing
        if any(
            slot == member.slot and start <= member.offset < start + size_bytes
            for slot, start, size_bytes in reads
        )
    ]
    if needed:
        each = clipped(listed(map(quoted, needed)), _LIST_CHARS)
        raise _refusal(f"the shader reads {each}, and no argument gives that; add {needed[0]}=…")


def _names_of(resource: "Resource") -> tuple[str, ...]:
    return *resource.names, _number_of(resource.binding)


def _number_of(slot: _Slot) -> str:
    """A name that even a stripped module has."""
    return "push" if slot is None else "{}.{}".format(*slot)


def _slot_of(given: Given) -> _Slot:
    return None if given.get("binding") is None else (given.get("set") or 0, given["binding"])


def _binding_fields(slot: _Slot) -> Given:
    return {} if slot is None else {"set": slot[0], "binding": slot[1]}


def _is_float(value: object) -> bool:
    """Text is "inf" or "nan"."""
    return isinstance(value, Real | str) and not isinstance(value, Integral)


def _is_struct(given: Given) -> bool:
    return given.get("fields") is not None or given.get("bytes") is not None


def _refusal(detail: str) -> KmetaError:
    return malformed(detail, "/arguments")
