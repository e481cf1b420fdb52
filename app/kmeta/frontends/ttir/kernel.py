"""One kernel of Triton IR."""

import re
from collections import ChainMap
from collections.abc import Iterator, Sequence

from kmeta.frontends.call import Call, Code, Mismatch, Passed, chosen_kernel
from kmeta.frontends.common.effects import Effect
from kmeta.frontends.ttir import binding
from kmeta.frontends.ttir.control import parameters_of, run_block, run_function, symbol_of
from kmeta.frontends.ttir.opcodes import effect_of
from kmeta.frontends.ttir.parser import ops_under, parse
from kmeta.frontends.ttir.scope import Scope, Walk
from kmeta.frontends.ttir.syntax import Op
from kmeta.prover.prover import Prover
from kmeta.symbolic.conditions import FALSE, TRUE
from kmeta.trace.steps import Step, Trace, block_numbers, unfollowed

_WIDENING = "cast to 64 bits before the arithmetic, as in `tl.program_id(0).to(tl.int64) * stride`"


def _functions_in(text: str) -> dict[str, Op]:
    functions: dict[str, Op] = {}
    for op in parse(text):
        blocks = [block for region in op.regions for block in region]
        members = (
            [inner for block in blocks for inner in block.ops] if op.name == "module" else [op]
        )
        for member in members:
            if member.name != "tt.func":
                raise member.refusal("stands outside any function")
            if symbol_of(member) in functions:
                raise member.refusal("has the name of an earlier function")
            functions[symbol_of(member)] = member
    return functions


def _public(functions: dict[str, Op]) -> list[str]:
    return [name for name, op in functions.items() if not op.text.startswith("private")]


def kernels_in(text: str) -> list[str]:
    return _public(_functions_in(text))


class TritonCode(Code):
    LANGUAGE = "triton"

    def __init__(self, text: str, name: str | None) -> None:
        self._functions = _functions_in(text)
        self.name = chosen_kernel(_public(self._functions), name)
        self._entry = self._functions[self.name]
        self.parameters = parameters_of(self._entry)

    def argument_names(self, descriptor_ranks: Sequence[int]) -> Sequence[str | None]:
        groups = binding.grouped(self.parameters, descriptor_ranks)[:-1]
        names = [group[0].name[1:] if group else None for group in groups]
        return [None if re.fullmatch(r"(arg)?\d*", name or "") else name for name in names]

    def in_order(self, arguments: Sequence[Passed]) -> Sequence[Passed]:
        return binding.by_name(self.parameters, arguments) or arguments

    def mismatches(self, call: Call) -> Iterator[Mismatch]:
        yield from binding.mismatches(self.parameters, call.arguments)
        for symbol in call.symbols:
            yield Mismatch(
                symbol.path, "Triton IR has no variables for symbols to set", symbol.name
            )

    def translate(self, call: Call, prover: Prover) -> Trace:
        programs, steps = block_numbers(call.grid, "program"), list[Step]()
        walk = Walk(call.grid, programs, self._functions, prover, run_block)
        scope = Scope(walk, steps, ChainMap(), TRUE if all(call.grid) else FALSE)
        unread_floats = set[str]()
        values = binding.bound_values(self.parameters, call.arguments, unread_floats)
        walk.uniform_values.note_arguments(values)
        run_function(self._entry, values, scope)
        return Trace(
            steps,
            programs,
            widening=_WIDENING,
            unread_floats=frozenset(unread_floats),
        )

    def untranslated(self, reason: str) -> Trace:
        effects = ((op.site, effect_of(op)) for op in ops_under(list(self._functions.values())))
        touching = [
            (site, effect is Effect.WRITES)
            for site, effect in effects
            if effect in (Effect.READS, Effect.WRITES)
        ]
        return unfollowed(touching, reason)
