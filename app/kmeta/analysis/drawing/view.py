"""The picture of one view inside its allocation."""

from kmeta.analysis.drawing import svg
from kmeta.analysis.drawing.grid import Cell, Grid
from kmeta.analysis.drawing.svg import MARGIN_PX, Canvas, Look, text_width_px
from kmeta.core.layout import Layout
from kmeta.core.text import clipped, counted

_ROW_PX = 24
_GAP_PX = 22
_BAR_PX = 420
_LABEL_SIZE_PX = 10
_MAX_LABEL_CHARS = 13


def draw_view(name: str, layout: Layout, highlight: Layout | None = None) -> str:
    shape = " \u00d7 ".join(map(str, layout.extents)) or "a scalar"
    canvas = Canvas(clipped(f"{name}: {shape}, {layout.element_size}-byte elements", 100))
    strides = f"byte strides {list(layout.byte_strides)}"
    base = "" if layout.memory.address is None else f", base address {layout.memory.address:#x}"
    canvas.text(MARGIN_PX, 45, clipped(strides + base, 120), faint=True)
    _draw_to_scale(canvas, layout, highlight)
    grid = Grid(layout, highlight)
    _draw_grid(canvas, grid, layout)
    notes = [f"Each cell is {counted(grid.cell_bytes, 'byte')}; a label is an element's point."]
    if None in grid.row_offsets or None in grid.column_offsets:
        notes.append("\u22ef and \u22ee stand for columns and rows that are left out.")
    if grid.sharing is not None:
        pair = f"{grid.sharing.point} and {grid.sharing.other_point}"
        notes.append(clipped(f"Elements {pair} share a byte.", 120))
    return canvas.finish(notes)


def _draw_to_scale(canvas: Canvas, layout: Layout, highlight: Layout | None) -> None:
    bars = [("view", layout.begin_offset, layout.end_offset, svg.ELEMENT)]
    if layout.memory.allocation_size is not None:
        bars.insert(0, ("allocation", 0, layout.memory.allocation_size, svg.PADDING))
    if highlight is not None:
        bars.append(("crop", highlight.begin_offset, highlight.end_offset, svg.HIGHLIGHT))
    low, high = min(bar[1] for bar in bars), max(bar[2] for bar in bars)
    left = MARGIN_PX + 84
    for number, (label, begin, end, look) in enumerate(bars):
        y = 60 + 20 * number
        x, right = (left + _BAR_PX * (edge - low) // max(high - low, 1) for edge in (begin, end))
        canvas.text(MARGIN_PX, y + 10, label)
        canvas.box(x, y, max(right - x, 2), 12, look)
        canvas.text(left + _BAR_PX + 12, y + 10, f"bytes [{_number(begin)}, {_number(end)})")


def _draw_grid(canvas: Canvas, grid: Grid, layout: Layout) -> None:
    rows = [row for row in grid.row_offsets if row is not None]
    columns = [column for column in grid.column_offsets if column is not None]
    cells = {row + column: grid.cell(row + column) for row in rows for column in columns}
    labels = {offset: _label(cell, layout) for offset, cell in cells.items()}
    widest = max([*labels.values(), f"+{_number(columns[-1])}"], key=len)
    cell_px = max(34, round(text_width_px(widest, _LABEL_SIZE_PX)) + 14)
    left = MARGIN_PX + 8 + max(text_width_px(_number(row), 11) for row in [*rows, 100_000])

    y = canvas.bottom_px + 28
    across = f"byte within a row of {_number(grid.row_bytes)} \u2192"
    canvas.text(left + 30, y, across, size_px=11, faint=True)
    canvas.text(MARGIN_PX, y, "row at", size_px=11, faint=True)
    canvas.text(MARGIN_PX, y + 16, "byte \u2193", size_px=11, faint=True)
    lefts, x = [], left
    for column in grid.column_offsets:
        lefts.append(x)
        x += _GAP_PX if column is None else cell_px
        heading = "" if column is None else f"+{_number(column)}"
        canvas.text(x - cell_px / 2, y + 16, heading, anchor="middle", size_px=10, faint=True)
    y += 23
    for row in grid.row_offsets:
        if row is not None:
            canvas.text(left - 8, y + 16, _number(row), anchor="end", size_px=11, faint=True)
        for x, column in zip(lefts, grid.column_offsets, strict=True):
            if row is not None and column is not None:
                cell = cells[row + column]
                _draw_cell(canvas, (x, y, cell_px), cell, _look(cell, layout), labels[cell.offset])
            elif row is not None:
                canvas.text(x + _GAP_PX / 2, y + 16, "\u22ef", anchor="middle", faint=True)
            elif column is not None:
                canvas.text(x + cell_px / 2, y + 16, "\u22ee", anchor="middle", faint=True)
        y += _ROW_PX


def _draw_cell(
    canvas: Canvas, place: tuple[float, float, float], cell: Cell, look: Look, label: str
) -> None:
    x, y, width = place
    holders = " and ".join(str(one) for one in (cell.point, cell.other_point) if one is not None)
    tooltip = clipped(f"byte {cell.offset}: {holders}", 60) if holders else ""
    canvas.box(x, y, width - 2, _ROW_PX - 2, look, tooltip)
    if cell.is_highlighted:
        canvas.box(x + 1, y + 1, width - 4, _ROW_PX - 4, svg.HIGHLIGHT)
    if label:
        canvas.text(x + width / 2 - 1, y + 15, label, anchor="middle", size_px=_LABEL_SIZE_PX)


def _look(cell: Cell, layout: Layout) -> Look:
    size = layout.memory.allocation_size
    is_allocated = size is not None and 0 <= cell.offset < size
    if cell.point is None:
        in_span = size is None and layout.begin_offset <= cell.offset < layout.end_offset
        return svg.PADDING if is_allocated or in_span else svg.OUTSIDE
    if size is not None and not is_allocated:
        return svg.STRAY
    return svg.ELEMENT if cell.other_point is None else svg.SHARED


def _label(cell: Cell, layout: Layout) -> str:
    if cell.point is None or layout.offset_of(cell.point) != cell.offset:
        return ""
    label = ",".join(map(str, cell.point))
    return label if len(label) <= _MAX_LABEL_CHARS else ""


def _number(value: int) -> str:
    return clipped(str(value), 24)
