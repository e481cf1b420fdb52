"""Where the user's CUDA headers are."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from kmeta.core.errors import KmetaError

_INCLUDES = re.compile(r"^#\$ INCLUDES=(.*)$", re.MULTILINE)
RUNTIME_HEADER = "cuda_runtime_api.h"


def include_folder() -> Path:
    """Of the toolkit that CUDA_HOME names, or else of the nvcc on the path."""
    if home := os.environ.get("CUDA_HOME"):
        source = "CUDA_HOME"
        folders = [Path(home, "include"), *Path(home).glob("targets/*/include")]
    elif nvcc := shutil.which("nvcc"):
        source, command = nvcc, [nvcc, "--dryrun", "-E", "-x", "cu", os.devnull]
        said = os.fsdecode(subprocess.run(command, capture_output=True, check=False).stderr)
        flags = " ".join(_INCLUDES.findall(said))
        # A distribution's nvcc names none, as its headers lie among the system's.
        folders = [*map(Path, re.findall(r'"-I([^"]+)"', flags)), Path("/usr/include")]
    else:
        detail = "kmeta run needs CUDA's headers; put nvcc on the path, or set CUDA_HOME"
        raise KmetaError("unavailable", detail)
    for folder in folders:
        if (folder / RUNTIME_HEADER).is_file():
            return folder.resolve()
    raise KmetaError("unavailable", f"the toolkit of {source} has no {RUNTIME_HEADER}")
