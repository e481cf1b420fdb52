"""What an entry point takes: a kernel's parameters, or a shader's resources."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from kmeta.frontends.spirv import words as op
from kmeta.frontends.spirv.types import Leaf, Storage, Type, Types
from kmeta.frontends.spirv.words import Instructions

_BUFFER_BLOCK, _BINDING, _SET, _PARAMETER_ATTRIBUTE, _BY_VALUE = 3, 33, 34, 38, 2
# Of a block, for people to name.
_MOST_MEMBERS = 1_024

ParameterKind = Literal["value", "pointer", "shared_pointer", "image", "sampler"]
ResourceKind = Literal["storage_buffer", "uniform_buffer", "push_constants", "image", "sampler"]


class Parameter(NamedTuple):
    name: str | None
    kind: ParameterKind
    # As declared, and of the value that is passed: a struct goes by a pointer to its copy.
    declared: Type
    type: Type


class Resource(NamedTuple):
    """A variable that a shader's launch binds. Push constants have no binding."""

    id: int
    kind: ResourceKind
    binding: tuple[int, int] | None
    # Of one descriptor, and whether it is an array of them.
    type: Type
    is_array: bool
    # Of the variable, then of its only member, then of its block.
    names: tuple[str, ...]

    @property
    def name(self) -> str:
        if self.binding is None:
            return next(iter(self.names), "the push constants")
        return next(iter(self.names), "{}.{}".format(*self.binding))


def parameters_of(module: Instructions, types: Types, function: int) -> Iterator[Parameter]:
    own = [parameter for _, parameter in module.parameters[function]]
    # An entry that only passes its parameters on is a wrapper, and the real names are the callee's.
    wrapped = (call[0] for call in module.calls[function] if list(call[1:]) == own)
    named = module.parameters[next(wrapped, function)]
    for (type_id, parameter), (_, inner) in zip(module.parameters[function], named, strict=True):
        name, declared = module.names.get(inner) or module.names.get(parameter), types[type_id]
        stated = (
            module.decorations[key].get(_PARAMETER_ATTRIBUTE, ()) for key in (parameter, inner)
        )
        if declared.kind == "image" or declared.kind == "sampler":
            yield Parameter(name, declared.kind, declared, declared)
        elif declared.kind != "pointer":
            yield Parameter(name, "value", declared, declared)
        elif any(_BY_VALUE in words for words in stated) or declared.words[0] == Storage.FUNCTION:
            yield Parameter(name, "value", declared, types.pointee_of(declared))
        else:
            is_local = declared.words[0] == Storage.WORKGROUP
            yield Parameter(name, "shared_pointer" if is_local else "pointer", declared, declared)


def resources_of(module: Instructions, types: Types) -> Iterator[Resource]:
    for variable, (opcode, words) in module.values.items():
        stated = module.decorations[variable]
        if opcode != op.VARIABLE or (_BINDING not in stated and words[1] != Storage.PUSH_CONSTANT):
            continue
        whole = types.pointee_of(types[words[0]])
        of_type = whole.item or whole
        kind: ResourceKind = "sampler"
        if words[1] == Storage.PUSH_CONSTANT:
            kind = "push_constants"
        elif of_type.kind == "struct":
            is_storage = (
                words[1] != Storage.UNIFORM or _BUFFER_BLOCK in module.decorations[of_type.id]
            )
            kind = "storage_buffer" if is_storage else "uniform_buffer"
        elif of_type.kind in ("image", "sampled_image"):
            kind = "image"
        binding = (stated.get(_SET, (0,))[0], stated[_BINDING][0]) if _BINDING in stated else None
        last = len(of_type.members) - 1
        is_one_array = kind == "storage_buffer" and (
            last == 0 or of_type.size_bytes == of_type.members[last][0]
        )
        member = module.member_names.get((of_type.id, last)) if is_one_array else None
        names = module.names.get(variable), member, module.names.get(of_type.id)
        yield Resource(
            variable, kind, binding, of_type, whole is not of_type, tuple(filter(None, names))
        )


def members_of(module: Instructions, block: Type) -> dict[str, Leaf]:
    """The scalars of a block by their names in the source, such as `size.x` and `strides[1]`."""
    found: dict[str, Leaf] = {}

    def add(name: str, offset: int, of_type: Type) -> None:
        if of_type.item is not None:
            is_vector = (
                module.types.get(of_type.id, (0,))[0] == op.VECTOR and (of_type.count or 0) <= 4
            )
            for place in range(min(of_type.count or 0, _MOST_MEMBERS - len(found))):
                label = f"{name}.{'xyzw'[place]}" if is_vector else f"{name}[{place}]"
                add(label, offset + place * of_type.stride_bytes, of_type.item)
        elif of_type.kind == "struct":
            for place, (start, member) in enumerate(of_type.members):
                label = module.member_names.get((of_type.id, place)) or str(place)
                add(f"{name}.{label}" if name else label, offset + start, member)
        else:
            found[name] = Leaf(offset, of_type.size_bytes, of_type.kind)

    add("", 0, block)
    return found
