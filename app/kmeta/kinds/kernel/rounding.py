"""Divisions whose result would be another in C, which rounds towards 0 where kmeta rounds down."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from kmeta.analysis.expressions.guards import Division, Guard, Junction, deciding_divisions
from kmeta.analysis.nests.proof import Iterations
from kmeta.core.findings import Finding
from kmeta.core.text import clipped
from kmeta.kinds.kernel.bounds import when
from kmeta.kinds.kernel.codes import finding
from kmeta.kinds.kernel.nest import Nest, Reference
from kmeta.prover.solver import GaveUp, attempt


def nest_rounding_findings(nest: Nest) -> Iterator[Finding]:
    for path, division in nest.loop_divisions:
        yield from _first_difference([(division, [])], Iterations([], []), path)
    in_guards = deciding_divisions(Junction("and", tuple(nest.guards)))
    yield from _first_difference(in_guards, Iterations(nest.loops, []), "/where")


def reference_rounding_findings(reference: Reference, running: Iterations) -> Iterator[Finding]:
    divisions = [one for guard in reference.guards for one in deciding_divisions(guard)]
    divisions += [(division, reference.guards) for division in reference.divisions]
    return _first_difference(divisions, running, reference.path)


def _first_difference(
    divisions: Iterable[tuple[Division, Sequence[Guard]]], running: Iterations, path: str
) -> Iterator[Finding]:
    for division, context in divisions:
        iteration = attempt(partial(running.where(context).rounding_otherwise, division))
        if iteration is None:
            continue
        dividend = clipped(division.dividend.text(), 80)
        if isinstance(iteration, GaveUp):
            question = f"whether the dividend {dividend} can be negative"
            yield finding("not_proved", path, f"{question} is open: {iteration.reason}")
            return
        value, divisor = division.dividend.value_at(iteration), division.divisor
        quotient, remainder = divmod(value, divisor)
        yield finding(
            "rounding_differs",
            path,
            f"the dividend {dividend} is {value}{when(iteration)}. Divided by {divisor}, kmeta "
            f"makes that {quotient} with the remainder {remainder}, but C makes it {quotient + 1} "
            f"with the remainder {remainder - divisor}; add a multiple of {divisor} to it first",
            {"iteration": iteration, "dividend": value, "divisor": divisor},
        )
        return
