"""Importing vLLM's Triton kernels from its wheel alone, with no GPU and no dependencies.

A file that holds kernels runs as it was released. Any other module of vLLM is a stand-in, and
so is Transformers.
"""

import importlib
import importlib.util
import linecache
import sys
from contextlib import ExitStack, contextmanager, nullcontext
from types import SimpleNamespace
from unittest.mock import MagicMock, patch

import torch
import triton

from tests.support.cases import ROOT

FOLDER = ROOT / ".venv-vllm"

_NEEDED_BY_KERNELS = ("triton_ops.utils", "ssd_combined")
# Triton 3.9 no longer adds an axis to a scalar, which the first kernel there does.
_REPAIRS = {"prefix_prefill.py": ("bn[None, :]", "bn[:, None]")}
_SECOND_KERNEL = "def _fwd_kernel_flash_attn_v2"


def _never(*_, **__):
    return False


def _platform():
    platform = MagicMock(is_rocm=_never, is_cuda=_never)
    platform.fp8_dtype.return_value = torch.float8_e4m3fn
    platform.get_device_name.return_value = "NVIDIA_H100"
    platform.get_device_capability.return_value = (9, 0)
    return platform


_ANSWERS = {
    "triton": triton,
    "tl": triton.language,
    "HAS_TRITON": True,
    "PAD_SLOT_ID": -1,
    "cdiv": triton.cdiv,
    "current_platform": _platform(),
    "is_deep_gemm_e8m0_used": _never,
    "use_rocm_custom_paged_attention": _never,
}


class _Importer:
    def find_spec(self, name, *_):
        is_ours = name.partition(".")[0] in ("vllm", "transformers")
        return importlib.util.spec_from_loader(name, self, is_package=True) if is_ours else None

    def create_module(self, _):
        return None

    def exec_module(self, module):
        path = FOLDER.joinpath(*module.__name__.split(".")).with_suffix(".py")
        text = path.read_text() if path.is_file() else ""
        if "@triton.jit" not in text and not module.__name__.endswith(_NEEDED_BY_KERNELS):
            module.__getattr__ = _stand_in
            return
        module.__file__, module.__package__ = str(path), module.__name__.rpartition(".")[0]
        module.__spec__ = None
        for subscripted in _REPAIRS.get(path.name, ()):
            first, second, rest = text.partition(_SECOND_KERNEL)
            text = first.replace(subscripted, "bn") + second + rest
        # Triton reads a kernel's source from here. An entry with no time is never refreshed.
        linecache.cache[str(path)] = len(text), None, text.splitlines(keepends=True), str(path)
        exec(compile(text, path, "exec"), vars(module))


def _stand_in(name):
    if name.startswith("__"):
        raise AttributeError(name)
    if name in _ANSWERS:
        return _ANSWERS[name]
    return type(name, (MagicMock,), {}) if name == "CustomOp" else MagicMock()


def module(name):
    return importlib.import_module(f"vllm.{name}")


@contextmanager
def importable():
    assert (FOLDER / "vllm").is_dir(), "`make test-libraries` installs vLLM's wheel"
    device = SimpleNamespace(multi_processor_count=132, major=9, minor=0, warp_size=32)
    answers = {
        "device": lambda *_: nullcontext(),
        "current_device": lambda: 0,
        "get_device_capability": lambda *_: (9, 0),
        "get_device_properties": lambda *_: device,
    }
    with ExitStack() as stack:
        stack.enter_context(patch.object(sys, "meta_path", [_Importer(), *sys.meta_path]))
        stack.enter_context(patch.object(sys, "path", [*sys.path, str(FOLDER)]))
        stack.enter_context(patch.multiple(torch.cuda, **answers))
        stack.enter_context(patch.object(torch.Tensor, "is_cuda", True, create=True))
        yield
