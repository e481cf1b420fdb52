"""The kernels and functions of a PTX text, without their instructions."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from math import prod
from typing import Any, NamedTuple

from kmeta.core.budget import checkpoint
from kmeta.core.text import quoted
from kmeta.frontends.call import bad_code
from kmeta.frontends.ptx.constants import count_in
from kmeta.frontends.ptx.declarations import Declaration as Declaration
from kmeta.frontends.ptx.declarations import NoDeclarationError, declarations_in

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|"[^"\n]*"')
_TARGET = re.compile(r"\.target\s+(?:\w+\s*,\s*)*?(sm_\d+[a-z]?)")
_START = re.compile(r"\.(entry|func)\b")
HEAD = re.compile(
    r"\s*+(?:\.attribute\s*+\((?:[^()]|\([^()]*+\))*+\)\s*+)?(?:\(([^(){}]*+)\)\s*+)?([\w$%]++)\s*+"
    r"(?:\(([^(){}]*+)\))?((?:\.pragma[^;{}]*+;|[^{};()])*+)([{;])"
)
# A pattern for the directives that bear on no instruction. Most have no semicolon, and need not end
# their line.
NOTE = (
    r"(?:\.loc(?:\s++\d\w*+){2,3}(?:\s*+,\s*+function_name\s++[\w$.]++(?:\s*+\+\s*+\w++)?)?"
    r"(?:\s*+,\s*+inlined_at(?:\s++\d\w*+){3})?"
    r'|\.file\s++\d\w*+(?:\s*+,?\s*+(?:"\d++"|\d\w*+))++|\.target\s++\w++(?:\s*+,\s*+\w++)*+'
    r'|\.pragma(?:\s*+,?\s*+"\d++")++\s*+;|\#\s*+(?:line\s++)?\d++\s++"\d++"[\t\x20\d]*+)'
)
_DIRECTIVE = re.compile(r"\.(\w++)([^.]*+)")
_WITH_NUMBERS = {"maxntid", "reqntid", "reqnctapercluster", "maxclusterrank", "maxnreg"}
_BRACE = re.compile(r"[{}]")
_STRETCH_CHARS = 16_384
# Up to this, where an argument lies is the same on every GPU.
_PORTABLE_ALIGNMENT_BYTES = 16


class Signature(NamedTuple):
    name: str
    is_kernel: bool
    results: list[Declaration]
    parameters: list[Declaration]
    directives: dict[str, list[int]]
    # Where the text between its braces starts and ends.
    body: tuple[int, int]

    def figures(self) -> dict[str, Any]:
        """As the fields of a compiled kernel."""
        arguments: list[dict[str, int | None]] = []
        end: int | None = 0
        for parameter in self.parameters:
            if end is None or parameter.alignment_bytes > _PORTABLE_ALIGNMENT_BYTES:
                offset = end = None
            else:
                offset = end + -end % parameter.alignment_bytes
                end = offset + (parameter.size_bytes or 0)
            arguments.append({"offset": offset, "size": parameter.size_bytes})
        sizes = {name: [*numbers, 1, 1][:3] for name, numbers in self.directives.items() if numbers}
        return {
            "name": self.name,
            "format": "ptx",
            "arguments": arguments,
            "argument_bytes": end,
            "max_threads": prod(sizes["maxntid"]) if "maxntid" in sizes else None,
            "required_block": sizes.get("reqntid"),
            "cluster": sizes.get("reqnctapercluster"),
            "max_cluster_blocks": sizes.get("maxclusterrank", [None])[0],
            "cluster_required": "explicitcluster" in self.directives,
            "grid_in_clusters": "blocksareclusters" in self.directives,
        }


class PtxText:
    """`text` has no comments, and the lines of the original. `strings` are by their place in it."""

    def __init__(self, original: str) -> None:
        self.strings: list[str] = []
        # No body before this place ends with a brace at the start of a line.
        self._irregular_until = 0
        text = original.rstrip("\0")
        if "\r" in text:
            # Among line feeds, a lone CR is a space to ptxas, and does not end a comment.
            text = text.replace("\r\n", "\n").replace("\r", " " if "\n" in text else "\n")
        self.text = "".join(self._pieces(text))
        if (found := _TARGET.search(self.text)) is None:
            raise bad_code(1, "PTX should have a .target, such as sm_80")
        self.target = found[1]
        if self.text.count("{") != self.text.count("}"):
            raise self.refusal(len(self.text), "a brace has no partner; the text may be cut short")

    def _pieces(self, text: str) -> Iterator[str]:
        """A library has 100 MB of PTX, which `find` skips ten times as fast as a pattern does."""
        kept = position = 0
        slash = quote = -1
        while True:
            if slash < position:
                slash = _next(text, "/", position)
            if quote < position:
                quote = _next(text, '"', position)
            if (start := min(slash, quote)) == len(text):
                break
            position = start + 1
            if found := _COMMENT_OR_STRING.match(text, start):
                yield text[kept:start]
                yield self._set_aside(found)
                kept = position = found.end()
            elif start == quote:
                raise bad_code(text.count("\n", 0, start) + 1, "a string is not closed on its line")
        yield text[kept:]

    def _set_aside(self, found: re.Match[str]) -> str:
        if not found[0].startswith('"'):
            return " " + "\n" * found[0].count("\n")
        self.strings.append(found[0][1:-1])
        return f'"{len(self.strings) - 1}"'

    def line_at(self, position: int) -> int:
        stretch = position // _STRETCH_CHARS
        return self._first_lines[stretch] + self.text.count(
            "\n", stretch * _STRETCH_CHARS, position
        )

    @cached_property
    def _first_lines(self) -> list[int]:
        """Of each stretch, so that no body has to count its lines from the top."""
        starts = range(0, len(self.text), _STRETCH_CHARS)
        counts = (self.text.count("\n", start, start + _STRETCH_CHARS) for start in starts)
        return list(accumulate(counts, initial=1))

    def refusal(self, position: int, detail: str) -> Exception:
        return bad_code(self.line_at(position), detail)

    def signatures(self) -> Iterator[Signature]:
        """Of those that have a body."""
        position = 0
        while start := _START.search(self.text, position):
            checkpoint()
            if (head := HEAD.match(self.text, start.end())) is None:
                raise self.refusal(start.start(), f"this {start[0]} is cut short or garbled")
            position = head.end()
            if head[5] == "{":
                position = self._end_of_body(position)
                results, parameters = (self._list(head[n], head.start()) for n in (1, 3))
                directives = self._directives(head[4], head.start(4))
                body = head.end(), position
                yield Signature(head[2], start[1] == "entry", results, parameters, directives, body)

    def _end_of_body(self, start: int) -> int:
        """Mostly a brace at the start of a line, which saves visiting all the others."""
        depth, counted = 1, start
        while depth > 0 and start >= self._irregular_until:
            end = _next(self.text, "\n}", counted) + 1
            heads = (self.text.find(word, counted, end) for word in (".entry", ".func"))
            if end > len(self.text) or any(place >= 0 for place in heads):
                self._irregular_until = end
                break
            depth += self.text.count("{", counted, end) - self.text.count("}", counted, end + 1)
            if not depth:
                return end
            counted = end + 1
        depth = 1
        for brace in _BRACE.finditer(self.text, start):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                return brace.start()
        raise self.refusal(start, "this body is not closed")

    def _list(self, text: str | None, position: int) -> list[Declaration]:
        parts = text.split(",") if text and text.strip() else []
        return [self.declaration(part, position) for part in parts]

    def declaration(self, text: str, position: int) -> Declaration:
        declarations = self.declarations(text, position)
        if len(declarations) > 1:
            raise self.refusal(position, f"{quoted(text.strip())} should declare one name")
        return declarations[0]

    def declarations(self, text: str, position: int) -> list[Declaration]:
        try:
            return list(declarations_in(text))
        except NoDeclarationError:
            detail = f"{quoted(text.strip())} is no declaration or directive that kmeta reads"
            raise self.refusal(position, detail) from None

    def _directives(self, text: str, position: int) -> dict[str, list[int]]:
        directives: dict[str, list[int]] = {}
        for name, rest in _DIRECTIVE.findall(text):
            counts = [count_in(part) for part in rest.split(",")]
            numbers = [count for count in counts if count is not None]
            is_settled = directives.setdefault(name, numbers) == numbers
            if name in _WITH_NUMBERS and not (is_settled and len(numbers) == len(counts) <= 3):
                raise self.refusal(position, f".{name} should be there once, with plain numbers")
        return directives


def _next(text: str, wanted: str, start: int) -> int:
    return len(text) if (found := text.find(wanted, start)) < 0 else found
