"""The command and the option that say which line is slow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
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


def worst_launches(launches: Iterable[Launch]) -> list[tuple[Launch, TrafficResult]]:
    """The largest launch of each kernel that can be counted, the most wasteful first."""
    from kmeta.kinds.launch.traffic import launch_traffic

    by_kernel: dict[str | None, tuple[Launch, TrafficResult]] = {}
    with_code = (launch for launch in launches if launch.code is not None)
    for launch in sorted(with_code, key=lambda one: -prod([*one.grid, *(one.block or ())])):
        # The verdict has already said why its arguments do not suit it.
        with suppress(KmetaError):
            if launch.name not in by_kernel:
                by_kernel[launch.name] = launch, launch_traffic(launch)
    return sorted(by_kernel.values(), key=lambda pair: -sum(one.waste for one in pair[1].accesses))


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
                yield f"{requests:,} {space} {deed} requests take {taken:,} {unit}{against}"
