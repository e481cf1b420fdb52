"""Checking Triton launches: without running them, or just before each one runs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any

from kmeta.checking.enclosing import with_sweep_options
from kmeta.checking.examiner import Examiner
from kmeta.checking.hints import Hints
from kmeta.checking.report import LaunchError, LaunchReport, conclude
from kmeta.checking.triton.calls import Call
from kmeta.checking.triton.guard import Guard
from kmeta.checking.triton.recorder import Recorder
from kmeta.checking.triton.skipping import skipping_launches
from kmeta.checking.triton.variants import Attempt, Variants, known_layouts
from kmeta.core.errors import malformed
from kmeta.core.limits import RACE_SECONDS
from kmeta.core.text import quoted
from kmeta.kinds.devices import Device
from kmeta.kinds.launch.model import Launch
from kmeta.operations.accepting import AcceptRule
from kmeta.operations.validation import ValidateRequest


class Checker:
    """`check`, `capture` and `guard`, with options.

    `device` adds its limits. `fully_written` lists arrays that a launch must write whole.
    `value_ranges` has (array, least, greatest) for integer arrays whose contents cannot be read.
    `layouts` has "padded" or "stepped": `check` then tries such a view for each array in turn.
    `compile` takes each kernel through to its binary, to see whether it fits the device.
    `strict`, `ignore`, `require`, `race_seconds` and `accept` are those of `validate`.
    """

    def __init__(
        self,
        *,
        device: str | Device | None = None,
        fully_written: Iterable[Any] = (),
        value_ranges: Iterable[tuple[Any, int, int]] = (),
        strict: bool = False,
        ignore: Iterable[str] = (),
        require: Iterable[str] = (),
        race_seconds: float = RACE_SECONDS,
        accept: Iterable[AcceptRule | Mapping[str, Any]] = (),
        layouts: Iterable[str] = (),
        compile: bool = False,
    ) -> None:
        options = {
            "device": device,
            "strict": strict,
            "ignore": ignore,
            "require": require,
            "race_seconds": race_seconds,
            "accept": accept,
        }
        self._request = ValidateRequest.from_data({"doc": Launch(grid=[1]), **options})
        # One array in place of a list is left for `Hints` to refuse.
        is_array = hasattr(fully_written, "shape")
        self._fully_written: Any = fully_written if is_array else list(fully_written)
        self._value_ranges = list(value_ranges)
        self._hints = Hints(self._fully_written, self._value_ranges)
        self._layouts = known_layouts(layouts)
        if not isinstance(compile, bool):
            raise malformed(f"compile is True or False; found {quoted(compile)}")
        self._compile = compile

    def check(self, function: Callable[..., object], /, *args: Any, **kwargs: Any) -> LaunchReport:
        """Call `function`, and prove each Triton launch that it makes. No kernel runs.

        Raises `LaunchError` for a fault, or if nothing was launched. Issues a `LaunchWarning` for
        whatever is suspect or not proved.
        """
        __tracebackhide__ = True
        call = Call(function, args, kwargs, self._fully_written, self._value_ranges)
        variants = Variants(call, self._layouts) if self._layouts else None
        launches, notes, hints, error = self._attempt(call, self._hints.anew())
        if error is not None:
            raise error
        if not launches:
            raise LaunchError(
                "no Triton launch was seen, so nothing was checked; pass kernel[grid] or a "
                "function that launches one, and see that it does so for these tensors too"
            )
        hints.check_all_met()
        judge = self._examiner().judge
        report = LaunchReport(launches, list(map(judge, launches)), notes)
        if variants is not None and report.valid:
            variants.add_to(report, lambda varied: self._attempt(varied, varied.hints()), judge)
        # These notes tell of no fault, so they must not fail a run that forbids warnings.
        shown = replace(report, notes=[]) if report.valid else report
        conclude(shown, self._request.ignore, stacklevel=2)
        return report

    def _attempt(self, call: Call, hints: Hints, *, may_refuse: bool = True) -> Attempt:
        """A kernel that does not fit raises as on the device, since the function may fall back.

        If it does not, it is called again and let through, so that all its launches are seen.
        """
        __tracebackhide__ = True
        earlier = [*call.args, *call.kwargs.values()]
        recorder = Recorder(Examiner(self._request, hints), earlier, compile=self._compile)
        if (fitting := recorder.fitting) is not None:
            fitting.raises = may_refuse
        error = None
        try:
            with skipping_launches(recorder, self._request.chip):
                call.function(*call.args, **call.kwargs)
        except Exception as raised:
            error = raised
        if fitting is not None and fitting.has_raised and (error or not recorder.launches):
            return self._attempt(call, hints.anew(), may_refuse=False)
        return Attempt(recorder.launches, recorder.notes, hints, error)

    def capture(self) -> AbstractContextManager[list[Launch]]:
        """Gives a list that fills with the distinct launches made inside. No kernel runs."""
        self._refuse_layouts("capture")
        return self._capture()

    @contextmanager
    def _capture(self) -> Iterator[list[Launch]]:
        examiner = self._examiner()
        recorder = Recorder(examiner, [], compile=self._compile)
        with skipping_launches(recorder, self._request.chip):
            yield recorder.launches
        if recorder.launches:
            examiner.hints.check_all_met()

    @contextmanager
    def guard(self) -> Iterator[LaunchReport]:
        """On a GPU: check each distinct launch made inside, and then let it run.

        A faulty one raises `LaunchError` and does not run. The report fills as launches are made.
        """
        self._refuse_layouts("guard")
        examiner = self._examiner()
        guard = Guard(examiner, compile=self._compile)
        with guard.watching():
            yield guard.report
        examiner.hints.check_all_met()

    def _refuse_layouts(self, method: str) -> None:
        if self._layouts:
            raise malformed(
                f"layouts needs a function to call again, and {method}() has none; "
                "use check(function, ...), or a Checker with no layouts"
            )

    def _examiner(self) -> Examiner:
        return Examiner(with_sweep_options(self._request), self._hints.anew())
