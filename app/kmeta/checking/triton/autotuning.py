"""Launching an autotuned kernel with each config that it might really get."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from unittest.mock import patch
from weakref import WeakKeyDictionary

from kmeta.checking.triton.fitting import Fitting
from kmeta.kinds.launch.numbers import is_number

# Three quantiles of time, as a tuner gives a config that it cannot run.
_NEVER_FASTEST = [float("inf")] * 3
# By tuner and key. Like the tuner's own choice, this outlasts a check.
_first_candidates: WeakKeyDictionary[Any, dict[Hashable, list[Any]]] = WeakKeyDictionary()


def run_every_config(
    tuner: Any, args: Sequence[Any], kwargs: dict[str, Any], fitting: Fitting | None
) -> Any:
    """Any of them may be the fastest on some device. The last plays the winner."""
    from triton.compiler.errors import CompileTimeAssertionFailure

    tuner.nargs, kernels = dict(zip(tuner.arg_names, args, strict=False)), []
    try:
        configs = _candidates(tuner, kwargs)
        if fitting is not None:
            kernel_of = partial(_run_config, tuner, args, kwargs | {"warmup": True})
            configs = _that_fit(tuner, configs, kernel_of, fitting)
        for config in configs:
            try:
                kernels.append(_run_config(tuner, args, kwargs, config))
            except CompileTimeAssertionFailure as error:
                failure = error
            else:
                vars(tuner)["best_config"] = config
    finally:
        tuner.nargs = None
    if not kernels:
        raise failure
    return kernels[-1]


def _that_fit(
    tuner: Any, configs: list[Any], kernel_of: Callable[[Any], Any], fitting: Fitting
) -> list[Any]:
    """If none does, the one that comes nearest, whose launch is then refused."""
    from triton.compiler.errors import CompileTimeAssertionFailure
    from triton.runtime.errors import PTXASError

    kept, misfits = [], []
    for config in configs:
        try:
            misfit = fitting.misfit(kernel_of(config))
        except CompileTimeAssertionFailure:
            continue
        except PTXASError:
            fitting.mention_dropped(tuner, config, "ptxas refuses it")
            continue
        if misfit is None:
            kept.append(config)
        else:
            misfits.append((config, misfit))
    if misfits and not kept:
        misfits.sort(key=lambda pair: pair[1].shared_bytes)
        kept.append(misfits.pop(0)[0])
    for config, misfit in misfits:
        fitting.mention_dropped(tuner, config, misfit.reason)
    # If none compiles, the first is launched all the same, and raises what the tuner would.
    return kept or configs[:1]


@contextmanager
def dropping_on_gpu(fitting: Fitting) -> Iterator[None]:
    """A real tuner does not try a config that does not fit. With none left it launches one."""
    from triton.compiler.errors import CompileTimeAssertionFailure
    from triton.runtime import Autotuner
    from triton.runtime.errors import PTXASError

    real_bench = Autotuner._bench

    def bench(tuner: Any, /, *args: Any, config: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        # The tuner meets these again, and knows what to do.
        with suppress(CompileTimeAssertionFailure, PTXASError):
            kernel = _run_config(tuner, args, kwargs | {"warmup": True}, config)
            misfit = fitting.misfit(kernel)
            if reason := misfit.reason if misfit else _refusal_of_gpu(kernel):
                fitting.mention_dropped(tuner, config, reason)
                return _NEVER_FASTEST
        return real_bench(tuner, *args, config=config, **kwargs)

    with patch.object(Autotuner, "_bench", bench):
        yield


def _refusal_of_gpu(kernel: Any) -> str | None:
    """Triton announces a launch before it loads the kernel, so a guard would judge it first."""
    from triton import OutOfResources

    try:
        kernel._init_handles()
    except OutOfResources as error:
        return f"its {error.name} would be {error.required}, and this GPU allows {error.limit}"
    return None


def _run_config(tuner: Any, args: Sequence[Any], kwargs: dict[str, Any], config: Any) -> Any:
    if config.pre_hook is not None:
        config.pre_hook({**tuner.nargs, **kwargs, **config.all_kwargs()})
    return tuner.fn.run(*args, **kwargs, **config.all_kwargs())


def _candidates(tuner: Any, kwargs: dict[str, Any]) -> list[Any]:
    """A tuner prunes only at the first call with a key, and keeps the winner for later calls.

    This call may be the first in another run, so its own pruning counts as well.
    """
    if len(tuner.configs) == 1:
        return list(tuner.configs)
    key = _tuning_key(tuner, {**tuner.nargs, **kwargs})
    pruned = list(tuner.prune_configs(kwargs))
    first = _first_candidates.setdefault(tuner, {}).setdefault(key, pruned)
    chosen = [tuner.cache[key]] if key in tuner.cache else []
    return list({id(config): config for config in [*chosen, *first, *pruned]}.values())


def _tuning_key(tuner: Any, given: Mapping[str, Any]) -> Hashable:
    """The arguments that the tuner names, and then the type of each that has one."""
    named = [given[name] for name in tuner.keys if name in given]
    arguments = (value for name, value in given.items() if name in tuner.arg_names)
    types = [str(value.dtype) for value in arguments if hasattr(value, "dtype")]
    # An array counts by identity, and must not be kept alive.
    values = [
        id(value) if hasattr(value, "shape") and not is_number(value) else value for value in named
    ]
    return (*values, *types)
