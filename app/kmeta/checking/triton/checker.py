"""Checking Triton launches: without running them, or just before each one runs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from kmeta.checking.examiner import Examiner
from kmeta.checking.hints import Hints
from kmeta.checking.report import LaunchError, LaunchReport, conclude
from kmeta.checking.triton.guard import Guard
from kmeta.checking.triton.recorder import Recorder
from kmeta.checking.triton.skipping import skipping_launches
from kmeta.core.limits import RACE_SECONDS
from kmeta.kinds.devices import Device
from kmeta.kinds.launch.model import Launch
from kmeta.operations.validation import ValidateRequest


class Checker:
    """`check`, `capture` and `guard`, with options.

    `device` adds its limits. `fully_written` lists arrays that a launch must write whole.
    `value_ranges` has (array, least, greatest) for integer arrays whose contents cannot be read.
    `strict`, `ignore`, `require` and `race_seconds` are those of `validate`.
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
        compile: bool = False,
    ) -> None:
        options = {
            "device": device,
            "strict": strict,
            "ignore": ignore,
            "require": require,
            "race_seconds": race_seconds,
        }
        self._request = ValidateRequest.from_data({"doc": Launch(grid=[1]), **options})
        self._hints = Hints(fully_written, value_ranges)
        self._compile = compile

    def check(self, function: Callable[..., object], /, *args: Any, **kwargs: Any) -> LaunchReport:
        """Call `function`, and prove each Triton launch that it makes. No kernel runs.

        Raises `LaunchError` for a fault, or if nothing was launched. Issues a `LaunchWarning` for
        whatever is suspect or not proved.
        """
        __tracebackhide__ = True
        with self._capture([*args, *kwargs.values()]) as launches:
            function(*args, **kwargs)
        if not launches:
            raise LaunchError(
                "no Triton launch was seen, so nothing was checked; pass kernel[grid] or a "
                "function that launches one, and see that it does so for these tensors too"
            )
        report = LaunchReport(launches, list(map(self._examiner().judge, launches)))
        conclude(report, self._request.ignore, stacklevel=2)
        return report

    def capture(self) -> AbstractContextManager[list[Launch]]:
        """Gives a list that fills with the distinct launches made inside. No kernel runs."""
        return self._capture([])

    @contextmanager
    def _capture(self, arguments: list[Any]) -> Iterator[list[Launch]]:
        examiner = self._examiner()
        recorder = Recorder(examiner, arguments, compile=self._compile)
        with skipping_launches(recorder, self._request.chip):
            yield recorder.launches
        if recorder.launches:
            examiner.hints.check_all_met()

    @contextmanager
    def guard(self) -> Iterator[LaunchReport]:
        """On a GPU: check each distinct launch made inside, and then let it run.

        A faulty one raises `LaunchError` and does not run. The report fills as launches are made.
        """
        examiner = self._examiner()
        guard = Guard(examiner, compile=self._compile)
        with guard.watching():
            yield guard.report
        examiner.hints.check_all_met()

    def _examiner(self) -> Examiner:
        return Examiner(self._request, self._hints.anew())
