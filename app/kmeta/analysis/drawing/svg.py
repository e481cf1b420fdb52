"""An SVG canvas, and the looks that the pictures share.

Styling is in attributes, so that a page with a strict content security policy can show it.
"""

from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from kmeta.core.text import printable

INK = "#1c2530"
FAINT_INK = "#566270"
MARGIN_PX = 16
# The widest that a character of a common monospace font is, in ems.
CHAR_EMS = 0.61


class Look(NamedTuple):
    """Each look differs in pattern or outline as well as in colour."""

    label: str
    fill: str
    stroke: str
    stroke_px: float = 1
    dashes: str = "none"


ELEMENT = Look("element", "#cfe2f7", "#4a78a8")
PADDING = Look("padding", "url(#dots)", "#aab2bc")
OUTSIDE = Look("other memory", "#fff", "#c3c9d1", dashes="3 3")
SHARED = Look("overlap", "url(#stripes)", "#9a6700")
STRAY = Look("out of bounds", "url(#crosses)", "#b3261e")
HIGHLIGHT = Look("highlighted crop", "none", "#0b5d2e", 3)
SPAN = ELEMENT._replace(label="span of the view")
ALLOCATION = PADDING._replace(label="allocation")
_LEGEND_ORDER = (ELEMENT, SPAN, PADDING, ALLOCATION, HIGHLIGHT, SHARED, STRAY, OUTSIDE)

_PATTERNS = (
    '<defs><pattern id="dots" width="6" height="6" patternUnits="userSpaceOnUse">'
    '<path d="M0 0h6v6H0z" fill="#f1f3f5"/><circle cx="3" cy="3" r=".9" fill="#8b95a1"/></pattern>'
    '<pattern id="stripes" width="7" height="7" patternUnits="userSpaceOnUse">'
    '<path d="M0 0h7v7H0z" fill="#fff0c2"/>'
    '<path d="M-1 1l2-2M0 7l7-7M6 8l2-2" stroke="#e0ac32" stroke-width="1.3"/></pattern>'
    '<pattern id="crosses" width="8" height="8" patternUnits="userSpaceOnUse">'
    '<path d="M0 0h8v8H0z" fill="#fde3e0"/><path d="M0 0l8 8M8 0L0 8" stroke="#ec8f87"/>'
    "</pattern></defs>"
)


def text_width_px(text: str, size_px: int = 12) -> float:
    return len(text) * size_px * CHAR_EMS


def _as_text(text: str) -> str:
    return escape(printable(text))


class Canvas:
    """Grows to hold what is drawn on it, and remembers which looks its legend must explain."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._shapes: list[str] = []
        self._looks: set[Look] = set()
        self._right_px = self.bottom_px = 0.0
        self.text(MARGIN_PX, 26, title, size_px=14, bold=True)

    def box(
        self, x: float, y: float, width: float, height: float, look: Look, tooltip: str = ""
    ) -> None:
        self._looks.add(look)
        self._cover(x + width, y + height)
        outline = f' stroke-width="{look.stroke_px:g}"' if look.stroke_px != 1 else ""
        outline += f' stroke-dasharray="{look.dashes}"' if look.dashes != "none" else ""
        ending = f"><title>{_as_text(tooltip)}</title></rect>" if tooltip else "/>"
        self._shapes.append(
            f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" '
            f'fill="{look.fill}" stroke="{look.stroke}"{outline}{ending}'
        )

    def text(
        self,
        x: float,
        y: float,
        text: str,
        *,
        anchor: str = "start",
        size_px: int = 12,
        bold: bool = False,
        faint: bool = False,
    ) -> None:
        share_to_the_right = {"start": 1, "middle": 0.5, "end": 0}[anchor]
        self._cover(x + text_width_px(text, size_px) * share_to_the_right, y + 4)
        style = f' text-anchor="{anchor}"' if anchor != "start" else ""
        style += f' font-size="{size_px}"' if size_px != 12 else ""
        style += ' font-weight="bold"' if bold else ""
        style += f' fill="{FAINT_INK}"' if faint else ""
        self._shapes.append(f'<text x="{x:.0f}" y="{y:.0f}"{style}>{_as_text(text)}</text>')

    def guide(self, x: float, top: float, bottom: float) -> None:
        self._shapes.append(f'<path d="M{x:.0f} {top:.0f}V{bottom:.0f}" stroke="#d5dae0"/>')

    def finish(self, notes: Iterable[str] = ()) -> str:
        x, y = float(MARGIN_PX), self.bottom_px + 18
        for look in sorted(self._looks, key=_LEGEND_ORDER.index):
            self.box(x, y, 24, 16, look)
            self.text(x + 31, y + 12, look.label)
            x += text_width_px(look.label) + 52
        for note in notes:
            self.text(MARGIN_PX, self.bottom_px + 17, note, size_px=11, faint=True)
        width, height = round(self._right_px + MARGIN_PX), round(self.bottom_px + MARGIN_PX)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" role="img" fill="{INK}" font-size="12" '
            'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">'
            f"<title>{_as_text(self._title)}</title>{_PATTERNS}"
            f'<rect width="{width}" height="{height}" fill="#fff"/>{"".join(self._shapes)}</svg>\n'
        )

    def _cover(self, right_px: float, bottom_px: float) -> None:
        self._right_px = max(self._right_px, right_px)
        self.bottom_px = max(self.bottom_px, bottom_px)
