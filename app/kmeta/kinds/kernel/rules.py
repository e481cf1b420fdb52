"""What can be wrong with a kernel as a whole."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from kmeta.analysis.layouts.overlap import are_comparable, overlap_for_finding
from kmeta.analysis.nests.proof import Iterations
from kmeta.core.findings import Finding
from kmeta.core.layout import Layout
from kmeta.core.text import quoted
from kmeta.kinds.document import Target
from kmeta.kinds.halide.buffer import Buffer
from kmeta.kinds.kernel.bounds import ArgumentBounds
from kmeta.kinds.kernel.codes import finding
from kmeta.kinds.kernel.model import Argument, Kernel
from kmeta.kinds.sycl.local import LocalAccessor


def kernel_findings(kernel: Kernel, target: Target) -> Iterator[Finding]:
    findings = _findings_by_argument(kernel, target)
    checks = target.entry_checks
    return findings if checks is None else iter(checks.in_order(list(findings)))


def _findings_by_argument(kernel: Kernel, target: Target) -> Iterator[Finding]:
    yield from kernel.senseless_loops()
    nest = kernel.nest()
    iterations = Iterations(nest.loops, nest.guards)
    layouts: dict[int, Layout] = {}
    for position, argument in enumerate(kernel.arguments):
        path = f"/doc/arguments/{position}"
        if argument.doc is not None:
            yield from (one.moved(f"{path}/doc") for one in argument.doc.findings(target))
        yield from _usage_findings(argument, path)
        if argument.view is not None and (layout := argument.view.lower()).makes_sense:
            layouts[position] = layout
            bounds = ArgumentBounds(argument, path, layout, iterations)
            yield from bounds.findings(nest.references[position])
    yield from _alias_findings(kernel, layouts)
    yield from _binding_findings(kernel)
    if target.device is not None:
        is_sycl = any(isinstance(argument.doc, LocalAccessor) for argument in kernel.arguments)
        needed, errc = kernel.local_memory_bytes(), "runtime" if is_sycl else None
        yield from target.device.over_budget(needed, "/doc/arguments", native_error=errc)


def _usage_findings(argument: Argument, path: str) -> Iterator[Finding]:
    name = quoted(argument.name)
    if argument.relation is not None:
        message = f"{name} has a relation, which is not checked; give reads and writes to prove it"
        yield finding("not_proved", f"{path}/relation", message)
    elif argument.doc is None and argument.references:
        message = f"{name} has no doc, so there are no bounds to hold its references to"
        yield finding("not_proved", path, message)
    if argument.writes and argument.view is not None and argument.view.is_read_only:
        message = f"{name} is written, but its mode is read; give it a mode that writes"
        yield finding("write_to_read_only", f"{path}/writes", message)


def _alias_findings(kernel: Kernel, layouts: dict[int, Layout]) -> Iterator[Finding]:
    for pair in combinations(layouts, 2):
        written, other = pair if kernel.arguments[pair[0]].writes else pair[::-1]
        if not kernel.arguments[written].writes:
            continue
        if not are_comparable(layouts[written], layouts[other]):
            continue
        views = [layouts[written], layouts[other]]
        # Comparable with one address means one allocation, whose start is each view's base.
        # Only a buffer's host says nothing about where the allocation starts.
        placed = [one for one in pair if layouts[one].address is not None]
        if len(placed) == 1 and not isinstance(kernel.arguments[placed[0]].doc, Buffer):
            views = [replace(view, address=layouts[placed[0]].address) for view in views]
        answer = overlap_for_finding(*views)
        path = f"/doc/arguments/{written}"
        name, other_name = kernel.arguments[written].name, kernel.arguments[other].name
        if (seen := answer.witness) is not None:
            yield finding(
                "aliased_arguments",
                path,
                f"{quoted(name)} is written, and its element {seen.point} shares a byte with "
                f"element {seen.other_point} of {quoted(other_name)}; move them apart, unless "
                "the kernel is meant to work in place",
                {"argument": name, "other_argument": other_name, **seen.model_dump()},
            )
        elif answer.overlaps == "unknown":
            question = f"whether {quoted(name)} shares bytes with {quoted(other_name)}"
            yield finding("not_proved", path, f"{question} is open: {answer.reason}")


def _binding_findings(kernel: Kernel) -> Iterator[Finding]:
    owners: dict[int, str] = {}
    for position, argument in enumerate(kernel.arguments):
        if argument.binding is None:
            continue
        if (owner := owners.setdefault(argument.binding, argument.name)) != argument.name:
            both = f"{quoted(owner)} and {quoted(argument.name)}"
            message = f"{both} both have the binding {argument.binding}; give each its own"
            yield finding("repeated_binding", f"/doc/arguments/{position}/binding", message)
