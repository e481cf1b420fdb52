"""The functions of the extended sets that take a pointer."""

from functools import partial

from kmeta.frontends.spirv.builder import Builder, Handler, Value
from kmeta.frontends.spirv.memory import access, load_parts, spoil, store_parts, uniform_key
from kmeta.frontends.spirv.pointers import moved
from kmeta.frontends.spirv.types import Type

_HALF_BYTES = 2


def _place(
    builder: Builder, of_type: Type, index_id: int, pointer_id: int, is_half: bool, is_aligned: bool
) -> tuple[Value, int, int]:
    """The pointer, the bytes and their alignment. Only an aligned vector of three steps by four."""
    count = len(of_type.leaves)
    item_bytes = _HALF_BYTES if is_half else of_type.leaves[0].size_bytes
    step_bytes = item_bytes * (4 if is_aligned and count == 3 else count)
    pointer = moved(builder, builder[pointer_id], builder[index_id], step_bytes)
    return pointer, item_bytes * count, step_bytes if is_aligned else item_bytes


def _load(is_half: bool, is_aligned: bool, builder: Builder, of_type: Type, *words: int) -> Value:
    pointer, size_bytes, alignment_bytes = _place(
        builder, of_type, words[0], words[1], is_half, is_aligned
    )
    access(builder, pointer, [(0, size_bytes)], is_write=False, alignment_bytes=alignment_bytes)
    if is_half:
        return builder.unknown(of_type, "the float that is loaded")
    return builder.made(of_type, load_parts(builder, pointer, of_type.leaves))


def _store(is_half: bool, is_aligned: bool, builder: Builder, of_type: Type, *words: int) -> Value:
    value = builder[words[0]]
    pointer, size_bytes, alignment_bytes = _place(
        builder, value.type, words[1], words[2], is_half, is_aligned
    )
    key = uniform_key(builder, value)
    access(
        builder,
        pointer,
        [(0, size_bytes)],
        is_write=True,
        alignment_bytes=alignment_bytes,
        uniform_value=key,
    )
    if is_half:
        spoil(builder, pointer, size_bytes)
    else:
        store_parts(builder, pointer, value)
    return builder.unknown(of_type)


def _with_second_result(builder: Builder, of_type: Type, *ids: int) -> Value:
    """Such as frexp, which stores it through its last operand."""
    pointer = builder[ids[-1]]
    pointee = pointer.pointee or of_type
    access(builder, pointer, pointee.runs, is_write=True)
    spoil(builder, pointer, pointee.size_bytes)
    return builder.unknown(of_type)


VALUES: dict[str, Handler] = {
    "vloadn": partial(_load, False, False),
    "vstoren": partial(_store, False, False),
    **dict.fromkeys(("vload_half", "vload_halfn"), partial(_load, True, False)),
    "vloada_halfn": partial(_load, True, True),
    **dict.fromkeys(
        ("vstore_half", "vstore_half_r", "vstore_halfn", "vstore_halfn_r"),
        partial(_store, True, False),
    ),
    **dict.fromkeys(("vstorea_halfn", "vstorea_halfn_r"), partial(_store, True, True)),
    **dict.fromkeys(
        ("fract", "frexp", "lgamma_r", "modf", "remquo", "sincos", "Modf", "Frexp"),
        _with_second_result,
    ),
}
