"""Checking one launch of a CUDA kernel."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

from kmeta.checking.calls import Extents, code_of, flag_words, informed, request_for
from kmeta.checking.code_files import CodeLoader
from kmeta.checking.enclosing import unconfined
from kmeta.checking.examiner import Examiner
from kmeta.checking.hints import Hints
from kmeta.checking.repeats import with_repeats_named
from kmeta.checking.report import LaunchReport, conclude
from kmeta.core.errors import malformed
from kmeta.core.limits import RACE_SECONDS
from kmeta.kinds.devices import Device
from kmeta.kinds.launch.model import Launch
from kmeta.operations.accepting import AcceptRule


def check(
    source: str | bytes | PathLike[str],
    kernel: str | None,
    grid: Extents,
    block: Extents,
    *arguments: Any,
    dynamic_shared_bytes: int = 0,
    device: str | Device | None = None,
    flags: str | Sequence[str] = (),
    opt_in_bytes: int | None = None,
    cluster: Extents | None = None,
    non_portable_cluster: bool = False,
    value_ranges: Iterable[tuple[Any, int, int]] = (),
    symbols: Mapping[str, Any] | None = None,
    strict: bool = False,
    ignore: Iterable[str] = (),
    require: Iterable[str] = (),
    race_seconds: float = RACE_SECONDS,
    accept: Iterable[AcceptRule | Mapping[str, Any]] = (),
) -> LaunchReport:
    """Prove one launch of `kernel`, which is its name or a part of it. Nothing runs.

    `source` is CUDA source or PTX, as text or a path, or a binary that holds PTX. Source is
    compiled by the local nvcc with `flags`. Each argument is a number, a live array, a document
    or a `LaunchArgument`. `value_ranges` has (array, least, greatest) for integer arrays.
    `symbols` has what `__constant__` and `__device__` variables hold: bytes or a NumPy array.
    `strict`, `ignore`, `require`, `race_seconds` and `accept` are those of `validate`.

    Raises `LaunchError` for a fault. Issues a `LaunchWarning` for whatever is not proved, and
    for nvcc's warnings.
    """
    __tracebackhide__ = True
    fields = {
        "grid": grid,
        "block": block,
        "arguments": list(arguments),
        "dynamic_shared_bytes": dynamic_shared_bytes,
        "opt_in_bytes": opt_in_bytes,
        "cluster": cluster,
        "non_portable_cluster": non_portable_cluster,
        "symbols": _symbols(symbols),
    }
    bare = with_repeats_named(Launch.from_data(fields), arguments)
    request = request_for(bare, device, strict, ignore, require, race_seconds, accept)
    examiner = Examiner(request, Hints((), value_ranges))
    with unconfined():
        loaded = code_of(source, CodeLoader(kernel, request.device, flag_words(flags)))
        launches = [
            informed(bare.model_copy(update=code), arguments, examiner)
            for code in loaded.candidates
        ]
        report = LaunchReport(launches, list(map(examiner.judge, launches)), loaded.notes)
    conclude(report, request.ignore, stacklevel=2)
    return report


def _symbols(symbols: Mapping[str, Any] | None) -> list[dict[str, Any]] | None:
    if not isinstance(symbols, Mapping | None):
        raise malformed("symbols is a dict from each variable's name to its bytes")
    return [{"name": name, "bytes": data} for name, data in (symbols or {}).items()] or None
