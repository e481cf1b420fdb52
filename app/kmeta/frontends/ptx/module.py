"""All that a PTX text has outside its bodies. A body is parsed when it is first asked for."""

import re

from kmeta.core.budget import checkpoint
from kmeta.core.limits import MAX_TEXT_CHARS
from kmeta.core.text import quoted
from kmeta.frontends.ptx.constants import count_in
from kmeta.frontends.ptx.declarations import MEMORY_SPACES, Declaration
from kmeta.frontends.ptx.parser import Body, parse_body
from kmeta.frontends.ptx.signatures import HEAD, NOTE, PtxText

_FILE = re.compile(r'\.file\s+(\d\w*)\s+"(\d+)"')
_STATEMENT = re.compile(
    rf"""\s*+(?:
        {NOTE} | \.version\s++[\d.]++ | \.address_size\s++\w++ | @@DWARF[^\n]*+
        | \.section\s++[\w.]++\s*+\{{[^{{}}]*+\}} | \.alias\b[\s\w$%,]*+;
        | (?P<linkage>\.(?:visible|extern|weak)\s*+)?(?P<function>\.(?:entry|func)\b)
        | (?P<variables>[^;]*+);
    )""",
    re.VERBOSE,
)


class PtxModule:
    def __init__(self, original: str) -> None:
        self.text = text = PtxText(original)
        self.signatures = {signature.name: signature for signature in text.signatures()}
        # Each with its state space.
        self.variables: dict[str, tuple[str, Declaration]] = {}
        # Whether other modules can name each function or kernel, as they are first declared.
        self.is_linked: dict[str, bool] = {}
        self.files = {
            count_in(number) or 0: text.strings[int(place)][:MAX_TEXT_CHARS]
            for number, place in _FILE.findall(text.text)
        }
        self._bodies: dict[str, Body] = {}
        position = 0
        while found := _STATEMENT.match(text.text, position):
            checkpoint()
            position = self._pass_function(found) if found["function"] else found.end()
            if found["variables"]:
                self._declare(found["variables"], found.start("variables"))
        if rest := text.text[position:].lstrip():
            start = len(text.text) - len(rest)
            raise text.refusal(start, f"{quoted(rest.rstrip())} is no directive or declaration")

    def body_of(self, name: str) -> Body:
        if name not in self._bodies:
            self._bodies[name] = parse_body(self.text, self.signatures[name], self.variables)
        return self._bodies[name]

    def _pass_function(self, start: re.Match[str]) -> int:
        """Gives the place after it."""
        if (head := HEAD.match(self.text.text, start.end())) is None:
            raise self.text.refusal(start.end(), "this function is cut short or garbled")
        self.is_linked.setdefault(head[2], bool(start["linkage"]))
        if head[5] != "{":
            return head.end()
        signature = self.signatures.get(head[2])
        if signature is None or signature.body[0] != head.end():
            raise self.text.refusal(start.end(), f"{quoted(head[2])} has two bodies")
        return signature.body[1] + 1

    def _declare(self, statement: str, position: int) -> None:
        for variable in self.text.declarations(statement, position):
            if variable.space not in MEMORY_SPACES or variable.range_length is not None:
                detail = "kmeta reads no register, slot or range outside a function, such as "
                raise self.text.refusal(position, detail + quoted(variable.name))
            self.variables[variable.name] = variable.space, variable
