"""`kmeta.sweep`."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from kmeta.checking.examiner import Examiner
from kmeta.checking.hints import Hints
from kmeta.checking.report import LaunchError, LaunchWarning
from kmeta.checking.sweeps.axes import axes_of
from kmeta.checking.sweeps.device_memory import memory_bytes_of
from kmeta.checking.sweeps.report import SweepReport, remark_lines
from kmeta.core.errors import malformed
from kmeta.core.limits import RACE_SECONDS, SWEEP_TRIALS
from kmeta.core.text import quoted, suggestion
from kmeta.kinds.devices import Device
from kmeta.kinds.launch.model import Launch
from kmeta.operations.accepting import AcceptRule
from kmeta.operations.validation import ValidateRequest


def sweep(
    function: Callable[..., object],
    sizes: Mapping[str, Iterable[Any]],
    *,
    trials: int = SWEEP_TRIALS,
    device: str | Device | None = None,
    memory_bytes: int | None = None,
    seed: int = 0,
    strict: bool = False,
    ignore: Iterable[str] = (),
    require: Iterable[str] = (),
    accept: Iterable[AcceptRule | Mapping[str, Any]] = (),
    compile: bool = False,
    race_seconds: float = RACE_SECONDS,
) -> SweepReport:
    """Call `function(**sizes)` with values from each range or list, and prove what it launches.

    That is its Triton launches, its calls of `kmeta.cuda.check` and `kmeta.spirv.check`, and each
    `Launch` that it returns.
    No kernel runs. With more combinations than `trials`, this is a search and no proof. Sizes that
    the function refuses, or whose arrays pass `memory_bytes`, are passed over. That is by default
    the device's memory, or 80 GiB. The other options are those of `kmeta.triton.Checker`.

    Raises `LaunchError` with the smallest `sizes` of a fault, or if nothing was launched. Issues a
    `LaunchWarning` for whatever is suspect or not proved.
    """
    __tracebackhide__ = True
    # These load Click and NumPy, which other calls should not wait for.
    from kmeta.checking.sweeps.calling import Caller
    from kmeta.checking.sweeps.exploring import explore
    from kmeta.checking.triton.checker import Checker

    axes = axes_of(sizes)
    _check_parameters(function, [axis.name for axis in axes])
    options = {
        "device": device,
        "strict": strict,
        "ignore": ignore,
        "require": require,
        "accept": accept,
        "race_seconds": race_seconds,
    }
    request = ValidateRequest.from_data({"doc": Launch(grid=[1]), **options})
    # It only captures, so how launches are judged is nothing to it.
    checker = Checker(device=request.device, compile=compile)
    memory_bytes = memory_bytes_of(device, request.device, memory_bytes)
    caller = Caller(function, checker, Examiner(request, Hints((), ())), memory_bytes)
    report = explore(axes, caller.trial, trials, seed)
    if not report.valid:
        raise LaunchError(str(report), report, report.sizes)
    remarks = ("\n".join(remark_lines(*remark)) for remark in report.remarkable())
    for text in filter(None, [*report.notes, *remarks, report.obstacle_line("beyond_host")]):
        warnings.warn(text, LaunchWarning, stacklevel=2)
    return report


def _check_parameters(function: object, names: Sequence[str]) -> None:
    """Otherwise each call would raise a `TypeError`, which looks like a refusal of its sizes."""
    if not callable(function):
        raise malformed(f"a sweep needs a function to call, and is given {quoted(function)}")
    try:
        signature = inspect.signature(function)
    # Some functions that are written in C have none.
    except ValueError:
        return
    parameters = signature.parameters.values()
    named_kinds = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
    taken = [parameter.name for parameter in parameters if parameter.kind in named_kinds]
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        for name in names:
            if name not in taken:
                hint = suggestion(name, taken)
                raise malformed(f"the function takes no size {quoted(name)}; {hint}")
    try:
        signature.bind(**dict.fromkeys(names))
    except TypeError as error:
        raise malformed(f"the sizes are not enough for the function: {error}") from None
