"""Constants and variables."""

from collections.abc import Callable
from functools import partial

from kmeta.core.text import quoted
from kmeta.frontends.spirv import opcodes
from kmeta.frontends.spirv.builder import Builder, Handler, Value, constant
from kmeta.frontends.spirv.interface import Resource, resources_of
from kmeta.frontends.spirv.memory import store_parts
from kmeta.frontends.spirv.operations import Operand, Thread
from kmeta.frontends.spirv.private_memory import Declaration, PrivateVariable
from kmeta.frontends.spirv.types import Storage, Type
from kmeta.symbolic import machine
from kmeta.symbolic.arithmetic import floor
from kmeta.symbolic.terms import Term

SPECIALIZATION_ID, _BLOCK, BUILT_IN, _CONSTANT = 1, 2, 11, 22
_MOST_CONSTANT_BYTES = 1 << 20


def global_value(handlers: dict[str, Handler], builder: Builder, value_id: int) -> Value:
    opcode, (type_id, *words) = builder.module.values[value_id]
    name, of_type = opcodes.CORE.get(opcode, ""), builder.types[type_id]
    stated = builder.module.decorations[value_id].get(SPECIALIZATION_ID, (-1,))[0]
    if name == "Variable":
        return _global_variable(builder, value_id, of_type, *words)
    if name == "SpecConstantOp":
        handler = handlers.get(opcodes.CORE.get(words[0], ""))
        return (handler and handler(builder, of_type, *words[1:])) or builder.unknown(of_type)
    if name.startswith("Spec") and stated in builder.specialization:
        return builder.made(of_type, [constant(of_type.leaves[0], builder.specialization[stated])])
    parts: list[Operand]
    match name.removeprefix("Spec"):
        case "ConstantTrue" | "ConstantFalse":
            parts = [constant(of_type.leaves[0], name.endswith("True"))]
        case "Constant":
            bits = sum(word << 32 * place for place, word in enumerate(words))
            parts = [Term(machine.as_signed(bits, leaf.bits)) for leaf in of_type.leaves]
        case "ConstantComposite":
            parts = (
                [part for word in words for part in builder[word].parts] if of_type.leaves else []
            )
        case "ConstantNull":
            parts = [constant(leaf, 0) for leaf in of_type.leaves]
        case "ConstantSampler":
            # As OpenCL C writes a sampler in an integer.
            parts = [Term(2 * words[0] + words[1])]
        case _:
            return builder.unknown(of_type, "a value that is not defined")
    return builder.made(of_type, parts)


def private_variable(
    builder: Builder,
    name: str,
    pointer: Type,
    initial: Callable[[Thread, int, int], Term | None] | None = None,
) -> Value:
    variable = PrivateVariable(name, builder.types.pointee_of(pointer), initial)
    address = builder.register(8 * pointer.size_bytes)
    run = lambda thread: variable.region(thread).pointer  # noqa: E731
    builder.block.instructions.append(
        Declaration(builder.site, run, (), address, variable=variable)
    )
    return builder.made(pointer, [address])._replace(place=(variable, 0))


def function_variable(
    builder: Builder, value_id: int, pointer: Type, _storage: int, initialiser: int | None = None
) -> Value:
    variable = private_variable(builder, _name_of(builder, value_id, "private"), pointer)
    if initialiser is not None:
        store_parts(builder, variable, builder[initialiser])
    return variable


def _name_of(builder: Builder, value_id: int, sort: str) -> str:
    """clang puts the function's name before that of a local array, and marks inlined copies."""
    name = builder.module.names.get(value_id, "")
    pieces = [
        piece for piece in name.split(".") if piece not in ("", "i", "addr") and not piece.isdigit()
    ]
    return pieces[-1][:200] if pieces else f"{sort} variable %{value_id}"


def _global_variable(
    builder: Builder, value_id: int, pointer: Type, storage: int, initialiser: int | None = None
) -> Value:
    module, pointee = builder.module, builder.types.pointee_of(pointer)
    stated = module.decorations[value_id]
    if BUILT_IN in stated:
        initial = partial(_built_in, stated[BUILT_IN][0], pointee.leaves[0].size_bytes)
        return private_variable(builder, _name_of(builder, value_id, "built-in"), pointer, initial)
    if storage == Storage.PRIVATE:
        return function_variable(builder, value_id, pointer, storage, initialiser)
    resources = () if builder.is_kernel else resources_of(module, builder.types)
    if (resource := next((item for item in resources if item.id == value_id), None)) is not None:
        builder.used_resources.add(value_id)
        address = builder.emit(partial(_resource_pointer, resource), (), 64)
        builder.uniform.add(address)
        return builder.made(pointer, [address])._replace(resource=value_id)
    if storage not in (Storage.WORKGROUP, Storage.UNIFORM_CONSTANT, Storage.CROSS_WORKGROUP):
        return builder.unknown(pointer, f"a variable of the storage class {storage}")
    is_shared = storage == Storage.WORKGROUP
    name = _name_of(builder, value_id, "shared" if is_shared else "global")
    if is_shared and _BLOCK in module.decorations[pointee.id]:
        builder.doubt_all(
            f"kmeta does not follow shared blocks such as {quoted(name)}, which overlap"
        )
    is_constant = storage == Storage.UNIFORM_CONSTANT or _CONSTANT in stated
    space = "shared" if is_shared else "const" if is_constant else "global"
    data = _bytes_of(builder[initialiser]) if is_constant and initialiser else None

    def address_of(thread: Thread) -> Term:
        region = thread.binding.own_region(value_id, name, pointee.size_bytes, space, data)
        region.is_drivers = is_shared and initialiser is not None
        return region.pointer

    return builder.made(pointer, [builder.emit(address_of, (), 64)])


def _resource_pointer(resource: Resource, thread: Thread) -> Term | None:
    return thread.binding.pointer_to(resource, 0)


def _built_in(
    number: int, item_bytes: int, thread: Thread, offset: int, size_bytes: int
) -> Term | None:
    terms, (place, within) = thread.binding.built_in(number) or (), divmod(offset, item_bytes)
    if not 0 <= place < len(terms) or within + size_bytes > item_bytes:
        return None
    return floor(terms[place], 256**within)


def _bytes_of(value: Value) -> bytes | None:
    numbers = [part for part in value.parts if isinstance(part, Term)]
    is_plain = value.type.is_whole and len(numbers) == len(value.parts)
    if not is_plain or value.type.size_bytes > _MOST_CONSTANT_BYTES:
        return None
    data = bytearray(value.type.size_bytes)
    for (offset, size_bytes, _), number in zip(value.type.leaves, numbers, strict=True):
        data[offset : offset + size_bytes] = (number.constant % 256**size_bytes).to_bytes(
            size_bytes, "little"
        )
    return bytes(data)
