"""Copies of a box between shared memory and a tensor, through a tensor map that is a parameter."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod

from kmeta.analysis.layouts.tensor_map import TENSOR_MAP_BYTES, TensorMap, tensor_map_findings
from kmeta.frontends.call import Passed
from kmeta.frontends.common.boxes import BoxCopy
from kmeta.frontends.ptx.addresses import Address, address_of, spaces_of, touch
from kmeta.frontends.ptx.bulk import COPY_WORDS, has_completion, operands_of, signal
from kmeta.frontends.ptx.instructions import Instruction, ValueType, items_in
from kmeta.frontends.ptx.state import Handler, Results, Thread
from kmeta.symbolic.arithmetic import modulus
from kmeta.symbolic.conditions import FALSE, Condition, any_of, equal
from kmeta.symbolic.terms import Term, variable_below
from kmeta.trace.regions import Region, pointees

_RANKS = {f"{rank}d": rank for rank in range(1, 6)}
_WORDS = {*COPY_WORDS, *_RANKS, "tensor", "tile", "cta_group::1"}
_MAP_AND_STARTS = re.compile(r"\[([^,]+), (\{[^{}]*\}|[^,{}]+)\]")
_MAP_ALIGNMENT_BYTES, _BOX_ALIGNMENT_BYTES = 64, 128
_NOUN = "tensor map"


def handler_of(instruction: Instruction) -> Handler | None:
    words = instruction.words
    if instruction.name == "fence":
        return _fence
    if instruction.name != "cp" or not {"bulk", "tensor"} <= words <= _WORDS:
        return None
    if "prefetch" in words:
        return _copy if spaces_of(instruction) == ["global"] else None
    is_between = sorted(spaces_of(instruction)) == ["global", "shared"]
    return _copy if is_between and has_completion(instruction) else None


def _fence(fence: Instruction, thread: Thread) -> Results:
    """fence.proxy.tensormap, which names the map that is to be read anew."""
    address, size_bytes = address_of(fence, thread, fence.expect(2)[0]), Term(TENSOR_MAP_BYTES)
    reaches = "global", "const", "param"
    touch(
        fence,
        thread,
        address,
        size_bytes,
        _MAP_ALIGNMENT_BYTES,
        is_write=False,
        reaches=reaches,
        moves_data=False,
    )
    return {}


def _copy(copy: Instruction, thread: Thread) -> Results:
    spaces = spaces_of(copy)
    operands, is_store = operands_of(copy, thread, len(spaces)), spaces == ["global", "shared"]
    if (found := _MAP_AND_STARTS.fullmatch(operands[spaces.index("global")])) is None:
        raise copy.refusal("should have a tensor map and coordinates, as [map, {x, y}]")
    starts = [thread.read(copy, item, ValueType("s", 32)) for item in items_in(found[2])]
    if [len(starts)] != [rank for word, rank in _RANKS.items() if word in copy.words]:
        raise copy.refusal("should have a coordinate for each of its dimensions")
    if thread.steps is None:
        return {}
    choices = list(_maps_at(address_of(copy, thread, f"[{found[1]}]").term, thread))
    if (is_lost := ~any_of(when for when, _ in choices)) is not FALSE:
        reason = (
            f"its map is no argument or field with a tensor_map, aligned to {_MAP_ALIGNMENT_BYTES} "
            "bytes and passed as a __grid_constant__"
        )
        thread.doubt(copy, reason, is_lost, is_write="prefetch" not in copy.words)
    for when, passed in choices:
        inner, region, wish = replace(thread, path=thread.path & when), *_parts_of(passed)
        if obstacle := _unfollowed(region, wish, len(starts)):
            inner.doubt(copy, obstacle, is_write="prefetch" not in copy.words)
            continue
        # PTX gives the fastest axis first.
        _reach_tensor(copy, inner, region, wish, starts[::-1], is_write=is_store)
        if "shared" in spaces:
            place = spaces.index("shared")
            touch(
                copy,
                inner,
                address_of(copy, thread, operands[place], place),
                Term(prod(wish.box) * region.layout.element_size),
                _BOX_ALIGNMENT_BYTES,
                is_write=not is_store,
                is_unordered=True,
            )
    for operand in operands[len(spaces) :]:
        signal(copy, thread, operand)
    return {}


def _parts_of(passed: Passed) -> tuple[Region, TensorMap]:
    assert passed.region is not None
    assert passed.tensor_map is not None
    return passed.region, passed.tensor_map


def _maps_at(address: Term, thread: Thread) -> Iterator[tuple[Condition, Passed]]:
    """Each map that a generic address may name, and when it does."""
    for when, region, offset, is_through_window in pointees(address):
        if region and is_through_window and (block := thread.walk.symbols.parameters.get(region)):
            for start, passed in block.tensor_maps.items():
                is_aligned = equal(modulus(region.pointer + start, _MAP_ALIGNMENT_BYTES), 0)
                if (is_there := when & equal(offset, start) & is_aligned) is not FALSE:
                    yield is_there, passed


def _unfollowed(region: Region, wish: TensorMap, rank: int) -> str | None:
    layout = region.layout
    findings = tensor_map_findings(layout, None, wish, None)
    if any(finding.code == "tensor_map_refused" for finding in findings):
        return "the driver would refuse to make its tensor map"
    if layout.rank != rank:
        return f"it gives {rank} coordinates to a tensor map of rank {layout.rank}"
    if wish.interleave_bytes or set(wish.steps_for(layout)) != {1}:
        return "kmeta does not follow a tensor map with an interleave or with element strides"
    # A swizzle permutes pieces within its span, so a box of whole spans keeps to its own bytes.
    row_bytes = wish.box[layout.axes_fastest_first()[0]] * layout.element_size
    if row_bytes < wish.swizzle_bytes:
        return (
            f"a row of its box has {row_bytes} bytes, and kmeta follows a swizzle only where a row "
            f"fills its span of {wish.swizzle_bytes}"
        )
    return None


def _reach_tensor(
    copy: Instruction,
    thread: Thread,
    region: Region,
    wish: TensorMap,
    starts: Sequence[Term],
    *,
    is_write: bool,
) -> None:
    """`starts` have the fastest axis last."""
    layout = region.layout
    axes, size_bytes = layout.axes_fastest_first()[::-1], layout.element_size
    indices = [
        start + variable_below(wish.box[axis], name=f"box_{axis}")
        for start, axis in zip(starts, axes, strict=True)
    ]
    shape = [Term(layout.extents[axis]) for axis in axes]
    strides = [*(Term(layout.byte_strides[axis]) for axis in axes[:-1]), Term(size_bytes)]
    box = BoxCopy(shape, size_bytes, indices, is_write=is_write)
    touch(
        copy,
        thread,
        Address(box.address(region.pointer, strides), space="global"),
        Term(size_bytes),
        size_bytes,
        is_write=is_write,
        when=box.is_reached,
        demands=list(box.demands(starts, thread.path)),
        is_unordered=True,
        moves_data="prefetch" not in copy.words,
        is_atomic="reduce" in copy.words,
        remedy=box.remedy(_NOUN),
    )
    for reason, holds in box.doubts(_NOUN).items():
        if holds is not FALSE:
            thread.doubt(copy, reason, holds, region=region)
