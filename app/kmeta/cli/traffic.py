"""The command and the option that say which line is slow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kmeta.cli.invocation import Invocation, operation_command
from kmeta.core.errors import KmetaError
from kmeta.core.text import counted, printable, quoted

if TYPE_CHECKING:
    from kmeta.analysis.launches.traffic.results import TrafficCounts, TrafficResult
    from kmeta.kinds.launch.model import Launch

traffic_option = click.option(
    "--traffic", is_flag=True, help="For CUDA: count the sectors and bank conflicts of each line."
)


@operation_command(source="file")
def traffic(run: Invocation) -> None:
    """Say which lines of a saved CUDA launch waste memory traffic.

    kmeta check -o saves a launch, and kmeta check --traffic counts one without saving it.

    \b
    Example:
      kmeta traffic strided.json
    """
    result = run.calls.traffic(run.document())
    run.show(result, traffic_lines(result, [Path(run.file or "").parent]))


class LargestLaunches:
    """Of each CUDA kernel of a program, the launch with the most threads."""

    def __init__(self) -> None:
        self._by_kernel: dict[str | None, Launch] = {}

    def note(self, launch: Launch) -> None:
        if launch.code is not None:
            rivals = launch, self._by_kernel.get(launch.name, launch)
            self._by_kernel[launch.name] = max(rivals, key=_threads)

    def counted(self) -> list[tuple[Launch, TrafficResult]]:
        """The most wasteful first."""
        from kmeta.kinds.launch.traffic import launch_traffic

        costs = []
        for launch in self._by_kernel.values():
            try:
                costs.append((launch, launch_traffic(launch)))
            except KmetaError as refusal:
                click.echo(printable(f"kmeta: {launch.name} is not counted: {refusal}"), err=True)
        return sorted(costs, key=lambda pair: -sum(one.waste for one in pair[1].accesses))


def _threads(launch: Launch) -> int:
    return prod([*launch.grid, *(launch.block or ())])


def traffic_lines(result: TrafficResult, folders: Sequence[Path] = ()) -> Iterator[str]:
    from kmeta.checking.report import quotation

    at_ideal = 0
    for one in result.accesses:
        if not one.waste and one.not_counted is None:
            at_ideal += 1
            continue
        place = "" if one.line is None else f"{one.file}:{one.line}: "
        array = "" if one.argument is None else f"{quoted(one.argument)}: "
        unknown = [f"not counted: {one.not_counted}"] if one.not_counted else []
        yield printable(f"{place}{array}{'; '.join([*_costs(one), *unknown])}")
        yield from quotation({"file": one.file, "line": one.line}, folders)
        if one.waste:
            yield f"  {one.warp}"
        if one.remedy is not None:
            yield printable(f"  remedy: {one.remedy.message}")
    how = "" if result.exact else ", sampled or incomplete"
    accesses = counted(len(result.accesses), "access", "accesses")
    yield f"traffic{how}: {at_ideal} of {accesses} at the ideal"
    yield from (f"  {cost}" for cost in _costs(result.totals))


def _costs(counts: TrafficCounts) -> Iterator[str]:
    for space, unit in (("global", "sectors"), ("shared", "wavefronts")):
        for deed in ("load", "store"):
            if requests := getattr(counts, f"{space}_{deed}_requests"):
                taken = getattr(counts, f"{space}_{deed}_{unit}")
                ideal = getattr(counts, f"ideal_{space}_{deed}_{unit}", None)
                against = f", {taken / ideal:.3g} times the ideal of {ideal:,}" if ideal else ""
                yield f"{space} {deed}s: requests {requests:,}, {unit} {taken:,}{against}"
