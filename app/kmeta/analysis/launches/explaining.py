"""Each access as the prover sees it, for people."""

from collections.abc import Iterator

from kmeta.analysis.launches.wording import place_of
from kmeta.core.text import quoted
from kmeta.symbolic.printing import Printout
from kmeta.trace.steps import Abort, Access, Doubt, Trace


def explanation(trace: Trace) -> Iterator[str]:
    for step in trace.steps:
        terms = {}
        if isinstance(step, Access):
            heading = f"{'writes' if step.is_write else 'reads'} {quoted(step.region.name)}"
            terms = {"byte offset": step.offset, "bytes": step.size_bytes}
        elif isinstance(step, Doubt):
            heading = f"must not happen, as {step.reason}"
        elif isinstance(step, Abort):
            heading = step.deed
        else:
            continue
        printout = Printout(step.guard, *terms.values())
        yield f"{place_of(step)}{heading}"
        yield from (f"  {name}: {printout(term)}" for name, term in terms.items())
        yield f"  guard: {printout(step.guard)}"
        yield from (f"  where {line}" for line in printout.legend)
