"""One trial of a user's function: calling it, and judging all that it launches."""

import sys
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from traceback import walk_tb

from kmeta.checking.enclosing import Enclosing, enclosed_by, unconfined
from kmeta.checking.examiner import Examiner
from kmeta.checking.report import LaunchError
from kmeta.checking.sweeps.axes import Sizes
from kmeta.checking.sweeps.compiling import CompileOnce
from kmeta.checking.sweeps.device_memory import needed_bytes_of, too_large
from kmeta.checking.sweeps.host_memory import HostMemory, wanted_bytes
from kmeta.checking.sweeps.trials import Judged, PassedOver, Trial
from kmeta.checking.triton.checker import Checker
from kmeta.checking.triton.library import load_triton
from kmeta.checking.triton.wrapping import launches_wrapped
from kmeta.core.errors import KmetaError
from kmeta.core.text import clipped
from kmeta.kinds.launch.model import Launch
from kmeta.operations.validation import ValidateResult

# No function refuses its sizes with one of these.
_MISTAKES = (KmetaError, NameError, ImportError, AttributeError)
_REASON_CHARS = 300
_NOTHING_LAUNCHED = PassedOver("refused", "the function returned without a launch")


@dataclass(frozen=True)
class Caller:
    function: Callable[..., object]
    checker: Checker
    examiner: Examiner
    memory_bytes: int
    _compiler: CompileOnce = field(default_factory=CompileOnce)

    def trial(self, sizes: Sizes) -> Trial:
        __tracebackhide__ = True
        trial, host = Trial(sizes), HostMemory()
        launches, error = self._call(trial, host)
        if error is not None and host.has_meta_tensors and not trial.fails:
            # Autograd, and many functions, want the small tensors on the device of the large ones.
            again = Trial(sizes)
            more_launches, next_error = self._call(again, HostMemory(all_floats=True))
            if next_error is None or again.fails:
                trial, launches, error = again, more_launches, next_error
        trial = self._judged(trial, launches, error, host)
        if error is not None:
            # Its frames hold the function's arrays, in a cycle that might last for many trials.
            error.__traceback__ = None
        return trial

    def _judged(
        self, trial: Trial, launches: list[Launch], error: Exception | None, host: HostMemory
    ) -> Trial:
        __tracebackhide__ = True
        needed_bytes = needed_bytes_of([*launches, *(judged.launch for judged in trial.judged)])
        if isinstance(error, MemoryError):
            needed_bytes = max(needed_bytes, wanted_bytes(error))
        if (passed_over := too_large(needed_bytes, self.memory_bytes)) is not None:
            return Trial(trial.sizes, passed_over=passed_over)
        ignore = self.examiner.request.ignore
        for launch in launches:
            result = self.examiner.judge(launch)
            trial.judged.append(Judged(launch, result, not result.valid, ignore))
        if error is not None and not trial.fails:
            trial.passed_over = _obstacle_of(error, host, has_launched=bool(trial.judged))
        elif not trial.judged:
            trial.passed_over = _NOTHING_LAUNCHED
        return trial

    def _call(self, trial: Trial, host: HostMemory) -> tuple[list[Launch], Exception | None]:
        """The launches that are yet to be judged. Those of the function's own checks are."""
        __tracebackhide__ = True

        def hear(
            launches: list[Launch],
            results: list[ValidateResult],
            notes: list[str],
            ignore: Container[str],
        ) -> None:
            pairs = zip(launches, results, strict=True)
            trial.judged += [
                Judged(launch, result, not result.valid, ignore) for launch, result in pairs
            ]
            trial.notes += notes

        returned, failure = list[Launch](), None
        sweep = Enclosing(self.examiner.request, hear, self._compiler, host.lifted)
        with enclosed_by(sweep), self._triton_launches() as captured:
            try:
                with host.guarded():
                    # One by one, so that a generator's earlier launches outlast its error.
                    for launch in _launches_in(self.function(**trial.sizes)):
                        returned.append(launch)
            except Exception as error:
                failure = error
        return [*captured, *returned], failure

    @contextmanager
    def _triton_launches(self) -> Iterator[list[Launch]]:
        """Triton is watched wherever it can be, since the function may import it late."""
        try:
            load_triton()
        except KmetaError as refusal:
            unusable: KmetaError | None = refusal
        else:
            unusable = None
        if unusable is not None:
            _refuse_if_triton_is_used(unusable)
            yield []
            _refuse_if_triton_is_used(unusable)
            return
        with ExitStack() as stack:
            launches = stack.enter_context(self.checker.capture())
            stack.enter_context(launches_wrapped(unconfined()))
            yield launches


def _refuse_if_triton_is_used(refusal: KmetaError) -> None:
    if sys.modules.get("triton") is not None:
        raise refusal


def _launches_in(returned: object) -> Iterator[Launch]:
    if isinstance(returned, Launch):
        yield returned
    elif isinstance(returned, Mapping):
        kind = returned.get("kind")
        if isinstance(kind, str) and kind.lower() == "launch":
            yield Launch.from_data(returned)
        else:
            yield from _launches_in(list(returned.values()))
    elif isinstance(returned, list | tuple | Iterator):
        for item in returned:
            yield from _launches_in(item)


def _obstacle_of(error: Exception, host: HostMemory, *, has_launched: bool) -> PassedOver:
    """Raises the error where it is no reason to pass over the sizes."""
    __tracebackhide__ = True
    lines = str(error).strip().splitlines() or [""]
    # A compiler's error quotes the source first, and ends with its cause.
    said = lines[-1] if type(error).__module__.startswith("triton") else lines[0]
    kind = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    reason = clipped(f"{kind}: {said}" if said else kind, _REASON_CHARS)
    if not isinstance(error, LaunchError) and host.is_cause_of(error):
        return PassedOver("beyond_host", reason)
    if has_launched or isinstance(error, _MISTAKES):
        raise error
    rule = tuple((frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__))
    return PassedOver("refused", reason, rule)
