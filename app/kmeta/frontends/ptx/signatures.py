"""The kernels and functions of a PTX text, without their instructions."""

import re
from collections.abc import Iterator
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

from kmeta.core.budget import checkpoint
from kmeta.core.text import quoted
from kmeta.frontends.call import bad_code

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|"[^"\n]*"')
_TARGET = re.compile(r"^[ \t]*\.target\s+(?:\w+\s*,\s*)*?(sm_\d+[a-z]?)", re.MULTILINE)
_START = re.compile(r"\.(entry|func)\b")
_HEAD = re.compile(
    r"\s*+(?:\.attribute\s*\([^{;]*?\)\s*\)\s*)?(?:\(([^(){}]*+)\)\s*+)?([\w$%]++)\s*+"
    r"(?:\(([^(){}]*+)\))?((?:\.pragma[^;{}]*+;|[^{};()])*+)([{;])"
)
_DECLARATION = re.compile(r"(.*\s)([\w$%]++)\s*+((?:\[\s*+\w*+\s*+\]\s*+)*+)", re.DOTALL)
_TYPE = re.compile(r"\.([bsuf]|bf)(8|16|32|64|128)(x2)?\b")
_DIRECTIVE = re.compile(r"\.(\w+)([\s\d,]*)")
_BRACE = re.compile(r"[{}]")
# Up to this, where an argument lies is the same on every GPU.
_PORTABLE_ALIGNMENT_BYTES = 16


class Declaration(NamedTuple):
    """A parameter or a variable. An array with no stated length has no size."""

    name: str
    size_bytes: int | None
    alignment_bytes: int
    is_array: bool
    # b, s, u or f.
    type_letter: str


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
        for one in self.parameters:
            if end is None or one.alignment_bytes > _PORTABLE_ALIGNMENT_BYTES:
                offset = end = None
            else:
                offset = end + -end % one.alignment_bytes
                end = offset + (one.size_bytes or 0)
            arguments.append({"offset": offset, "size": one.size_bytes})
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
        text = original.rstrip("\0")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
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
        yield text[kept:]

    def _set_aside(self, found: re.Match[str]) -> str:
        if not found[0].startswith('"'):
            return " " + "\n" * found[0].count("\n")
        self.strings.append(found[0][1:-1])
        return f'"{len(self.strings) - 1}"'

    def line_at(self, position: int) -> int:
        return self.text.count("\n", 0, position) + 1

    def refusal(self, position: int, detail: str) -> Exception:
        return bad_code(self.line_at(position), detail)

    def signatures(self) -> Iterator[Signature]:
        """Of those that have a body."""
        position = 0
        while start := _START.search(self.text, position):
            checkpoint()
            if (head := _HEAD.match(self.text, start.end())) is None:
                raise self.refusal(start.start(), f"this {start[0]} is cut short or garbled")
            position = head.end()
            if head[5] == "{":
                position = self._end_of_body(position)
                results, parameters = (self._list(head[n], head.start()) for n in (1, 3))
                directives = {
                    name: [int(number[:20]) for number in re.findall(r"\d+", numbers)]
                    for name, numbers in _DIRECTIVE.findall(head[4])
                }
                body = head.end(), position
                yield Signature(head[2], start[1] == "entry", results, parameters, directives, body)

    def _end_of_body(self, start: int) -> int:
        """Mostly a brace at the start of a line, which saves visiting all the others."""
        depth, counted = 1, start
        while depth > 0 and (end := self.text.find("\n}", counted) + 1):
            if self.text.find(".entry", counted, end) >= 0:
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
        found = _DECLARATION.fullmatch(text.strip())
        if not found or (shape := _shape(found[1], found[3])) is None:
            raise self.refusal(position, f"{quoted(text.strip())} is no declaration")
        return Declaration(found[2], *shape)


def _next(text: str, character: str, start: int) -> int:
    return len(text) if (found := text.find(character, start)) < 0 else found


@lru_cache(maxsize=1_024)
def _shape(words: str, brackets: str) -> tuple[int | None, int, bool, str] | None:
    if re.search(r"\.(tex|sampler|surf)ref\b", words):
        return 8, 8, False, "b"
    # An alignment after .ptr is the pointee's.
    words, lengths = words.partition(".ptr")[0], re.findall(r"\[\s*(\w*)", brackets)
    of_type = _TYPE.search(words)
    if not of_type or not all(re.fullmatch(r"\d{0,12}", length) for length in lengths):
        return None
    lanes = int(vector[1]) if (vector := re.search(r"\.v([248])\b", words)) else 1
    item_bytes = int(of_type[2]) // 8 * lanes * (2 if of_type[3] else 1)
    aligned = re.search(r"\.align\s+([1-9]\d{0,8})", words)
    size = item_bytes * prod(map(int, lengths)) if all(lengths) else None
    return size, int(aligned[1]) if aligned else item_bytes, bool(lengths), of_type[1][-1]
