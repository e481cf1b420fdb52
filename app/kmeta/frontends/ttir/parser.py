"""Reading the text of Triton IR, which has one op on each line.

A region opens at a line's final "{" and closes at a line that starts with "}". The location of an
op follows its last region. Strings are set aside first, so that nothing in them counts as syntax.
"""

import re
from collections.abc import Iterator

from kmeta.core.budget import checkpoint
from kmeta.core.limits import MAX_CODE_NESTING
from kmeta.core.text import quoted
from kmeta.frontends.call import bad_code
from kmeta.frontends.common.places import site_in
from kmeta.frontends.ttir.locations import Locations, without_locations
from kmeta.frontends.ttir.syntax import Block, Op, Parameter, split_outside_brackets
from kmeta.frontends.ttir.types import read_type
from kmeta.trace.steps import Site

_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)("?)')
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")
_ALIAS = re.compile(r"([#!][\w.]+) = (.*)")
_OP = re.compile(r'(?:(%[-\w.$:%, ]*?) = )?(?:"(\d+)"|(module|\w+(?:\.\w+)+))(?![\w.])(.*)')
_RESULT = re.compile(r"(%[-\w.$]+)(?::([1-9]\d{0,2}))?")
_LABEL = re.compile(r"(\^\w+)(?:\((.*)\))?:")
_PARAMETER = re.compile(r"(%[-\w.$]+): ([^{]+)(\{.*\})?")
_DIVISIBILITY = re.compile(r"tt\.divisibility = ([1-9]\d{0,18})\b")
_HINT = re.compile(
    r"\btt\.(divisibility|contiguity|constancy) = dense<([^<>]*)> : tensor<[^<>]*>(?:, )?"
)
# Between two regions of one op.
_JOINTS = ("} else {", "} do {", "}, {")


def parse(text: str) -> list[Op]:
    """The ops at the top level."""
    return _Parser().parse(text)


def read_parameters(text: str, line_number: int) -> list[Parameter]:
    parameters = []
    for part in split_outside_brackets(text, ",") if text.strip() else []:
        if (found := _PARAMETER.fullmatch(part)) is None:
            raise bad_code(line_number, f"{quoted(part)} is no parameter")
        promise = _DIVISIBILITY.search(found[3] or "")
        divisibility = int(promise[1]) if promise else 1
        parameters.append(Parameter(found[1], read_type(found[2].strip()), divisibility))
    return parameters


def ops_under(ops: list[Op]) -> Iterator[Op]:
    for op in ops:
        yield op
        for region in op.regions:
            for block in region:
                yield from ops_under(block.ops)


class _Parser:
    def __init__(self) -> None:
        self._top: list[Op] = []
        self._open: list[Op] = []
        self._locations = Locations()
        self._placed: list[tuple[Op, str, list[str]]] = []

    def parse(self, text: str) -> list[Op]:
        number = 0
        for number, raw in enumerate(re.split(r"\r\n?|\n", text.rstrip()), 1):
            checkpoint()
            line, strings = _without_strings(raw, number)
            if line := line.partition("//")[0].strip():
                self._read_line(line, strings, number)
        if self._open:
            op = self._open[-1]
            detail = f"the text ends inside the {quoted(op.name)} of line {op.site.number}"
            raise bad_code(number, f"{detail}, so it was cut short")
        for op, location, strings in self._placed:
            op.site = site_in(op.site.number, self._locations.chain_of(location, strings, op))
        return self._top

    def _read_line(self, line: str, strings: list[str], number: int) -> None:
        if not self._open and (alias := _ALIAS.fullmatch(line)):
            self._locations.define(alias[1], alias[2], strings, number)
            return
        line, location = without_locations(line, number)
        if line.startswith("^"):
            self._start_block(line, number)
            return
        op = self._close(line, number) if line.startswith("}") else self._add(line, strings, number)
        if location and not line.endswith("{"):
            self._placed.append((op, location, strings))

    def _add(self, line: str, strings: list[str], number: int) -> Op:
        if (found := _OP.fullmatch(line)) is None:
            raise bad_code(number, f"expected an op, and found {quoted(line)}")
        name = found[3] or strings[int(found[2])]
        text, opens = found[4].strip(), line.endswith("{")
        op = Op(name, _results(found[1], number), text, strings, Site(number))
        op.text = text = _without_hints(text, op)
        (self._open[-1].regions[-1][-1].ops if self._open else self._top).append(op)
        if opens:
            op.text = text.removesuffix("{").removesuffix("(").strip()
            op.regions.append([Block()])
            self._open.append(op)
            if len(self._open) > MAX_CODE_NESTING:
                raise bad_code(number, f"regions are nested more than {MAX_CODE_NESTING} deep")
        if any(op.text.count(opening) != op.text.count(end) for opening, end in ("()", "[]", "{}")):
            raise op.refusal("has a bracket with no partner")
        return op

    def _close(self, line: str, number: int) -> Op:
        if not self._open:
            raise bad_code(number, "this brace closes nothing")
        if line in _JOINTS:
            self._open[-1].regions.append([Block()])
            return self._open[-1]
        if line.endswith("{") or "%" in line:
            raise bad_code(number, f"expected the end of a region, and found {quoted(line)}")
        op = self._open.pop()
        line = _without_hints(line, op)
        if line.startswith("})"):
            op.text += line[2:]
        return op

    def _start_block(self, line: str, number: int) -> None:
        if not self._open or (found := _LABEL.fullmatch(line)) is None:
            raise bad_code(number, f"expected a block's label, and found {quoted(line)}")
        region = self._open[-1].regions[-1]
        if not region[-1].label and not region[-1].ops:
            region.pop()
        region.append(Block(found[1], read_parameters(found[2] or "", number)))


def _without_hints(text: str, op: Op) -> str:
    if "dense<" not in text or not (hints := _HINT.findall(text)):
        return text
    for name, numbers in hints:
        op.hints[name] = [int(number) for number in re.findall(r"\d{1,19}", numbers)]
    return _HINT.sub("", text).replace(", }", "}").replace("{} ", "").replace(" {}", "")


def _results(text: str | None, number: int) -> list[str]:
    names: list[str] = []
    for part in text.split(", ") if text else []:
        if (found := _RESULT.fullmatch(part)) is None:
            raise bad_code(number, f"{quoted(part)} is no name for a result")
        names += [f"{found[1]}#{n}" for n in range(int(found[2]))] if found[2] else [found[1]]
    return names


def _without_strings(line: str, number: int) -> tuple[str, list[str]]:
    strings: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        if not found[2]:
            raise bad_code(number, "a string is not closed")
        strings.append(_unescaped(found[1]))
        return f'"{len(strings) - 1}"'

    is_plain = '"' not in line or line.lstrip().startswith("//")
    return (line if is_plain else _STRING.sub(set_aside, line)), strings


def _unescaped(text: str) -> str:
    """MLIR writes each byte that is not plain ASCII as a backslash and two hex digits."""
    data = _ESCAPE.sub(
        lambda found: bytes.fromhex(found[1].decode()) if len(found[1]) == 2 else found[1],
        text.encode(errors="replace"),
    )
    return data.decode(errors="replace")
