"""One kernel of Triton IR."""

import re
from collections.abc import Iterator, Sequence

from kmeta.analysis.accesses.search import Search
from kmeta.frontends.call import Call, Code, Mismatch, chosen_kernel
from kmeta.frontends.ttir import binding
from kmeta.frontends.ttir.control import parameters_of, run_block, run_function, symbol_of
from kmeta.frontends.ttir.memory import ACCESSES, READS
from kmeta.frontends.ttir.parser import ops_under, parse
from kmeta.frontends.ttir.scope import Scope, Walk
from kmeta.frontends.ttir.syntax import Op
from kmeta.symbolic.access import Access, Translation
from kmeta.symbolic.conditions import FALSE, TRUE
from kmeta.symbolic.terms import variable_below

_WIDENING = "cast to 64 bits before the arithmetic, as in `tl.program_id(0).to(tl.int64) * stride`"


class TritonCode(Code):
    LIMITS = (
        "Not checked: the values that are computed, reads of unwritten memory, races between a "
        "read and a write, a wrong stride that still lands on elements, and whether the kernel's "
        "shared memory fits. A device's limits are checked only if you name one."
    )
    SKIPS_EMPTY_GRID = True

    def __init__(self, text: str, name: str | None) -> None:
        self._functions: dict[str, Op] = {}
        for op in parse(text):
            blocks = [block for region in op.regions for block in region]
            members = (
                [one for block in blocks for one in block.ops] if op.name == "module" else [op]
            )
            for member in members:
                if member.name != "tt.func":
                    raise member.refusal("stands outside any function")
                if symbol_of(member) in self._functions:
                    raise member.refusal("has the name of an earlier function")
                self._functions[symbol_of(member)] = member
        public = [one for one, op in self._functions.items() if not op.text.startswith("private")]
        self.name = chosen_kernel(public, name)
        self._entry = self._functions[self.name]
        self._parameters = parameters_of(self._entry)

    def argument_names(self, descriptor_ranks: Sequence[int]) -> Sequence[str | None]:
        groups = binding.grouped(self._parameters, descriptor_ranks)[:-1]
        names = [group[0].name[1:] if group else None for group in groups]
        return [None if re.fullmatch(r"(arg)?\d*", name or "") else name for name in names]

    def mismatches(self, call: Call) -> Iterator[Mismatch]:
        return binding.mismatches(self._parameters, call.arguments)

    def translate(self, call: Call, search: Search) -> Translation:
        programs = [variable_below(extent) for extent in call.grid]
        walk = Walk(call.grid, programs, self._functions, search, run_block)
        accesses: list[Access] = []
        scope = Scope(walk, accesses, {}, TRUE if all(call.grid) else FALSE)
        run_function(self._entry, binding.bound_values(self._parameters, call.arguments), scope)
        return Translation(accesses, programs, walk.takes_locks, _WIDENING)

    def untranslated(self, doubt: str) -> Translation:
        ops = [op for op in ops_under(list(self._functions.values())) if op.name in ACCESSES]
        accesses = [Access(op.site, op.name not in READS, TRUE, doubt=doubt) for op in ops]
        return Translation(accesses or [Access(self._entry.site, True, TRUE, doubt=doubt)])
