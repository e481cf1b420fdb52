"""One kernel of a PTX text. Only its own body is parsed, and those of what it calls."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from kmeta.analysis.accesses.search import Search
from kmeta.core.errors import malformed
from kmeta.core.limits import MAX_TEXT_CHARS
from kmeta.core.text import quoted
from kmeta.frontends import passing
from kmeta.frontends.call import Call, Code, Mismatch, chosen_kernel
from kmeta.frontends.ptx.blocks import UnstructuredError
from kmeta.frontends.ptx.control import run_function
from kmeta.frontends.ptx.flow import Flow
from kmeta.frontends.ptx.instructions import may_touch_memory
from kmeta.frontends.ptx.memory import READS
from kmeta.frontends.ptx.parser import SPACE, parse_body
from kmeta.frontends.ptx.signatures import Declaration, PtxText
from kmeta.frontends.ptx.sites import Sites
from kmeta.frontends.ptx.state import State, Walk
from kmeta.frontends.ptx.symbols import Symbols, shared_arrays
from kmeta.symbolic.access import Access, Site, Translation
from kmeta.symbolic.conditions import FALSE, TRUE

_FILE = re.compile(r'\.file\s+(\d{1,9})\s+"(\d+)"')
_WIDENING = "cast to 64 bits before the arithmetic, as in `(size_t)row * pitch`"


class _Module:
    def __init__(self, original: str) -> None:
        self.text = text = PtxText(original)
        self.signatures = {one.name: one for one in text.signatures()}
        self.variables: dict[str, tuple[str, Declaration]] = {}
        self.files = {
            int(number): text.strings[int(place)][:MAX_TEXT_CHARS]
            for number, place in _FILE.findall(text.text)
        }
        edges = [
            0,
            *sorted(edge for one in self.signatures.values() for edge in one.body),
            len(text.text),
        ]
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            for statement in text.text[start:end].split(";")[:-1]:
                self._declare(statement.partition("=")[0].rstrip().rpartition("\n")[2], start)
        self._flows: dict[str, Flow] = {}

    def _declare(self, line: str, position: int) -> None:
        if (space := SPACE.search(line)) and "(" not in line.replace(".attribute(.managed)", ""):
            declared = self.text.declaration(line, position)
            self.variables[declared.name] = space[1], declared

    def flow_of(self, name: str) -> Flow | None:
        if name in self.signatures and name not in self._flows:
            self._flows[name] = Flow(parse_body(self.text, self.signatures[name]))
        return self._flows.get(name)


# A file's kernels are mostly checked one after another.
_module = lru_cache(maxsize=2)(_Module)


class PtxCode(Code):
    LIMITS = (
        "The verdict is about the PTX, not the source. A function's local arrays count as one, and "
        "so do the pieces of dynamic shared memory. Not checked: races, reads of unwritten memory, "
        "and a wrong stride that still lands on elements. A device's limits are checked only if "
        "you name one."
    )

    def __init__(self, text: str, name: str | None) -> None:
        self._module = module = _module(text)
        self.name = chosen_kernel(
            [one.name for one in module.signatures.values() if one.is_kernel], name
        )
        self._body = parse_body(module.text, module.signatures[self.name])
        outermost = (one.places[-1][0] for one in self._body.instructions if one.places)
        self._sites = Sites(module.files, next(outermost, None))

    def declared(self) -> dict[str, Any]:
        arrays = shared_arrays(self._body, self._module.variables)
        shared_bytes = sum(array.size_bytes or 0 for array in arrays)
        return {
            **self._body.signature.figures(),
            "target": self._module.text.target,
            "shared_bytes": shared_bytes,
        }

    def mismatches(self, call: Call) -> Iterator[Mismatch]:
        declared = self._body.signature.parameters
        kinds = [(one.size_bytes, "value" if one.type_letter == "f" else None) for one in declared]
        yield from passing.mismatches(kinds, call.arguments)
        for parameter, argument in zip(declared, call.arguments, strict=False):
            complaint = "has a descriptor, which only Triton takes" if argument.descriptor else None
            if (
                isinstance(argument.value, float)
                and parameter.type_letter in "su"
                and not parameter.is_array
            ):
                complaint = f"is {argument.value}, where the kernel takes an integer or a pointer"
            if complaint and len(declared) == len(call.arguments):
                yield Mismatch(argument.path, f"{quoted(argument.name)} {complaint}", argument.name)

    def translate(self, call: Call, search: Search) -> Translation:
        if call.block is None:
            raise malformed("a launch of PTX needs a block", "/block")
        module, accesses = self._module, list[Access]()
        walk = Walk(
            Symbols(self._body, module.variables, call), search, self._sites, module.flow_of
        )
        try:
            flow = Flow(self._body)
            run_function(
                State(walk, flow, accesses, {}, TRUE if all(call.grid + call.block) else FALSE)
            )
        except UnstructuredError as error:
            return self.untranslated(
                f"{error}, as at line {self._sites.of(error.instruction).line}"
            )
        return Translation(accesses, widening=_WIDENING)

    def untranslated(self, doubt: str) -> Translation:
        touching = [
            one
            for one in self._body.instructions
            if may_touch_memory(one) and "param" not in one.words
        ]
        sites = [(self._sites.of(one), one.name not in READS) for one in touching] or [
            (Site(0), True)
        ]
        return Translation([Access(site, is_write, TRUE, doubt=doubt) for site, is_write in sites])
