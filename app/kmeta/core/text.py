"""Putting numbers and users' text into messages."""

import reprlib
from collections.abc import Iterable

from kmeta.core.limits import MIB

_BRIEF = reprlib.Repr()
_BRIEF.maxlevel = 2
_BRIEF.maxstring = _BRIEF.maxother = 60


def printable(text: str) -> str:
    """The text on one line, with escapes for what a terminal, a log or XML would act on."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def clipped(text: str, max_chars: int) -> str:
    """The text made printable and cut to a length."""
    shown = printable(text[: max_chars + 1])
    return shown if len(shown) <= max_chars else shown[: max_chars - 1] + "…"


def quoted(value: object) -> str:
    """A short rendering of any input value, in JSON's words where they differ from Python's."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, int) and value.bit_length() > 256:
        return f"a {value.bit_length()}-bit number"
    return clipped(_BRIEF.repr(value), 80)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[str]) -> str:
    *most, last = [*names] or ["none"]
    return f"{', '.join(most)} and {last}" if most else last


def mebibytes(size_bytes: int) -> str:
    return f"{size_bytes // MIB} MiB"


def pointer(*parts: str | int) -> str:
    """An RFC 6901 JSON pointer."""
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in parts)


def suggestion(unknown: str, known: Iterable[str]) -> str:
    """A clause that offers the nearest known name, or lists them all where none is near."""
    import difflib

    by_folded = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(unknown[:64].lower(), by_folded, n=1)
    if nearest:
        return f"did you mean {quoted(by_folded[nearest[0]])}?"
    return f"known: {clipped(', '.join(by_folded.values()) or 'none', 400)}"
