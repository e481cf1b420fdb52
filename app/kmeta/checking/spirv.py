"""Checking one launch of an OpenCL kernel or a compute shader."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from kmeta.core.text import quoted, suggestion
from kmeta.kinds.devices import Device
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.numbers import is_number
from kmeta.kinds.launch.parts import LaunchArgument, as_argument
from kmeta.notation.shader_names import Given, placed_arguments, spirv_of
from kmeta.operations.accepting import AcceptRule

_CONTENTS = ("values", "value_range", "pointers")


def check(
    source: str | bytes | PathLike[str],
    kernel: str | None,
    grid: Extents,
    block: Extents | None = None,
    *arguments: Any,
    specialization: Mapping[Any, Any] | None = None,
    global_offset: Extents | None = None,
    subgroup_size: int | None = None,
    device: str | Device | None = None,
    flags: str | Sequence[str] = (),
    value_ranges: Iterable[tuple[Any, int, int]] = (),
    strict: bool = False,
    ignore: Iterable[str] = (),
    require: Iterable[str] = (),
    race_seconds: float = RACE_SECONDS,
    accept: Iterable[AcceptRule | Mapping[str, Any]] = (),
    **named: Any,
) -> LaunchReport:
    """Prove one launch of `kernel`, which is its name, a part of it, or None. Nothing runs.

    `source` is OpenCL C, GLSL, HLSL or SPIR-V, as text, bytes or a path. Source is compiled by
    the local compiler with `flags`. `grid` counts work groups, and a shader needs no `block`.
    Each argument is a number, a live array, a document or a `LaunchArgument`. A kernel takes them
    in order or by name. A shader takes them by the name of a variable, a block or a member, as
    keywords or in a dict. The other options are those of `kmeta.cuda.check`.

    Raises `LaunchError` for a fault. Issues a `LaunchWarning` for whatever is not proved, and
    for the compiler's warnings.
    """
    __tracebackhide__ = True
    if isinstance(block, Mapping):
        block, arguments = None, (block, *arguments)
    fields = {
        "grid": grid,
        "block": block,
        "specialization": specialization,
        "global_offset": global_offset,
        "subgroup_size": subgroup_size,
    }
    bare = Launch.from_data(fields)
    request = request_for(bare, device, strict, ignore, require, race_seconds, accept)
    examiner = Examiner(request, Hints((), value_ranges))
    in_order = [_as_given(item) for item in arguments if not _is_by_name(item)]
    by_name = [
        given for item in (*filter(_is_by_name, arguments), named) for given in _flattened(item)
    ]
    with unconfined():
        loader = CodeLoader(kernel, request.device, flag_words(flags), only_spirv=True)
        [code], notes = code_of(source, loader)
        launch = bare.model_copy(update=code)
        _check_keywords(launch, by_name)
        placed = placed_arguments(launch, in_order + by_name)
        launch = with_repeats_named(launch.model_copy(update={"arguments": placed}), placed)
        launch = informed(launch, list(map(_array_in, placed)), examiner)
        report = LaunchReport([launch], [examiner.judge(launch)], notes)
    conclude(report, request.ignore, stacklevel=2)
    return report


def _is_by_name(item: Any) -> bool:
    """Any other dict is a document, or the fields of one argument."""
    if not isinstance(item, Mapping) or isinstance(item.get("kind"), str):
        return False
    has_content = not item.keys().isdisjoint(("doc", "value", "fields", "bytes"))
    return not (has_content and item.keys() <= LaunchArgument.model_fields.keys())


def _flattened(named: Mapping[Any, Any], prefix: str = "") -> Iterator[Given]:
    for name, item in named.items():
        if _is_by_name(item):
            yield from _flattened(item, f"{prefix}{name}.")
        else:
            yield _as_given(item) | {"name": f"{prefix}{name}"}


def _as_given(item: Any) -> Given:
    if isinstance(item, list | tuple) and all(map(is_number, item)):
        return {"value": list(item)}
    if not isinstance(argument := as_argument(item), dict | LaunchArgument):
        raise malformed(f"{quoted(item)} is no number, array or document", "/arguments")
    fields = dict(argument)
    if isinstance(argument, LaunchArgument):
        return {name: fields[name] for name in argument.model_fields_set}
    return fields


def _check_keywords(launch: Launch, by_name: Sequence[Given]) -> None:
    """Or else a mistyped name would be a mere label, and its argument would go by position."""
    code = spirv_of(launch)
    known = [parameter.name for parameter in code.parameters if parameter.name]
    for name in (given["name"] for given in by_name if code.is_kernel):
        if name not in known:
            hint = suggestion(name, known) if known else "it names none, so give them in order"
            raise malformed(f"the kernel has no parameter {quoted(name)}; {hint}", "/arguments")


def _array_in(argument: Given) -> Any:
    """The user's own array, to be read unless they have said what it holds."""
    is_spoken_for = any(argument.get(name) is not None for name in _CONTENTS)
    return argument if is_spoken_for or argument.get("doc") is None else argument["doc"]
