"""The compute shaders and OpenCL kernels of a SPIR-V module."""

from collections.abc import Iterator
from typing import Any

from kmeta.frontends.spirv import words as op
from kmeta.frontends.spirv.words import Instructions, Words, split_string
from kmeta.readers.harvest import Harvest
from kmeta.readers.spirv_sizes import Sizes
from kmeta.wire.piece import Piece

_COMPUTE, _OPENCL = 5, 6
_LOCAL_SIZE, _LOCAL_SIZE_BY_IDS = 17, 38
_BLOCK, _BUFFER_BLOCK, _BUILT_IN, _BINDING, _SET, _PARAMETER_ATTRIBUTE = 2, 3, 11, 33, 34, 38
_WORKGROUP_SIZE, _BY_VALUE = 25, 2
_OPAQUE, _UNIFORM, _WORKGROUP, _PUSH_CONSTANTS, _STORAGE = 0, 2, 4, 9, 12
_OPAQUE_KINDS = {op.IMAGE: "image", op.SAMPLER: "sampler", op.SAMPLED_IMAGE: "sampled_image"}
_BLOCK_KINDS = {
    _UNIFORM: "uniform_buffer",
    _PUSH_CONSTANTS: "push_constants",
    _STORAGE: "storage_buffer",
}


def read_spirv(piece: Piece, harvest: Harvest) -> None:
    module = Instructions()
    try:
        module.read(piece)
        target = "spirv{}.{}".format(*module.version)
        entries = [entry for entry in module.entries if entry[0] in (_COMPUTE, _OPENCL)]
        for entry in entries if harvest.selection.takes_target(target) else []:
            if harvest.takes(name := split_string(entry[2:])[0]):
                fields = {"name": name, "format": "spirv", "target": target}
                harvest.add(piece, fields | _figures(module, entry))
    except (IndexError, KeyError, RecursionError):
        found = "too few, an id that is not defined, or a type that holds itself"
        raise piece.refusal(module.offset, "operands", "whole instructions", found) from None


def _figures(module: Instructions, entry: Words) -> dict[str, Any]:
    model, function = entry[:2]
    sizes, variables = Sizes(module, model == _OPENCL), _variables(module, entry)
    shared_types = [pointee for _, space, pointee in variables if space == _WORKGROUP]
    if model == _OPENCL:
        arguments = list(_parameters(module, function, sizes))
    else:
        described = (_resource(module, *variable, sizes) for variable in variables)
        arguments = sorted(filter(None, described), key=_binding_order)
    return {
        "arguments": arguments,
        "shared_bytes": _shared_bytes(module, shared_types, sizes),
        "required_block": _required_block(module, function, sizes),
        "specializable": sizes.met_specialization,
    }


def _shared_bytes(module: Instructions, type_ids: list[int], sizes: Sizes) -> int | None:
    """Variables lie side by side, but all shared blocks start at one address."""
    plain_bytes = block_bytes = 0
    for type_id in type_ids:
        if (size_bytes := sizes.size_bytes(type_id)) is None:
            return None
        if _BLOCK in module.decorations[type_id]:
            block_bytes = max(block_bytes, size_bytes)
        else:
            plain_bytes += size_bytes
    return plain_bytes + block_bytes


def _binding_order(argument: dict[str, Any]) -> tuple[bool, int, int]:
    return argument["kind"] == "push_constants", argument["set"] or 0, argument["binding"] or 0


def _variables(module: Instructions, entry: Words) -> list[tuple[int, int, int]]:
    """Each as its id, storage class and pointee. Only from version 1.4 does an entry list them."""
    own = set(split_string(entry[2:])[1])
    if module.version < (1, 4):
        own = set(module.values) if len(module.entries) == 1 else _mentioned(module, entry[1])
    return [
        (variable, words[1], module.types[words[0]][1][1])
        for variable, (opcode, words) in module.values.items()
        if opcode == op.VARIABLE and variable in own
    ]


def _mentioned(module: Instructions, entry_function: int) -> set[int]:
    reached, waiting = {entry_function}, [entry_function]
    while waiting:
        called = {call[0] for call in module.calls[waiting.pop()]} - reached
        reached |= called
        waiting += called
    return set().union(*(module.mentions[function] for function in reached))


def _required_block(module: Instructions, function: int, sizes: Sizes) -> list[int | None] | None:
    modes = module.modes[function]
    ids = modes.get(_LOCAL_SIZE_BY_IDS)
    for value, (opcode, words) in module.values.items():
        is_size = module.decorations[value].get(_BUILT_IN) == (_WORKGROUP_SIZE,)
        if is_size and opcode in (op.COMPOSITE, op.SPECIAL_COMPOSITE):
            ids = words[1:]
    block = list(modes.get(_LOCAL_SIZE, ()) if ids is None else map(sizes.number, ids))
    return block if block and all(block) else None


def _resource(
    module: Instructions, variable: int, space: int, type_id: int, sizes: Sizes
) -> dict[str, Any] | None:
    if space != _OPAQUE and space not in _BLOCK_KINDS:
        return None
    stated = module.decorations[variable]
    fields: dict[str, Any] = {"name": module.names.get(variable) or None}
    fields |= {"set": stated.get(_SET, [None])[0], "binding": stated.get(_BINDING, [None])[0]}
    opcode, words = module.types.get(type_id, (0, ()))
    if opcode in (op.ARRAY, op.RUNTIME_ARRAY):
        fields["count"] = sizes.number(words[1]) if opcode == op.ARRAY else None
        opcode, _ = module.types.get(type_id := words[0], (0, ()))
    if space == _OPAQUE:
        return {**fields, "kind": _OPAQUE_KINDS.get(opcode)}
    kind = _BLOCK_KINDS[_STORAGE if _BUFFER_BLOCK in module.decorations[type_id] else space]
    return {
        **fields,
        "kind": kind,
        "type": module.names.get(type_id),
        "size": sizes.size_bytes(type_id),
    }


def _parameters(module: Instructions, function: int, sizes: Sizes) -> Iterator[dict[str, Any]]:
    own = [parameter for _, parameter in module.parameters[function]]
    # An entry that only passes its parameters on is a wrapper, and the real names are the callee's.
    wrapped = [call[0] for call in module.calls[function] if list(call[1:]) == own]
    named = module.parameters[wrapped[0] if wrapped else function]
    for place, (type_id, parameter) in enumerate(module.parameters[function]):
        name = module.names.get(named[place][1]) or module.names.get(parameter)
        opcode, words = module.types.get(type_id, (0, ()))
        if opcode in _OPAQUE_KINDS:
            yield {"name": name, "kind": _OPAQUE_KINDS[opcode]}
        elif opcode != op.POINTER:
            yield {"name": name, "kind": "value", "size": sizes.size_bytes(type_id)}
        elif _BY_VALUE in module.decorations[parameter].get(_PARAMETER_ATTRIBUTE, ()):
            yield {"name": name, "kind": "value", "size": sizes.size_bytes(words[1])}
        elif words[0] == _WORKGROUP:
            yield {"name": name, "kind": "shared_pointer"}
        else:
            yield {"name": name, "kind": "pointer", "size": module.pointer_bytes}
