"""Checking one launch of a CUDA kernel."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from kmeta.checking.code_files import CodeLoader, LoadedCode
from kmeta.checking.enclosing import unconfined, with_sweep_options
from kmeta.checking.examiner import Examiner, live_arrays, readable_among
from kmeta.checking.hints import Hints
from kmeta.checking.repeats import with_repeats_named
from kmeta.checking.report import LaunchReport, conclude
from kmeta.core.errors import malformed, reading_files
from kmeta.core.limits import RACE_SECONDS
from kmeta.kinds.devices import Device
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.parts import LaunchArgument
from kmeta.kinds.launch.tracing import usage_of
from kmeta.kinds.strided import Strided
from kmeta.operations.accepting import AcceptRule
from kmeta.operations.validation import ValidateRequest
from kmeta.wire.formats import as_bytes

Extents = int | Sequence[int]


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
    request = ValidateRequest.from_data(
        {
            "doc": bare,
            "device": device,
            "strict": strict,
            "ignore": ignore,
            "require": require,
            "race_seconds": race_seconds,
            "accept": accept,
        }
    )
    request = with_sweep_options(request)
    examiner = Examiner(request, Hints((), value_ranges))
    with unconfined():
        loaded = _code_of(source, CodeLoader(kernel, request.device, _words(flags)))
        launches = [
            _informed(bare.model_copy(update=code), arguments, examiner)
            for code in loaded.candidates
        ]
        report = LaunchReport(launches, list(map(examiner.judge, launches)), loaded.notes)
    conclude(report, request.ignore, stacklevel=2)
    return report


def _symbols(symbols: Mapping[str, Any] | None) -> list[dict[str, Any]] | None:
    if not isinstance(symbols, Mapping | None):
        raise malformed("symbols is a dict from each variable's name to its bytes")
    return [{"name": name, "bytes": data} for name, data in (symbols or {}).items()] or None


def _words(flags: str | Sequence[str]) -> list[str]:
    try:
        return shlex.split(flags) if isinstance(flags, str) else list(map(str, flags))
    except (TypeError, ValueError) as error:
        raise malformed(f"cannot read the flags: {error}") from None


def _code_of(source: str | bytes | PathLike[str], loader: CodeLoader) -> LoadedCode:
    if isinstance(source, PathLike) or (isinstance(source, str) and not set("{;\n") & set(source)):
        with reading_files():
            return loader.from_path(Path(source))
    return loader.from_bytes(as_bytes(source, takes_text=True))


def _source_of(passed: Any, argument: LaunchArgument) -> Any:
    """What a hint may name: the user's own array or document, wherever there is one."""
    if not isinstance(passed, dict | LaunchArgument):
        return passed
    doc = dict(passed).get("doc")
    return doc if isinstance(doc, Strided) else argument.doc


def _informed(launch: Launch, given: Sequence[Any], examiner: Examiner) -> Launch:
    """With the contents of live integer arrays, unless the user has spoken for them."""
    sources = [
        _source_of(passed, argument)
        for passed, argument in zip(given, launch.arguments or [], strict=True)
    ]
    readable = readable_among(live_arrays(launch, sources))
    if not (readable or examiner.hints):
        return launch
    usage = usage_of(launch)
    matched, pointees = examiner.with_pointers(launch, sources, usage, readable)
    usage = usage if matched is launch else usage_of(matched)
    return examiner.informed(matched, sources, usage, readable | readable_among(pointees), pointees)
