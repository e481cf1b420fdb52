import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import run_text


@pytest.fixture(scope="session", autouse=True)
def cache_folder(tmp_path_factory):
    """The stand-ins are compiled once for all tests, and not taken from the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("a cache")))
        yield Path(os.environ["XDG_CACHE_HOME"], "kmeta")


@pytest.fixture(scope="session")
def driver_folder(cache_folder, tmp_path_factory):
    """With a libcuda.so to link against, which a machine with no driver lacks."""
    run_text("true")
    [stand_in] = cache_folder.glob("cuda-*/libcudart.so.13")
    names = re.findall(r" (cu[A-Z]\w+)", subprocess.check_output(["nm", "-D", stand_in], text=True))
    folder = tmp_path_factory.mktemp("driver")
    command = ["cc", "-shared", "-Wl,-soname,libcuda.so.1", "-xc", "-", "-o", folder / "libcuda.so"]
    source = "".join(f"void {name}(void) {{}}" for name in names)
    subprocess.run(command, input=source, text=True, check=True)
    return folder
