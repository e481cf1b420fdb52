"""One kernel of a PTX text. Only its own body is parsed, and those of what it calls."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from kmeta.analysis.accesses.search import Search
from kmeta.core.errors import malformed
from kmeta.core.text import quoted
from kmeta.frontends import passing
from kmeta.frontends.call import Call, Code, Mismatch, chosen_kernel
from kmeta.frontends.ptx.blocks import UnstructuredError
from kmeta.frontends.ptx.control import run_function
from kmeta.frontends.ptx.flow import Flow
from kmeta.frontends.ptx.instructions import may_touch_memory
from kmeta.frontends.ptx.memory import READS
from kmeta.frontends.ptx.module import PtxModule
from kmeta.frontends.ptx.shared_memory import shared_memory_of
from kmeta.frontends.ptx.sites import Sites
from kmeta.frontends.ptx.state import State, Walk
from kmeta.frontends.ptx.symbols import Symbols
from kmeta.symbolic.access import Access, Site, Translation
from kmeta.symbolic.conditions import FALSE, TRUE

_WIDENING = "cast to 64 bits before the arithmetic, as in `(size_t)row * pitch`"


class _Module(PtxModule):
    def __init__(self, original: str) -> None:
        super().__init__(original)
        self._flows: dict[str, Flow] = {}

    def flow_of(self, name: str) -> Flow | None:
        if name in self.signatures and name not in self._flows:
            self._flows[name] = Flow(self.body_of(name))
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
        self._body = module.body_of(self.name)
        self._shared = shared_memory_of(module, self.name)
        self.max_registers = self._body.signature.directives.get("maxnreg", [None])[0]
        outermost = (one.places[-1][0] for one in self._body.instructions if one.places)
        self._sites = Sites(module.files, next(outermost, None))

    def declared(self) -> dict[str, Any]:
        return {
            **self._body.signature.figures(),
            "target": self._module.text.target,
            "shared_bytes": self._shared.static_bytes,
            "unlinked": not self._shared.is_complete,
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
            Symbols(self._body, module.variables, self._shared, call),
            search,
            self._sites,
            module.flow_of,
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
