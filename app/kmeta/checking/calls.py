"""What `kmeta.cuda.check` and `kmeta.spirv.check` have in common."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from kmeta.checking.code_files import CodeLoader, LoadedCode
from kmeta.checking.enclosing import with_sweep_options
from kmeta.checking.examiner import Examiner, live_arrays, readable_among
from kmeta.core.errors import malformed, reading_files
from kmeta.kinds.devices import Device
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.parts import LaunchArgument
from kmeta.kinds.launch.tracing import usage_of
from kmeta.kinds.strided import Strided
from kmeta.operations.accepting import AcceptRule
from kmeta.operations.validation import ValidateRequest
from kmeta.wire.formats import as_bytes

Extents = int | Sequence[int]


def request_for(
    bare: Launch,
    device: str | Device | None,
    strict: bool,
    ignore: Iterable[str],
    require: Iterable[str],
    race_seconds: float,
    accept: Iterable[AcceptRule | Mapping[str, Any]],
) -> ValidateRequest:
    """With the options of the sweep that it is a part of, if any."""
    fields = {
        "doc": bare,
        "device": device,
        "strict": strict,
        "ignore": ignore,
        "require": require,
        "race_seconds": race_seconds,
        "accept": accept,
    }
    return with_sweep_options(ValidateRequest.from_data(fields))


def flag_words(flags: str | Sequence[str]) -> list[str]:
    try:
        return shlex.split(flags) if isinstance(flags, str) else list(map(str, flags))
    except (TypeError, ValueError) as error:
        raise malformed(f"cannot read the flags: {error}") from None


def code_of(source: str | bytes | PathLike[str], loader: CodeLoader) -> LoadedCode:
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


def informed(launch: Launch, given: Sequence[Any], examiner: Examiner) -> Launch:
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
