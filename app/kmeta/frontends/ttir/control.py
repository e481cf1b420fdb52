"""Running blocks: branches, early returns, calls, and ops that are not known."""

import re
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from kmeta.core.budget import check_work
from kmeta.core.limits import MAX_CODE_NESTING
from kmeta.core.text import quoted
from kmeta.frontends.common.effects import Effect
from kmeta.frontends.ttir import (
    bit_counts,
    descriptors,
    floats,
    hints,
    integers,
    loops,
    memory,
    reductions,
    shapes,
)
from kmeta.frontends.ttir.opcodes import effect_of
from kmeta.frontends.ttir.parser import read_parameters
from kmeta.frontends.ttir.scope import Handler, Scope
from kmeta.frontends.ttir.syntax import VALUE, Block, Op, Parameter, split_outside_brackets
from kmeta.frontends.ttir.types import BOOL
from kmeta.frontends.ttir.values import Value, chosen_value, constant
from kmeta.symbolic.conditions import TRUE, Condition, any_path
from kmeta.trace.order import Barrier
from kmeta.trace.steps import Abort

_TERMINATORS = {
    "tt.return",
    "cf.br",
    "cf.cond_br",
    "scf.yield",
    "scf.condition",
    "tt.reduce.return",
    "tt.scan.return",
}
_SUCCESSOR = re.compile(r"(\^\w+)(?:\(([^)]*)\))?")
_SYMBOL = r'@(?:"(\d+)"|([\w.$]+))'

# A way into a block or out of a function: when it is taken, and the values that come along.
Arrival = tuple[Condition, Sequence[Value]]


def symbol_of(op: Op) -> str:
    found = op.part(_SYMBOL, "a function's name")
    return found[2] or op.strings[int(found[1])]


def parameters_of(function: Op) -> list[Parameter]:
    text = function.part(rf"{_SYMBOL}(\(.*)", "parameters")[3]
    inner = split_outside_brackets(text, "->")[0].partition(") attributes")[0].removesuffix(")")
    return read_parameters(inner[1:], function.site.number)


def run_block(block: Block, scope: Scope) -> Op | None:
    """Gives the op that ends the block, if there is one."""
    for op in block.ops:
        check_work()
        if op.name in _TERMINATORS:
            if op is not block.ops[-1]:
                raise op.refusal("is not the last op of its block")
            return op
        results = _HANDLERS.get(op.name, _unknown)(op, scope)
        scope.define(op, op.results, hints.with_promises(op, results, scope))
        if results and scope.steps is not None:
            scope.walk.uniform_values.makers.setdefault(
                id(results[0]), (results[0], op, scope.value)
            )
    return None


def run_function(function: Op, arguments: Sequence[Value], caller: Scope) -> list[Arrival]:
    """Gives the ways in which it returns."""
    if len(function.regions) != 1:
        raise function.refusal("should have one body")
    [blocks] = function.regions
    scope = replace(caller, values=ChainMap(), nesting=caller.nesting + 1)
    scope.define(function, [parameter.name for parameter in parameters_of(function)], arguments)
    try:
        in_order = _in_order(function, blocks)
    except CycleError:
        scope.doubt_all(function, "its blocks form a loop, which kmeta does not follow")
        return []
    arrivals: dict[str, list[Arrival]] = {blocks[0].label: [(scope.path, [])]}
    returns: list[Arrival] = []
    for block in in_order:
        if (ways := arrivals.get(block.label)) is None:
            continue
        inner = replace(scope, path=any_path(when for when, _ in ways))
        names = [parameter.name for parameter in block.parameters]
        inner.define(function, names, _merged(function, ways, inner))
        last = run_block(block, inner)
        if last is None or not last.name.startswith(("cf.", "tt.return")):
            raise (block.ops[-1] if block.ops else function).refusal("is not followed by a return")
        if last.name == "tt.return":
            returns.append((inner.path, inner.operand_values(last)))
        for label, way in _branches(last, inner):
            arrivals.setdefault(label, []).append(way)
    return returns


def _in_order(function: Op, blocks: list[Block]) -> list[Block]:
    by_label = {block.label: block for block in blocks}
    if len(by_label) < len(blocks):
        raise function.refusal("has two blocks of one name")
    sorter = TopologicalSorter[str]({label: [] for label in by_label})
    for block in blocks:
        for label, _ in _SUCCESSOR.findall(block.ops[-1].text) if block.ops else []:
            if label not in by_label:
                raise block.ops[-1].refusal(f"goes to {quoted(label)}, which is no block")
            sorter.add(label, block.label)
    return [by_label[label] for label in sorter.static_order()]


def _branches(op: Op, scope: Scope) -> list[tuple[str, Arrival]]:
    conditions = [TRUE] if op.name == "cf.br" else []
    if op.name == "cf.cond_br":
        condition = scope.tensor(op, op.part(r"^(%\S+),", "a condition")[1], BOOL).truth_at()
        conditions = [condition, ~condition]
    successors = _SUCCESSOR.findall(op.text)
    if len(successors) != len(conditions):
        raise op.refusal(f"should go to {len(conditions)} blocks")
    return [
        (label, (scope.path & when, [scope.value(op, name) for name in VALUE.findall(passed)]))
        for (label, passed), when in zip(successors, conditions, strict=True)
    ]


def _merged(op: Op, ways: Sequence[Arrival], scope: Scope) -> list[Value]:
    values = list(ways[-1][1])
    for when, others in reversed(ways[:-1]):
        if len(others) != len(values):
            raise op.refusal("gives different numbers of values on its paths")
        pairs = zip(others, values, strict=True)
        values = [chosen_value(constant(BOOL, when), *pair, scope.opaque(op)) for pair in pairs]
    return values


def _if(op: Op, scope: Scope) -> list[Value]:
    if not op.operands or len(op.regions) not in (1, 2) or any(len(arm) != 1 for arm in op.regions):
        raise op.refusal("should have a condition, and one or two blocks")
    condition = scope.tensor(op, op.operands[0], BOOL).truth_at()
    ways = [
        (when, loops.yielded(region[0], scope.inner(when)))
        for when, region in zip((condition, ~condition), op.regions, strict=False)
    ]
    return _merged(op, ways, scope)


def _call(op: Op, scope: Scope) -> list[Value]:
    function = scope.walk.functions.get(name := symbol_of(op))
    if function is None or not function.regions or scope.nesting > MAX_CODE_NESTING:
        scope.doubt_all(op, f"the call of {quoted(name)} has no body, or calls nest too deeply")
        return scope.opaque_results(op)
    returns = run_function(function, scope.operand_values(op), scope)
    return _merged(op, returns, scope) if returns else scope.opaque_results(op)


def _assert(op: Op, scope: Scope) -> list[Value]:
    of_type = op.types[0] if op.types else BOOL
    if not of_type.is_bool or not op.operands:
        raise op.refusal("should have a condition")
    holds = scope.tensor(op, op.operands[0], of_type)
    if scope.steps is not None:
        lane = scope.walk.lane(of_type.shape)
        fails = scope.path & ~holds.truth_at(lane)
        message = f" ({quoted(op.strings[0])})" if op.strings and op.strings[0] else ""
        scope.note(Abort(op.site, fails, scope.trips, lane, deed=f"fails an assert{message}"))
    return []


def _barrier(op: Op, scope: Scope) -> list[Value]:
    scope.note(Barrier(op.site, scope.path, scope.trips))
    return []


def _library_handler(op: Op) -> Handler | None:
    return floats.library_handler(op) or bit_counts.library_handler(op)


def _unknown(op: Op, scope: Scope) -> list[Value]:
    scope.operand_values(op)
    effect = effect_of(op)
    if effect is Effect.COMPUTES and (handler := _library_handler(op)):
        return list(handler(op, scope))
    reason = f"kmeta does not follow {quoted(op.name)}, which may touch memory"
    if effect in (Effect.READS, Effect.WRITES):
        scope.doubt(op, reason, is_write=effect is Effect.WRITES)
    elif not effect.is_harmless and effect is not Effect.ORDERS:
        scope.doubt_all(op, reason)
    return scope.opaque_results(op)


_HANDLERS: dict[str, Handler] = {
    **integers.HANDLERS,
    **bit_counts.HANDLERS,
    **floats.HANDLERS,
    **shapes.HANDLERS,
    **memory.HANDLERS,
    **descriptors.HANDLERS,
    **loops.HANDLERS,
    **reductions.HANDLERS,
    "scf.if": _if,
    "tt.call": _call,
    "tt.assert": _assert,
    "cf.assert": _assert,
    "gpu.barrier": _barrier,
    "ttg.barrier": _barrier,
    "llvm.intr.assume": hints.assume,
}
