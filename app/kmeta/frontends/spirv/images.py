"""Images. Each stands for a pointer to its first texel, and a sampler for OpenCL C's bits."""

from collections.abc import Sequence
from typing import Any

from kmeta.core.text import quoted
from kmeta.frontends.spirv.accesses import touch
from kmeta.frontends.spirv.builder import Builder, Handler, Value
from kmeta.frontends.spirv.memory import uniform_key
from kmeta.frontends.spirv.operations import Operand, Thread
from kmeta.frontends.spirv.pointers import without_checks
from kmeta.frontends.spirv.types import Storage, Type
from kmeta.symbolic.arithmetic import floor, modulus
from kmeta.symbolic.conditions import TRUE, Condition, all_of, equal, within
from kmeta.symbolic.terms import ZERO, Term
from kmeta.trace.regions import Region, pointees
from kmeta.trace.steps import Demand

# By the image's dimensionality: 1D, 2D, 3D, a rectangle and a buffer.
_AXES = {0: 1, 1: 2, 2: 3, 4: 2, 5: 1}
# Those that move no texel: a level, which is checked, and what says how the texel is read or seen.
_LEVEL, _HARMLESS_OPERANDS = 0x2, 0x7F00


def _axes(region: Region) -> list[tuple[int, int]]:
    """The extent and the stride along x, y and z."""
    layout = region.layout
    axes = list(zip(layout.extents, layout.byte_strides, strict=True))
    return [*(axes if layout.fastest == "first" else axes[::-1]), (1, 0), (1, 0), (1, 0)]


def _count_of_axes(builder: Builder, image: Type) -> int | None:
    """None for a cube, or for one with several samples."""
    if image.kind == "sampled_image":
        image = builder.types[image.words[0]]
    _, dimensionality, _, is_arrayed, has_samples, *_ = image.words
    count = None if has_samples else _AXES.get(dimensionality)
    return count and count + bool(is_arrayed)


def _reach(
    builder: Builder,
    image: Value,
    image_type: Type,
    point: Value,
    options: Sequence[int],
    sampler: Operand = ZERO,
    **more: Any,
) -> None:
    """One texel, unless the sampler keeps the read inside."""
    count, bits = _count_of_axes(builder, image_type), point.type.leaves[0].bits
    flags = options[0] if options else 0
    builder.fences.clear()
    is_first_level = not flags & _LEVEL or builder.fixed(builder[options[1]]) == 0
    is_followed = count and is_first_level and not flags & ~(_LEVEL | _HARMLESS_OPERANDS)
    is_followed = (
        is_followed and point.type.leaves[0].kind == "int" and len(point.parts) >= (count or 0)
    )
    code = "out_of_bounds" if builder.is_kernel else "outside_image"

    def run(thread: Thread, address: Term, mode: Term, *terms: Term) -> None:
        is_unclamped = equal(modulus(floor(mode, 2), 8), 0)
        for when, region, _, _ in pointees(address):
            if region is None or not is_followed:
                reason = "kmeta does not follow such an image, level or coordinate"
                if region is None:
                    reason = "no argument gives its image"
                thread.doubt(reason, when & is_unclamped, is_write=more["is_write"], region=region)
                continue
            point = [thread.as_integer(term, bits, is_signed=True) for term in terms]
            _touch_texel(thread, region, point, when & is_unclamped, code, more)

    builder.step(run, [image.parts[0], sampler, *(point.parts[:count] if is_followed else ())])


def _touch_texel(
    thread: Thread,
    region: Region,
    point: list[Term],
    when: Condition,
    code: str,
    more: dict[str, Any],
) -> None:
    axes = list(zip(point, _axes(region), strict=False))
    is_inside = all_of(within(index, 0, extent - 1) for index, (extent, _) in axes)
    offset = sum((index * stride for index, (_, stride) in axes), ZERO)
    extents = [extent for _, (extent, _) in axes]
    complaint = (
        f"that is outside {quoted(region.name)}, an image of {extents} texels; test x and y first"
    )
    demands = [Demand(thread.path & when, ~is_inside, complaint, code=code)]
    size_bytes, address = Term(region.layout.element_size), region.pointer + offset
    touch(
        thread, address, size_bytes, Storage.IMAGE, when=when & is_inside, demands=demands, **more
    )


def _read(builder: Builder, of_type: Type, image_id: int, point_id: int, *options: int) -> Value:
    image = builder[image_id]
    _reach(builder, image, image.type, builder[point_id], options, is_write=False)
    return builder.unknown(of_type, "a texel")


def _sample(builder: Builder, of_type: Type, both_id: int, point_id: int, *options: int) -> Value:
    """Each of Vulkan's samplers keeps a read inside."""
    if builder.is_kernel:
        both = builder[both_id]
        _reach(builder, both, both.type, builder[point_id], options, both.parts[1], is_write=False)
    return builder.unknown(of_type, "a texel")


def _write(builder: Builder, image_id: int, point_id: int, texel_id: int, *options: int) -> None:
    image, key = builder[image_id], uniform_key(builder, builder[texel_id])
    _reach(builder, image, image.type, builder[point_id], options, is_write=True, uniform_value=key)


def _texel_pointer(
    builder: Builder, of_type: Type, image_id: int, point_id: int, _sample: int
) -> Value:
    """Only an atomic can use it, so that is noted here."""
    image = without_checks(builder, builder[image_id])
    atomic = {"is_write": True, "is_atomic": True, "is_update": True}
    _reach(builder, image, image.pointee or image.type, builder[point_id], (), ZERO, **atomic)
    return builder.unknown(of_type)._replace(is_texel=True)


def _size(builder: Builder, of_type: Type, image_id: int, level_id: int | None = None) -> Value:
    image = builder[image_id]
    if not _count_of_axes(builder, image.type) or (
        level_id and builder.fixed(builder[level_id]) != 0
    ):
        return builder.unknown(of_type, "the size of an image")

    def extent(axis: int, address: Term) -> Term | None:
        when, region, _, _ = next(pointees(address))
        return Term(_axes(region)[min(axis, 3)][0]) if when is TRUE and region is not None else None

    parts = [
        builder.emit(
            lambda _, address, axis=axis: extent(axis, address), image.parts[:1], leaf.bits
        )
        for axis, leaf in enumerate(of_type.leaves)
    ]
    return builder.made(of_type, parts)


VALUES: dict[str, Handler] = {
    **dict.fromkeys(("ImageRead", "ImageFetch"), _read),
    **dict.fromkeys(("ImageQuerySize", "ImageQuerySizeLod"), _size),
    "ImageSampleExplicitLod": _sample,
    "ImageTexelPointer": _texel_pointer,
}
STATEMENTS: dict[str, Handler] = {"ImageWrite": _write}
