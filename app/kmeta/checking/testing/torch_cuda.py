"""`torch.cuda`, answering as a machine with one idle GPU would."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from types import FunctionType, SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch

from kmeta.analysis.chips import (
    MAX_BLOCK_THREADS,
    NVIDIA_DEFAULT_SHARED_BYTES,
    NVIDIA_REGISTERS,
    NvidiaUnit,
)
from kmeta.checking.cards import Card
from kmeta.checking.testing.torch_placement import GPU, names_gpu
from kmeta.checking.triton.stand_ins import do_nothing

# For a build of PyTorch that has none.
_TOOLKIT_VERSIONS = {"cuda": "12.8", "hip": "6.4.0"}
# It is long, so that a benchmark settles for few repeats.
_ELAPSED_MS = 1_000.0
_L2_BYTES = 50 << 20
_IDLE_CALLS = (
    *("init", "_lazy_init", "_lazy_call", "_sleep", "synchronize", "set_device", "set_stream"),
    *("empty_cache", "ipc_collect", "set_sync_debug_mode", "set_per_process_memory_fraction"),
    *("reset_peak_memory_stats", "reset_max_memory_allocated", "reset_accumulated_memory_stats"),
    *("set_rng_state", "set_rng_state_all", "set_device_index", "graph_pool_handle"),
)
_ZERO_FIGURES = (
    *("current_device", "current_device_index", "get_sync_debug_mode", "memory_allocated"),
    *("max_memory_allocated", "memory_reserved", "max_memory_reserved"),
)
_TYPED_TENSORS = ("BFloat16", "Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long")
_RealGenerator = torch.Generator


def _always(answer: object) -> Callable[..., Any]:
    return lambda *_args, **_kwargs: answer


class _Scope(nullcontext[None]):
    """For a `with` that chooses a device or a stream."""

    def __init__(self, *_args: object, **_kwargs: object) -> None:
        super().__init__()


class _Event(torch.Event):  # type: ignore[misc]
    device, cuda_event = GPU, 0
    __init__ = record = wait = synchronize = do_nothing
    query, elapsed_time = _always(True), _always(_ELAPSED_MS)

    def __new__(cls, *_args: object, **_kwargs: object) -> Any:
        return super().__new__(cls, "cpu")


class _Stream(torch.Stream):  # type: ignore[misc]
    device, cuda_stream, priority = GPU, 0, 0
    __init__ = wait_event = wait_stream = synchronize = __exit__ = do_nothing
    query = _always(True)

    def __new__(cls, *_args: object, **_kwargs: object) -> Any:
        return super().__new__(cls, "cpu")

    def __enter__(self) -> "_Stream":
        return self

    def record_event(self, event: object = None) -> object:
        return event or _Event()


class _Graph:
    """Launches are checked as they are captured, so a replay has nothing to do."""

    __init__ = capture_begin = capture_end = replay = reset = pool = do_nothing
    instantiate = register_generator_state = do_nothing


class _AnyGenerator(type(_RealGenerator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, _RealGenerator)


class _Generator(_RealGenerator, metaclass=_AnyGenerator):  # type: ignore[misc, valid-type]
    device = GPU

    def __new__(cls, device: object = "cpu") -> Any:
        return super().__new__(cls, "cpu") if names_gpu(device) else _RealGenerator(device)

    __init__ = do_nothing


def _properties(card: Card) -> SimpleNamespace:
    major, minor = card.capability
    unit, most_shared_bytes = card.chip.unit, card.chip.local_memory_size
    is_amd = card.chip.vendor == "amd"
    return SimpleNamespace(
        name=card.name,
        gcnArchName=card.architecture if is_amd else card.name,
        major=major,
        minor=minor,
        total_memory=card.memory_bytes,
        multi_processor_count=card.multiprocessors,
        warp_size=card.warp_threads,
        max_threads_per_block=MAX_BLOCK_THREADS,
        max_threads_per_multi_processor=32 * (unit.warps if isinstance(unit, NvidiaUnit) else 64),
        regs_per_multiprocessor=NVIDIA_REGISTERS,
        shared_memory_per_block=most_shared_bytes if is_amd else NVIDIA_DEFAULT_SHARED_BYTES,
        shared_memory_per_block_optin=most_shared_bytes,
        shared_memory_per_multiprocessor=unit.shared_bytes if unit else most_shared_bytes,
        L2_cache_size=_L2_BYTES,
        is_integrated=0,
        is_multi_gpu_board=0,
        uuid="00000000-0000-0000-0000-000000000000",
    )


def _shared_answers(card: Card) -> dict[str, Any]:
    """Each is for `torch.cuda` and `torch.accelerator`, where they have that name."""
    stream, free_and_total = _Stream(), (card.memory_bytes, card.memory_bytes)
    return {
        **dict.fromkeys(_IDLE_CALLS, do_nothing),
        **dict.fromkeys(_ZERO_FIGURES, _always(0)),
        **dict.fromkeys(("current_stream", "default_stream"), _always(stream)),
        **dict.fromkeys(("mem_get_info", "get_memory_info"), _always(free_and_total)),
        **dict.fromkeys(("device", "device_of", "device_index", "stream", "graph"), _Scope),
        "is_available": _always(True),
        "device_count": _always(1),
        "current_accelerator": _always(torch.device("cuda")),
        "memory_stats": lambda *_args, **_kwargs: defaultdict(int),
    }


def _cuda_answers(card: Card) -> dict[str, Any]:
    is_ampere_or_later = card.capability >= (8, 0)
    return {
        **{f"{kind}Tensor": getattr(torch, f"{kind}Tensor") for kind in _TYPED_TENSORS},
        "get_device_name": _always(card.name),
        "get_device_capability": _always(card.capability),
        "get_device_properties": _always(_properties(card)),
        "get_arch_list": lambda: [card.architecture],
        "is_bf16_supported": lambda including_emulation=True: (
            including_emulation or is_ampere_or_later
        ),
        "is_tf32_supported": _always(is_ampere_or_later),
        "is_current_stream_capturing": _always(False),
        # One generator serves both sides, so that a seed for either repeats the numbers.
        "default_generators": (torch.default_generator,),
        **dict.fromkeys(("manual_seed", "manual_seed_all"), _seed),
        "initial_seed": torch.initial_seed,
        "get_rng_state": lambda *_args, **_kwargs: torch.get_rng_state(),
        "get_rng_state_all": lambda: [torch.get_rng_state()],
        **dict.fromkeys(("Stream", "ExternalStream"), _Stream),
        "StreamContext": _Scope,
        "Event": _Event,
        "CUDAGraph": _Graph,
    }


def _seed(seed: int) -> None:
    torch.default_generator.manual_seed(int(seed))


def _also_for_cpu(set_state: Callable[..., None]) -> Callable[..., None]:
    """One of autocast's setters. It is the CPU's state that acts on the tensors."""

    def set_both(*args: Any) -> None:
        set_state(*args)
        if args[0] == "cuda":
            set_state("cpu", *args[1:])

    return set_both


def _own_copy(member: Any, name: str) -> Any:
    """Dynamo has a table of PyTorch's functions, and fails to load if two of them are one."""
    if member is _Scope:
        return type(name, (_Scope,), {})
    if isinstance(member, FunctionType):
        return lambda *args, **kwargs: member(*args, **kwargs)
    return member


@contextmanager
def answering_as(card: Card) -> Iterator[None]:
    toolkit = "hip" if card.chip.vendor == "amd" else "cuda"
    version = getattr(torch.version, toolkit) or _TOOLKIT_VERSIONS[toolkit]
    shared, marks = _shared_answers(card), ("range_push", "range_pop", "mark")
    setters = ("set_autocast_enabled", "set_autocast_dtype")
    replacements = [
        (torch.cuda, shared | _cuda_answers(card)),
        (torch.cuda.nvtx, dict.fromkeys(marks, do_nothing)),
        (getattr(torch, "accelerator", None), shared),
        (torch.version, dict.fromkeys(_TOOLKIT_VERSIONS) | {toolkit: version}),
        (torch, {name: _also_for_cpu(getattr(torch, name, do_nothing)) for name in setters}),
        (torch, {"Generator": _Generator}),
    ]
    with ExitStack() as stack:
        for module, members in replacements:
            for name, member in members.items():
                if hasattr(module, name):
                    stack.enter_context(patch.object(module, name, _own_copy(member, name)))
        yield
