"""What a check does differently when it is called by the function of a sweep."""

from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from kmeta.checking.nvcc import Compiled
from kmeta.kinds.launch.model import Launch
from kmeta.operations.validation import ValidateRequest, ValidateResult

Compiler = Callable[[str, Path | None, Sequence[str]], Compiled]
# It takes the launches, their results, the compiler's notes and the codes to ignore.
Listener = Callable[[list[Launch], list[ValidateResult], list[str], Container[str]], None]


class Enclosing(NamedTuple):
    request: ValidateRequest
    listener: Listener
    compiler: Compiler
    # Lifts the limit on memory that the function runs under.
    unconfined: Callable[[], AbstractContextManager[None]]


# Not for each thread, since the function may check from another.
_stack: list[Enclosing] = []


@contextmanager
def enclosed_by(sweep: Enclosing) -> Iterator[None]:
    _stack.append(sweep)
    try:
        yield
    finally:
        _stack.pop()


def enclosing_sweep() -> Enclosing | None:
    return _stack[-1] if _stack else None


@contextmanager
def unconfined() -> Iterator[None]:
    with _stack[-1].unconfined() if _stack else nullcontext():
        yield


def with_sweep_options(request: ValidateRequest) -> ValidateRequest:
    """Lists are joined. Of any other option, the sweep's stands in for the default."""
    if not _stack:
        return request
    options = {}
    for name, outer in _stack[-1].request:
        if isinstance(own := getattr(request, name), list):
            options[name] = own + [item for item in outer if item not in own]
        elif own == ValidateRequest.model_fields[name].default:
            options[name] = outer
    return request.model_copy(update=options)
