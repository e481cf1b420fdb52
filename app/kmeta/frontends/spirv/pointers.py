"""Pointers: their arithmetic, their casts, and the indices that a shader must keep inside."""

from functools import partial

from kmeta.frontends.common.loading import unknown_integer
from kmeta.frontends.spirv.binding import bound_bytes
from kmeta.frontends.spirv.builder import Builder, Handler, IndexCheck, Value
from kmeta.frontends.spirv.interface import Resource, resources_of
from kmeta.frontends.spirv.operations import Thread
from kmeta.frontends.spirv.types import Type
from kmeta.symbolic.conditions import Condition, equal, not_negative, within
from kmeta.symbolic.selection import select
from kmeta.symbolic.terms import Term
from kmeta.trace.regions import pointees


def storage_of(pointer: Value) -> int:
    if pointer.pointee is None:
        raise ValueError("no pointer")
    return pointer.type.words[0]


def moved(builder: Builder, pointer: Value, index: Value, stride_bytes: int) -> Value:
    """By a signed index. One that wraps as it is widened may be a mistake."""
    if (number := builder.fixed(index)) is not None:
        return moved_by(builder, pointer, number * stride_bytes)
    bits = 8 * index.type.size_bytes

    def run(thread: Thread, address: Term, term: Term) -> Term:
        is_narrow = bits < 8 * pointer.type.size_bytes
        return (
            address
            + (thread.as_integer(term, bits, True, bits == 32) if is_narrow else term)
            * stride_bytes
        )

    address = builder.emit(run, (pointer.scalar, index.scalar), 64, is_offset=True)
    return pointer._replace(parts=(address,), place=None)


def moved_by(builder: Builder, pointer: Value, size_bytes: int) -> Value:
    if not size_bytes:
        return pointer
    run = lambda _, address: address + size_bytes  # noqa: E731
    address = builder.emit(run, [pointer.scalar], 64, is_offset=True, offset_bytes=size_bytes)
    if pointer.scalar in builder.uniform:
        builder.uniform.add(address)
    place = pointer.place and (pointer.place[0], pointer.place[1] + size_bytes)
    return pointer._replace(parts=(address,), place=place)


def _chain(
    builder: Builder, of_type: Type, base: int, *indices: int, steps_first: bool = False
) -> Value:
    pointer, waiting = builder[base], [builder[index] for index in indices]
    storage_of(pointer)
    if pointer.resource is not None and waiting and _resource(builder, pointer).is_array:
        pointer = _descriptor(builder, pointer, waiting.pop(0))
    reached, checks = pointer.pointee, pointer.checks
    assert reached is not None
    if steps_first:
        stride_bytes = builder.types.array_stride(pointer.type.id) or reached.size_bytes
        pointer = moved(builder, pointer, waiting.pop(0), stride_bytes)
    for index in waiting:
        if reached.item is None:
            offset, reached = reached.members[_unsigned(builder.fixed(index))]
            pointer = moved_by(builder, pointer, offset)
            continue
        # Optimised OpenCL casts pointers freely, so there only whole objects have bounds.
        number = builder.fixed(index)
        if not builder.is_kernel and (
            number is None or not 0 <= number < (reached.count or 1 << 63)
        ):
            checks += (IndexCheck(index.scalar, 8 * index.type.size_bytes, reached.count),)
        pointer, reached = moved(builder, pointer, index, reached.stride_bytes), reached.item
    builder.types.pointee_of(of_type)
    uncast = None if pointer.parts != builder[base].parts else pointer.uncast or pointer.pointee
    resource = None if waiting else pointer.resource
    return pointer._replace(
        type=of_type, pointee=reached, checks=checks, uncast=uncast, resource=resource
    )


def _unsigned(number: int | None) -> int:
    if number is None or number < 0:
        raise ValueError("a member's number must be a constant")
    return number


def _resource(builder: Builder, pointer: Value) -> Resource:
    resources = resources_of(builder.module, builder.types)
    return next(item for item in resources if item.id == pointer.resource)


def _descriptor(builder: Builder, array: Value, index: Value) -> Value:
    resource, bits = _resource(builder, array), 8 * index.type.size_bytes

    def run(thread: Thread, term: Term) -> Term:
        why = thread.why(None, f"a descriptor of {resource.name!r} that no argument gives,")
        number, chosen = (
            thread.as_integer(term, bits, True),
            unknown_integer(64, why, thread.walk.loop_depth),
        )
        given = range(len(thread.binding.arguments_of(resource)))
        for place in reversed(given):
            pointer = thread.binding.pointer_to(resource, place) or chosen
            is_last = place == given[-1] and 0 <= number.low <= number.high <= place
            chosen = pointer if is_last else select(equal(number, place), pointer, chosen)
        return chosen

    count = array.pointee.count if array.pointee else None
    check = IndexCheck(index.scalar, bits, count)
    address = builder.emit(run, [index.scalar], 64)
    return array._replace(parts=(address,), pointee=resource.type, checks=(check,))


def is_stray(thread: Thread, check: IndexCheck, term: Term) -> Condition:
    index = thread.as_integer(term, check.bits, is_signed=True)
    return ~(not_negative(index) if check.length is None else within(index, 0, check.length - 1))


def without_checks(builder: Builder, value: Value) -> Value:
    """For a pointer that goes where its indices cannot follow."""

    def doubt(check: IndexCheck, thread: Thread, term: Term) -> None:
        reason = "an index may leave its array, in a pointer that is passed on"
        thread.doubt(reason, is_stray(thread, check, term))

    for check in value.checks:
        builder.step(partial(doubt, check), [check.operand])
    return value._replace(checks=())


def _array_length(builder: Builder, of_type: Type, block_id: int, member: int) -> Value:
    block = builder[block_id]
    storage_of(block)
    offset, array = (block.pointee or of_type).members[member]

    def run(thread: Thread, address: Term) -> Term | None:
        [first, *others] = pointees(address)
        for argument in thread.binding.call.arguments if not others and array.stride_bytes else ():
            if first.region is not None and first.region.path == argument.path:
                return Term(max(bound_bytes(argument) - offset, 0) // array.stride_bytes)
        return None

    return builder.made(of_type, [builder.emit(run, [block.scalar], 8 * of_type.size_bytes)])


def cast(builder: Builder, of_type: Type, value_id: int) -> Value:
    """Between pointers, or between a pointer and an integer."""
    value = builder[value_id]
    made = builder.made(of_type, [value.scalar])
    if made.pointee is None:
        without_checks(builder, value)
        return made
    return made._replace(
        checks=value.checks, place=value.place, uncast=value.uncast or value.pointee
    )


VALUES: dict[str, Handler] = {
    **dict.fromkeys(("AccessChain", "InBoundsAccessChain"), _chain),
    **dict.fromkeys(
        ("PtrAccessChain", "InBoundsPtrAccessChain"), partial(_chain, steps_first=True)
    ),
    **dict.fromkeys(("PtrCastToGeneric", "GenericCastToPtr"), cast),
    "ArrayLength": _array_length,
}
