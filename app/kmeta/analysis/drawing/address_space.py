"""The picture of several views along the address space."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kmeta.analysis.drawing import svg
from kmeta.analysis.drawing.svg import MARGIN_PX, Canvas, Look, text_width_px
from kmeta.analysis.layouts.overlap import overlap_of_arguments
from kmeta.core.budget import checkpoint
from kmeta.core.layout import Layout, StrayElement
from kmeta.core.text import clipped

_ROW_PX = 30
_AXIS_PX = 660
# The width of what has no length: one stray element, or an empty view.
_MARK_PX = 12
_MAX_NAME_CHARS = 24
# These keep the file small even for 256 arguments.
_MAX_DETAILED_VIEWS = 48
_MAX_LABELLED_EDGES = 12


class _Bar(NamedTuple):
    begin: int
    end: int
    look: Look


def draw_address_space(
    title: str, views: Mapping[str, Layout], strays: Sequence[StrayElement]
) -> str:
    canvas = Canvas(clipped(title, 100))
    spaces: dict[str, dict[str, Layout]] = {}
    for name, layout in views.items():
        spaces.setdefault(_space_of(layout), {})[name] = layout
    names = [clipped(name, _MAX_NAME_CHARS) for name in views]
    left = MARGIN_PX + 16 + max(48, *map(text_width_px, names))
    strays = list({stray.view: stray for stray in strays}.values())[:_MAX_DETAILED_VIEWS]
    is_detailed = len(views) <= _MAX_DETAILED_VIEWS
    for heading, members in spaces.items():
        bars = {name: _bars(name, members, strays) for name in members}
        _draw_space(canvas, heading, bars, left, is_detailed)
    notes = ["Edges are in address order, but not to scale."]
    for name, byte_offset, point in strays[:4]:
        address = views[name].memory.base + byte_offset
        place = f"{clipped(name, _MAX_NAME_CHARS)}{point or ''} at {address:#x}"
        notes.append(clipped(f"A reference reaches {place}, outside that view.", 130))
    return canvas.finish(notes)


def _space_of(layout: Layout) -> str:
    memory = f"{layout.memory.space} memory"
    if layout.memory.address is not None:
        return f"{memory}, by address"
    return f"{memory} with no address, by offset from each argument's base"


def _bars(name: str, views: Mapping[str, Layout], strays: Sequence[StrayElement]) -> list[_Bar]:
    layout = views[name]
    base, size = layout.memory.base, layout.memory.allocation_size
    begin, end = _span(layout)
    bars = [] if size is None else [_Bar(base, base + size, svg.ALLOCATION)]
    bars.append(_Bar(begin, end, svg.SPAN))
    for other_name, other in views.items():
        checkpoint()
        other_begin, other_end = _span(other)
        shared = _Bar(max(begin, other_begin), min(end, other_end), svg.SHARED)
        may_share = other_name != name and shared.begin < shared.end
        if may_share and (answer := overlap_of_arguments(layout, other)) and answer.witness:
            bars.append(shared)
            break
    if size is not None and not layout.is_empty:
        outside = (begin, min(end, base)), (max(begin, base + size), end)
        bars += [_Bar(low, high, svg.STRAY) for low, high in outside if low < high]
    for stray in strays:
        if stray.view == name:
            address = base + stray.byte_offset
            bars.append(_Bar(address, address, svg.STRAY))
    return bars


def _span(layout: Layout) -> tuple[int, int]:
    base = layout.memory.base
    return base + layout.begin_offset, base + layout.end_offset


def _draw_space(
    canvas: Canvas, heading: str, rows: Mapping[str, list[_Bar]], left: float, is_detailed: bool
) -> None:
    edges = sorted({edge for bars in rows.values() for bar in bars for edge in bar[:2]})
    x_by_edge = {
        edge: left + _AXIS_PX * rank / max(len(edges) - 1, 1) for rank, edge in enumerate(edges)
    }
    top = canvas.bottom_px + 26
    canvas.text(MARGIN_PX, top, f"{heading} \u2192", faint=True)
    top += 12
    bottom = top + _ROW_PX * len(rows)
    for rank, edge in enumerate(edges[:: -(-len(edges) // _MAX_LABELLED_EDGES)]):
        # Labels alternate between two lines, as an address is wider than a step.
        x, y = x_by_edge[edge], bottom + 12 + 14 * (rank % 2)
        canvas.guide(x, top, y - 10)
        canvas.text(x, y, clipped(f"{edge:#x}", 18), anchor="middle", size_px=10, faint=True)
    for number, (name, bars) in enumerate(rows.items()):
        y = top + _ROW_PX * number + 4
        canvas.text(MARGIN_PX, y + 15, clipped(name, _MAX_NAME_CHARS), bold=is_detailed)
        for begin, end, look in bars:
            inset = 0 if look is svg.ALLOCATION else 3
            x, width = x_by_edge[begin], max(x_by_edge[end] - x_by_edge[begin], _MARK_PX)
            tooltip = f"{look.label}: {begin:#x} to {end:#x}" if is_detailed else ""
            canvas.box(x, y + inset, width, 22 - 2 * inset, look, tooltip)
