import os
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
def driver_folder(cache_folder):
    """A machine with no driver has no libcuda.so to link against, but the stand-in is one."""
    run_text("true")
    return next(cache_folder.glob("cuda-*/libcuda.so")).parent
