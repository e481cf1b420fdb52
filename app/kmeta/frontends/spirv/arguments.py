"""Whether a launch's arguments suit a kernel or a shader, and how a kernel's reach it."""

from collections.abc import Container, Iterator, Sequence
from functools import partial

from kmeta.core.text import quoted
from kmeta.frontends import passing
from kmeta.frontends.call import Mismatch, Passed
from kmeta.frontends.common.loading import unknown_integer
from kmeta.frontends.spirv.binding import struct_bytes
from kmeta.frontends.spirv.builder import Builder, Value
from kmeta.frontends.spirv.declarations import private_variable
from kmeta.frontends.spirv.interface import Parameter, Resource
from kmeta.frontends.spirv.operations import Thread
from kmeta.frontends.spirv.types import Type
from kmeta.symbolic.terms import Term


def passed(builder: Builder, place: int, parameter: Parameter) -> Value:
    read = partial(_bytes_of, place, parameter.type)
    if parameter.declared is not parameter.type:
        return private_variable(builder, parameter.name or f"arg{place}", parameter.declared, read)
    parts = [
        builder.emit(partial(read, offset=leaf.offset, size_bytes=leaf.size_bytes), (), leaf.bits)
        for leaf in parameter.type.leaves
        if leaf.kind != "bool"
    ]
    builder.uniform.update(parts)
    return builder.made(parameter.type, parts)


def _bytes_of(place: int, of_type: Type, thread: Thread, offset: int, size_bytes: int) -> Term:
    argument = thread.binding.call.arguments[place]
    if argument.region is not None:
        return argument.pointer
    data = struct_bytes(argument, of_type)
    return data.read(Term(offset), size_bytes, unknown_integer(8 * size_bytes, data.why, 0))


def kernel_mismatches(
    parameters: Sequence[Parameter], arguments: Sequence[Passed]
) -> Iterator[Mismatch]:
    kinds = [
        (item.type.size_bytes if item.kind == "value" else None, item.kind) for item in parameters
    ]
    yield from passing.mismatches(kinds, arguments)
    for parameter, argument in zip(parameters, arguments, strict=False):
        if complaint := _kernel_complaint(parameter, argument):
            yield Mismatch(argument.path, f"{quoted(argument.name)} {complaint}", argument.name)


def _kernel_complaint(parameter: Parameter, argument: Passed) -> str | None:
    if argument.binding is not None:
        return "has a binding, which only a shader takes"
    is_local = argument.region is not None and argument.region.space == "shared"
    if parameter.kind == "shared_pointer" and not is_local:
        return "is for a local pointer, so it must be a local_accessor"
    if is_local and parameter.kind != "shared_pointer":
        return "is local memory, where the kernel takes none"
    if isinstance(argument.value, float) and parameter.type.kind != "float":
        return f"is {argument.value}, where the kernel takes no float"
    if (
        argument.value is not None
        and parameter.type.kind in ("list", "struct")
        and len(parameter.type.leaves) > 1
    ):
        return "is one number, where the kernel takes several; give its fields"
    return _of_other_languages(argument)


def shader_mismatches(
    resources: Sequence[Resource], used: Container[int], arguments: Sequence[Passed]
) -> Iterator[Mismatch]:
    for resource in resources:
        given = [argument for argument in arguments if argument.binding == resource.binding]
        is_needed = resource.kind.endswith("_buffer") or resource.type.kind == "image"
        if resource.binding is not None and resource.id in used and is_needed and not given:
            where = "set {}, binding {}".format(*resource.binding)
            yield Mismatch(
                "/arguments",
                f"the shader uses {quoted(resource.name)} at {where}, and no argument has that",
            )
        integers = {leaf.offset for leaf in resource.type.leaves if leaf.kind == "int"}
        for field in (field for argument in given for field in argument.fields or ()):
            if isinstance(field.value, float) and field.offset_bytes in integers:
                message = f"{quoted(field.name)} is {field.value}, where the shader takes no float"
                yield Mismatch(field.path, message, field.name)
        for extra in given[1:] if not resource.is_array else ():
            message = (
                f"{quoted(extra.name)} and {quoted(given[0].name)} are both {quoted(resource.name)}"
            )
            yield Mismatch(extra.path, message, extra.name)
    for argument in arguments:
        if complaint := _shader_complaint(argument):
            yield Mismatch(argument.path, f"{quoted(argument.name)} {complaint}", argument.name)
        for field in argument.fields or ():
            yield from passing.mismatches([(field.size_bytes, None)], [field])


def _shader_complaint(argument: Passed) -> str | None:
    if argument.region is None and argument.fields is None:
        return "is one number; a shader takes those as the fields of a block"
    if argument.region is not None and argument.binding is None:
        return "is an array with no binding"
    if argument.region is not None and argument.region.space != "global":
        return "is local memory, which a shader declares by itself"
    return _of_other_languages(argument)


def _of_other_languages(argument: Passed) -> str | None:
    if argument.descriptor is not None or argument.tensor_map is not None:
        return "has a descriptor or a tensor map, which SPIR-V does not take"
    return None
