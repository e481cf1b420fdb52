"""Making the kernels that `torch.compile` generates call `launch_metadata`, as all others do."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

# Inductor's own launcher goes round Triton's.
PLAIN_LAUNCHER = {"TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER": "0"}
_LAUNCHER_SETTINGS = ("use_static_cuda_launcher", "use_static_triton_launcher")


@contextmanager
def seeing_generated_launches(triton: Any) -> Iterator[None]:
    with ExitStack() as stack:
        for name, value in PLAIN_LAUNCHER.items():
            if name not in os.environ:
                os.environ[name] = value
                stack.callback(os.environ.pop, name, None)
        if (config := sys.modules.get("torch._inductor.config")) is not None:
            known = [name for name in _LAUNCHER_SETTINGS if hasattr(config, name)]
            stack.enter_context(config.patch(dict.fromkeys(known, False)))
        # Inductor leaves the call out where there is no hook, as is usual in Triton 3.3 and 3.4.
        hooks = triton.knobs.runtime if hasattr(triton, "knobs") else triton.compiler.CompiledKernel
        if hooks.launch_enter_hook is None:
            stack.enter_context(patch.object(hooks, "launch_enter_hook", lambda _: None))
        yield
