"""The names of a kernel's parameters, which PTX lacks, from its source. They are only labels."""

import re
from pathlib import Path

from kmeta.checking.sources import source_path
from kmeta.core.limits import MAX_CODE_CHARS
from kmeta.core.symbols import bare_name
from kmeta.frontends.ptx.kernel import PtxCode
from kmeta.wire.formats import decode_text

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_BRACKETED = re.compile(r"<[^<>()]*>|\[[^\[\]]*\]")
_NAME = re.compile(r"[\w*&]\s*[\s*&]([A-Za-z_]\w*)\s*(?:=.*)?$", re.DOTALL)


def parameter_names(code: PtxCode) -> list[str]:
    """By position where the source is not at hand, or does not plainly give them."""
    names = _declared_names(code)
    is_plain = len(set(names) - {""}) == len(names) == len(code.parameters)
    return names if is_plain else [f"arg{place}" for place in range(len(code.parameters))]


def _declared_names(code: PtxCode) -> list[str]:
    site = code.first_place()
    file, line = site.callers[-1] if site.callers else (site.file, site.line)
    path = source_path(file) if file else None
    if path is None or line is None or Path(path).stat().st_size > MAX_CODE_CHARS:
        return []
    text = decode_text(Path(path).read_bytes(), errors="replace")
    text = _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), text)
    definitions = re.finditer(
        rf"\b{re.escape(bare_name(code.name))}\s*\(([^(){{}};]*)\)\s*\{{", text
    )
    earlier = [found[1] for found in definitions if text.count("\n", 0, found.start()) < line]
    declared, count = earlier[-1] if earlier else "", 1
    while count:
        declared, count = _BRACKETED.subn(" ", declared)
    return [found[1] if (found := _NAME.search(item)) else "" for item in declared.split(",")]
