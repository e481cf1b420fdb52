"""Instructions that only arrange scalars, or choose among them."""

from collections.abc import Sequence
from functools import partial

from kmeta.frontends.spirv.builder import Builder, Handler, Value
from kmeta.frontends.spirv.operations import Operand, Thread
from kmeta.frontends.spirv.pointers import cast, without_checks
from kmeta.frontends.spirv.types import Type
from kmeta.symbolic.arithmetic import floor
from kmeta.symbolic.conditions import Condition, equal
from kmeta.symbolic.selection import Cell, chosen
from kmeta.symbolic.terms import ZERO, Term

_UNDEFINED_COMPONENT = 0xFFFF_FFFF


def _copy(builder: Builder, of_type: Type, value_id: int, *_: int) -> Value:
    value = builder[value_id]
    return (
        value
        if of_type.kind == value.type.kind == "pointer"
        else builder.made(of_type, value.parts)
    )


def _construct(builder: Builder, of_type: Type, *ids: int) -> Value:
    members = [without_checks(builder, builder[value_id]) for value_id in ids]
    return builder.made(
        of_type, [part for item in members for part in item.parts] if of_type.leaves else []
    )


def _place_in(composite: Type, indices: Sequence[int]) -> int | None:
    """Of the first scalar of that part. None inside what is too large to follow."""
    start = 0
    for index in indices:
        if not composite.leaves:
            return None
        step, composite = composite.part(index)
        start += step
    return start


def _extract(builder: Builder, of_type: Type, value_id: int, *indices: int) -> Value:
    value = builder[value_id]
    if (start := _place_in(value.type, indices)) is None:
        return builder.unknown(of_type)
    return builder.made(of_type, value.parts[start : start + len(of_type.leaves)])


def _insert(builder: Builder, of_type: Type, new_id: int, value_id: int, *indices: int) -> Value:
    parts, new = list(builder[value_id].parts), without_checks(builder, builder[new_id]).parts
    if (start := _place_in(of_type, indices)) is not None:
        parts[start : start + len(new)] = new
    return builder.made(of_type, parts)


def _shuffle(builder: Builder, of_type: Type, first: int, second: int, *places: int) -> Value:
    both, undefined = builder[first].parts + builder[second].parts, builder.unknown(of_type).parts
    return builder.made(
        of_type,
        [
            fallback if place == _UNDEFINED_COMPONENT else both[place]
            for place, fallback in zip(places, undefined, strict=True)
        ],
    )


def _is_at(builder: Builder, index: Value, place: int) -> Operand:
    bits = 8 * index.type.size_bytes
    run = lambda thread, term: equal(thread.as_integer(term, bits, False), place)  # noqa: E731
    return builder.compute(run, [index.scalar], 1)


def _choice(
    builder: Builder, truth: Operand, if_so: Operand, if_not: Operand, bits: int
) -> Operand:
    def run(_: Thread, condition: Condition, *arms: Cell) -> Cell:
        return chosen(condition, *arms)

    return builder.compute(run, [truth, if_so, if_not], bits)


def _extract_at(builder: Builder, of_type: Type, vector_id: int, index_id: int) -> Value:
    [result], [leaf] = builder.unknown(of_type, "a component past the end").parts, of_type.leaves
    for place, part in reversed(list(enumerate(builder[vector_id].parts))):
        [part] = builder.made(of_type, [part]).parts
        result = _choice(
            builder, _is_at(builder, builder[index_id], place), part, result, leaf.bits
        )
    return builder.made(of_type, [result])


def _insert_at(
    builder: Builder, of_type: Type, vector_id: int, new_id: int, index_id: int
) -> Value:
    old = builder.made(of_type, builder[vector_id].parts).parts
    new = builder.made(of_type, builder[new_id].parts * len(old)).parts
    return builder.made(
        of_type,
        [
            _choice(
                builder,
                _is_at(builder, builder[index_id], place),
                new[place],
                old[place],
                leaf.bits,
            )
            for place, leaf in enumerate(of_type.leaves)
        ],
    )


def _select(builder: Builder, of_type: Type, truth_id: int, *arm_ids: int) -> Value:
    truths = builder[truth_id]
    if_so, if_not = (
        builder.made(of_type, without_checks(builder, builder[arm]).parts).parts for arm in arm_ids
    )
    if any(leaf.kind != "bool" for leaf in truths.type.leaves):
        raise ValueError("no truth value")
    each = truths.parts * len(if_so) if len(truths.parts) == 1 else truths.parts
    rows = zip(each, if_so, if_not, of_type.leaves, strict=True)
    return builder.made(of_type, [_choice(builder, *row[:3], row[3].bits) for row in rows])


def _bitcast(builder: Builder, of_type: Type, value_id: int) -> Value:
    value = builder[value_id]
    old, new = value.type.leaves[0].bits, of_type.leaves[0].bits
    if len(value.parts) == len(of_type.leaves) == 1 and old > 1:
        return cast(builder, of_type, value_id)
    if old == new:
        return builder.made(of_type, value.parts)
    if 1 in (old, new):
        return builder.unknown(of_type)
    if old > new:
        pieces = [
            builder.compute(partial(_upper, start), [part], new)
            for part in value.parts
            for start in range(0, old, new)
        ]
    else:
        count = new // old
        groups = (value.parts[start : start + count] for start in range(0, len(value.parts), count))
        pieces = [builder.compute(partial(_joined, old), group, new) for group in groups]
    return builder.made(of_type, pieces)


def _upper(start_bits: int, _: Thread, term: Term) -> Term:
    return floor(term, 1 << start_bits)


def _joined(bits: int, thread: Thread, *terms: Term) -> Term:
    """The lowest comes first."""
    *lower, top = terms
    pieces = [*(thread.as_integer(term, bits, is_signed=False) for term in lower), top]
    return sum((piece * (1 << bits * place) for place, piece in enumerate(pieces)), ZERO)


VALUES: dict[str, Handler] = {
    **dict.fromkeys(("CopyObject", "CopyLogical", "ExpectKHR"), _copy),
    **dict.fromkeys(("CompositeConstruct", "SampledImage"), _construct),
    "Undef": lambda builder, of_type: builder.unknown(of_type, "a value that is not defined"),
    "Image": lambda builder, of_type, both: builder.made(of_type, builder[both].parts[:1]),
    "CompositeExtract": _extract,
    "CompositeInsert": _insert,
    "VectorShuffle": _shuffle,
    "VectorExtractDynamic": _extract_at,
    "VectorInsertDynamic": _insert_at,
    "Select": _select,
    "Bitcast": _bitcast,
}
