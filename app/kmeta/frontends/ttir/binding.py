"""Binding a launch's arguments to the parameters of the IR, by name or by position."""

from collections.abc import Iterator, Sequence
from functools import partial

from kmeta.core.text import counted, quoted
from kmeta.frontends.call import Mismatch, Passed
from kmeta.frontends.ttir import floats
from kmeta.frontends.ttir.syntax import Parameter
from kmeta.frontends.ttir.types import INT32, INT64, Type
from kmeta.frontends.ttir.values import Descriptor, Opaque, Value, constant
from kmeta.symbolic.arithmetic import modulus
from kmeta.symbolic.conditions import FALSE, TRUE
from kmeta.symbolic.machine import as_signed, limits
from kmeta.symbolic.terms import Term, Unknown


def grouped(parameters: Sequence[Parameter], ranks: Sequence[int]) -> list[Sequence[Parameter]]:
    """The parameters of each argument, and last those that are left over.

    A descriptor of some rank is followed by its shape and strides. For a device before sm_90 it is
    itself a pointer, a shape, strides and some flags.
    """
    groups, rest = [], list(parameters)
    for rank in ranks:
        count = 1 + 2 * rank
        if rank and rest and rest[0].type.kind == "pointer":
            while count < len(rest) and rest[count].type.is_bool:
                count += 1
            count += 2 * rank
        groups.append(rest[:count])
        del rest[:count]
    return [*groups, rest]


def descriptor_ranks(arguments: Sequence[Passed]) -> list[int]:
    return [len(passed.descriptor.shape) if passed.descriptor else 0 for passed in arguments]


def by_name(parameters: Sequence[Parameter], arguments: Sequence[Passed]) -> list[Passed] | None:
    """In the parameters' order. None unless their names are exactly the parameters'."""
    left, ordered, rest = {argument.name: argument for argument in arguments}, [], parameters
    while rest:
        if (argument := left.pop(rest[0].name[1:], None)) is None:
            return None
        ordered.append(argument)
        _, rest = grouped(rest, descriptor_ranks([argument]))
    return ordered if len(ordered) == len(arguments) else None


def mismatches(parameters: Sequence[Parameter], arguments: Sequence[Passed]) -> Iterator[Mismatch]:
    *groups, left_over = grouped(parameters, descriptor_ranks(arguments))
    if left_over or not all(groups):
        names = ", ".join(parameter.name[1:] for parameter in parameters) or "none"
        message = (
            f"the IR has {counted(len(parameters), 'parameter')} ({names}), and the launch has "
            f"{counted(len(arguments), 'argument')}; leave out each constexpr, each None and each "
            "integer that was 1 when the kernel was compiled"
        )
        yield Mismatch("/arguments", message)
        return
    for argument, group in zip(arguments, groups, strict=True):
        if complaint := _complaint(argument, group):
            yield Mismatch(argument.path, f"{quoted(argument.name)} {complaint}", argument.name)


def _complaint(argument: Passed, group: Sequence[Parameter]) -> str | None:
    first = group[0]
    if argument.fields is not None:
        return "is a struct, which Triton does not take"
    if argument.tensor_map is not None:
        return "has a tensor_map, which only PTX takes; give it a descriptor"
    if argument.region is None:
        return _number_complaint(argument.value, first)
    if first.type.kind not in ("pointer", "descriptor"):
        return "is an array, where the IR takes a number"
    if first.type.kind == "descriptor" and argument.descriptor is None:
        return "needs a descriptor with its shape and strides, as the IR takes one"
    if (size := argument.region.layout.element_size) != first.type.pointee_bytes:
        return f"has elements of {size} bytes, where the IR's have {first.type.pointee_bytes}"
    if (excess := modulus(argument.pointer, first.divisibility)).is_fixed and excess.low:
        return f"starts {counted(excess.low, 'byte')} past {_promise(first)}"
    if argument.descriptor is None:
        return None
    numbers = _descriptor_numbers(argument, group)
    counts = [parameter for parameter in group[1:] if not parameter.type.is_bool]
    rank = len(first.type.shape) or len(argument.descriptor.shape)
    if len(numbers) != len(counts) or rank != len(argument.descriptor.shape):
        return "has a descriptor of another rank than the IR's"
    return next(filter(None, map(_number_complaint, numbers, counts)), None)


def _number_complaint(value: float | None, parameter: Parameter) -> str | None:
    of_type = parameter.type
    if of_type.kind in ("pointer", "descriptor"):
        return "is a number, where the IR takes an array"
    if of_type.shape:
        return "is a number, where the IR takes a tensor"
    if of_type.kind != "integer":
        return None
    if not isinstance(value, int):
        return f"is {value}, where the IR takes an integer"
    low, high = limits(of_type.bits, is_signed=not of_type.is_bool)
    # Triton makes u64 of what int64 cannot hold, and i64 of what int32 cannot.
    if not low <= value <= (2 * high + 1 if of_type.bits == 64 else high):
        return f"is {value}, which does not fit the IR's i{of_type.bits}; compile it for this value"
    if value % parameter.divisibility:
        return f"is {value}, and not {_promise(parameter)}"
    return None


def _promise(parameter: Parameter) -> str:
    return (
        f"a multiple of {parameter.divisibility}, which the IR takes it to be; "
        "compile the kernel for these arguments"
    )


def _descriptor_numbers(argument: Passed, group: Sequence[Parameter]) -> list[int]:
    assert argument.descriptor is not None
    numbers = [*argument.descriptor.shape, *argument.descriptor.strides]
    return numbers * (2 if group[0].type.kind == "pointer" else 1)


def bound_values(
    parameters: Sequence[Parameter], arguments: Sequence[Passed], unread_floats: set[str]
) -> list[Value]:
    """`unread_floats` gains the name of each float, and loses it when the float is read."""
    values: list[Value] = []
    groups = grouped(parameters, descriptor_ranks(arguments))
    for argument, group in zip(arguments, groups, strict=False):
        of_type, described = group[0].type, argument.descriptor
        if of_type.form is not None and argument.value is not None:
            unread_floats.add(argument.name)
            on_read = partial(unread_floats.discard, argument.name)
            values.append(floats.number(of_type, quoted(argument.name), argument.value, on_read))
        elif argument.region is None:
            values.append(_number(argument.name, argument.value, of_type))
        elif described is None or of_type.kind == "pointer":
            values.append(constant(of_type, argument.pointer))
        else:
            shape = [constant(INT32, Term(extent)) for extent in described.shape]
            strides = [constant(INT64, Term(stride)) for stride in described.strides]
            values.append(Descriptor(constant(Type("pointer"), argument.pointer), shape, strides))
        numbers = iter(() if described is None else _descriptor_numbers(argument, group))
        for parameter in group[1:]:
            number = None if parameter.type.is_bool else next(numbers)
            values.append(_number(argument.name, number, parameter.type))
    return values


def _number(name: str, value: float | None, of_type: Type) -> Value:
    if of_type.kind != "integer" or not isinstance(value, int):
        return Opaque(Unknown(f"the value of {quoted(name)}"), 0)
    if of_type.is_bool:
        return constant(of_type, TRUE if value else FALSE)
    return constant(of_type, Term(as_signed(value, of_type.bits)))
