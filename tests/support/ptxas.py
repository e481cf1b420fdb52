"""ptxas, as the judge of what PTX means."""

import shutil
import subprocess

import pytest

needs_ptxas = pytest.mark.skipif(shutil.which("ptxas") is None, reason="ptxas is not installed")


def assembled(code, folder, *flags, program="ptxas", target="sm_90"):
    """The finished process. The binary is k.cubin in the folder."""
    (folder / "k.ptx").write_text(code, newline="")
    command = [program, f"-arch={target}", *flags, "k.ptx", "-o", "k.cubin"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
