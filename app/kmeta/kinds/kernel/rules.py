"""What can be wrong with a kernel as a whole. Paths count from the kernel."""

from collections.abc import Iterator
from itertools import combinations

from kmeta.analysis.layouts.overlap import overlap_of_arguments
from kmeta.analysis.nests.proof import Iterations
from kmeta.core.findings import Finding
from kmeta.core.layout import Layout
from kmeta.core.text import quoted
from kmeta.kinds.document import Target
from kmeta.kinds.kernel.bounds import ReferenceBounds
from kmeta.kinds.kernel.codes import finding
from kmeta.kinds.kernel.local_memory import budget_findings
from kmeta.kinds.kernel.nest import Nest, ParsedArgument
from kmeta.kinds.kernel.rounding import nest_rounding_findings, reference_rounding_findings
from kmeta.prover.solver import attempt


def kernel_findings(nest: Nest, target: Target) -> Iterator[Finding]:
    senseless = list(nest.senseless_loops())
    yield from senseless
    yield from nest_rounding_findings(nest)
    running = Iterations(nest.loops, nest.guards)
    for parsed in nest.arguments:
        yield from _document_findings(parsed, target)
        yield from _usage_findings(parsed)
        if not senseless:
            yield from _reference_findings(parsed, running)
    yield from _alias_findings(nest.arguments)
    yield from _binding_findings(nest.arguments)
    if target.device is not None:
        yield from budget_findings([one.argument for one in nest.arguments], target.device)


def _sensible_layout(parsed: ParsedArgument) -> Layout | None:
    view = parsed.argument.view
    return layout if view is not None and (layout := view.lower()).makes_sense else None


def _document_findings(parsed: ParsedArgument, target: Target) -> Iterator[Finding]:
    argument = parsed.argument
    if argument.doc is None:
        return
    if argument.view is not None and parsed.references:
        findings = argument.view.findings_in_use(
            target, may_be_written=bool(argument.writes), is_reached_whole=False
        )
    else:
        findings = argument.doc.findings(target)
    yield from (one.moved(f"{parsed.path}/doc") for one in findings)


def _usage_findings(parsed: ParsedArgument) -> Iterator[Finding]:
    argument, path, references = parsed
    name = quoted(argument.name)
    if argument.relation is not None:
        message = f"{name} has a relation, which is not checked; give reads and writes to prove it"
        yield finding("not_proved", f"{path}/relation", message)
    elif argument.doc is None and references:
        message = f"{name} has no doc, so there are no bounds to hold its references to"
        yield finding("not_proved", path, message)
    if argument.writes and argument.view is not None and argument.view.is_read_only:
        message = f"{name} is written, but its mode is read; give it a mode that writes"
        yield finding("write_to_read_only", f"{path}/writes", message)


def _reference_findings(parsed: ParsedArgument, running: Iterations) -> Iterator[Finding]:
    view, layout = parsed.argument.view, _sensible_layout(parsed)
    for reference in parsed.references:
        yield from reference_rounding_findings(reference, running)
        making = running.where(reference.guards)
        # Left open, this only costs a warning: the bounds are still held below.
        if attempt(making.any_runs) is False:
            message = (
                f"no iteration reaches {reference.text}, so nothing about it was checked; "
                "look at the loops' extents and the guards"
            )
            yield finding("never_runs", reference.path, message)
        elif view is not None and layout is not None:
            yield from ReferenceBounds(reference, layout, view.pointer_offset, making).findings()


def _alias_findings(arguments: list[ParsedArgument]) -> Iterator[Finding]:
    views = [(one, layout) for one in arguments if (layout := _sensible_layout(one)) is not None]
    for first, second in combinations(views, 2):
        (written, layout), (other, other_layout) = (
            (first, second) if first[0].argument.writes else (second, first)
        )
        if not written.argument.writes:
            continue
        if not (answer := overlap_of_arguments(layout, other_layout)):
            continue
        name, other_name = written.argument.name, other.argument.name
        if (seen := answer.witness) is not None:
            yield finding(
                "aliased_arguments",
                written.path,
                f"{quoted(name)} is written, and its element {seen.point} shares a byte with "
                f"element {seen.other_point} of {quoted(other_name)}; move them apart, unless "
                "the kernel is meant to work in place",
                {"argument": name, "other_argument": other_name, **seen.model_dump()},
            )
        else:
            question = f"whether {quoted(name)} shares bytes with {quoted(other_name)}"
            yield finding("not_proved", written.path, f"{question} is open: {answer.reason}")


def _binding_findings(arguments: list[ParsedArgument]) -> Iterator[Finding]:
    owners: dict[int, str] = {}
    for argument, path, _ in arguments:
        if argument.binding is None:
            continue
        if (owner := owners.setdefault(argument.binding, argument.name)) != argument.name:
            both = f"{quoted(owner)} and {quoted(argument.name)}"
            message = f"{both} both have the binding {argument.binding}; give each its own"
            yield finding("repeated_binding", f"{path}/binding", message)
