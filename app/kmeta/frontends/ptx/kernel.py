"""One kernel of a PTX text. Only its own body is parsed, and those of what it calls."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from kmeta.analysis.chips import sm_number
from kmeta.core.errors import malformed
from kmeta.core.text import quoted
from kmeta.frontends import passing
from kmeta.frontends.call import Call, Code, Mismatch, Passed, chosen_kernel
from kmeta.frontends.common.blocks import UnstructuredError
from kmeta.frontends.common.clock import cells_of
from kmeta.frontends.common.effects import Effect
from kmeta.frontends.common.registers import Registers
from kmeta.frontends.ptx.control import run_function
from kmeta.frontends.ptx.declarations import Declaration, Variables
from kmeta.frontends.ptx.flow import PtxFlow, may_touch_memory
from kmeta.frontends.ptx.module import PtxModule
from kmeta.frontends.ptx.opcodes import effect_of
from kmeta.frontends.ptx.parameter_reads import ParameterRead, parameter_reads
from kmeta.frontends.ptx.shared_memory import shared_memory_of
from kmeta.frontends.ptx.sites import Sites
from kmeta.frontends.ptx.state import PtxWalk, Thread
from kmeta.frontends.ptx.symbols import Symbols
from kmeta.frontends.ptx.variables import symbol_mismatches
from kmeta.prover.prover import Prover
from kmeta.symbolic.conditions import FALSE, TRUE
from kmeta.trace.steps import Moment, Site, Step, Trace, unfollowed

_WIDENING = "cast to 64 bits before the arithmetic, as in `(size_t)row * pitch`"


class _Module(PtxModule):
    def __init__(self, original: str) -> None:
        super().__init__(original)
        self._flows: dict[tuple[str, bool, bool], PtxFlow] = {}

    def flow_of(self, name: str, call: Call) -> PtxFlow | None:
        key = name, call.is_thorough, call.follows_stores
        if name in self.signatures and key not in self._flows:
            self._flows[key] = PtxFlow(self.body_of(name), *key[1:])
        return self._flows.get(key)


# A file's kernels are mostly checked one after another.
_module = lru_cache(maxsize=2)(_Module)


def kernels_in(text: str) -> list[str]:
    return [head.name for head in _module(text).signatures.values() if head.is_kernel]


class PtxCode(Code):
    LANGUAGE = "ptx"

    def __init__(self, text: str, name: str | None) -> None:
        self._module = module = _module(text)
        self.name = chosen_kernel(kernels_in(text), name)
        self._body = module.body_of(self.name)
        self._shared = shared_memory_of(module, self.name)
        self.max_registers = next(iter(self._body.signature.directives.get("maxnreg", [])), None)
        self._sites = Sites(module.files)

    def declared(self) -> dict[str, Any]:
        return {
            **self._body.signature.figures(),
            "target": self._module.text.target,
            "shared_bytes": self._shared.static_bytes,
            "unlinked": not self._shared.is_complete,
        }

    @property
    def variables(self) -> Variables:
        """Those of the whole module."""
        return self._module.variables

    @property
    def parameters(self) -> list[Declaration]:
        return self._body.signature.parameters

    def parameter_reads(self) -> list[list[ParameterRead]]:
        return parameter_reads(self._body)

    def first_place(self) -> Site:
        """Of its first instruction that has a line of source."""
        placed = (item for item in self._body.instructions if item.places)
        return next((self._sites.of(instruction) for instruction in placed), Site(0))

    def mismatches(self, call: Call) -> Iterator[Mismatch]:
        declared, arguments = self._body.signature.parameters, self._as_declared(call).arguments
        kinds = [
            (item.size_bytes, "value" if item.type_letter == "f" else None) for item in declared
        ]
        yield from passing.mismatches(kinds, arguments)
        yield from symbol_mismatches(call.symbols, self._module.variables)
        if len(declared) == len(arguments):
            for parameter, argument in zip(declared, arguments, strict=True):
                if complaint := _complaint(parameter, argument):
                    message = f"{quoted(argument.name)} {complaint}"
                    yield Mismatch(argument.path, message, argument.name)

    def translate(self, call: Call, prover: Prover) -> Trace:
        if call.block is None:
            raise malformed("a launch of PTX needs a block", "/block")
        module, steps = self._module, list[Step]()
        symbols = Symbols(self._body, module.variables, self._shared, self._as_declared(call))
        walk = PtxWalk(
            prover=prover,
            symbols=symbols,
            sites=self._sites,
            target_number=sm_number(module.text.target) or 0,
            flow_of=partial(module.flow_of, call=call),
        )
        path = TRUE if all(call.grid + call.block) else FALSE
        try:
            flow = walk.flow_of(self.name)
            assert flow is not None
            run_function(Thread(walk, flow, steps, Registers(dict(cells_of(Moment()))), path))
        except UnstructuredError as error:
            line = self._sites.of(error.instruction).line
            return self.untranslated(f"{error}, as at line {line}")
        return Trace(
            steps,
            symbols.blocks,
            symbols.threads,
            symbols.thread_number,
            walk.tile_threads,
            has_clusters=symbols.cluster_blocks > 1,
            widening=_WIDENING,
        )

    def untranslated(self, reason: str) -> Trace:
        touching = [
            (self._sites.of(instruction), effect_of(instruction) is not Effect.READS)
            for instruction in self._body.instructions
            if may_touch_memory(instruction) and "param" not in instruction.words
        ]
        return unfollowed(touching, reason)

    def _as_declared(self, call: Call) -> Call:
        """An integer for a float parameter is that number, and not those bits."""
        arguments = list(call.arguments)
        for place, parameter in enumerate(self._body.signature.parameters[: len(arguments)]):
            value = arguments[place].value
            if parameter.type_letter == "f" and not parameter.is_array and value is not None:
                arguments[place] = replace(arguments[place], value=float(value))
        return replace(call, arguments=arguments)


def _complaint(parameter: Declaration, argument: Passed) -> str | None:
    takes_integer = parameter.type_letter in "su" and not parameter.is_array
    if isinstance(argument.value, float) and takes_integer:
        return f"is {argument.value}, where the kernel takes an integer or a pointer"
    return "has a descriptor, which only Triton takes" if argument.descriptor else None
