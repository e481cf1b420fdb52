"""The command line with pipes that break and streams that are closed."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support.cases import ROOT

KMETA = [sys.executable, "-m", "kmeta"]
DOCUMENTS = ROOT / "examples/documents"


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("validate image.json", 0),
        ("validate image.json blur.json --json", 1),
        ("validate nowhere.json", 2),
        ("encode image.json", 0),
        ("--help", 0),
    ],
)
def test_a_reader_that_has_left_does_not_change_the_verdict(words, status):
    reading, writing = os.pipe()
    os.close(reading)
    run = subprocess.run([*KMETA, *words.split()], cwd=DOCUMENTS, stdout=writing, stderr=writing)
    os.close(writing)
    assert run.returncode == status


@pytest.mark.parametrize(
    ("words", "status", "saying"),
    [
        ("validate - <&-", 2, "standard input is closed"),
        ("locate image.json <&-", 2, "--addresses"),
        ("check - --grid 1 <&-", 2, "standard input is closed"),
        ("encode image.json >&-", 2, "standard output is closed"),
        ("validate blur.json >&-", 1, ""),
        ("describe image.json --json >&-", 0, ""),
        ("validate image.json >/dev/full", 2, "No space"),
        ("scan after.cubin 2>&-", 0, ""),
        ("validate nowhere.json 2>&-", 2, ""),
    ],
)
def test_a_closed_stream_gives_no_traceback(words, status, saying):
    command = ["sh", "-c", f'"$@" {words}', "sh", *KMETA]
    run = subprocess.run(command, cwd=DOCUMENTS, capture_output=True, text=True)
    assert (run.returncode, "Traceback" in run.stderr) == (status, False)
    assert saying in run.stderr


def test_ctrl_c_is_not_taken_for_a_fault(tmp_path):
    os.mkfifo(pipe := tmp_path / "launch.json")
    command = [*KMETA, "check", pipe, "--grid=1"]

    def hear_interrupts():
        """A shell's background jobs inherit deafness to them."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    run = subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=hear_interrupts)
    # Opening returns once the command has opened the other end.
    with pipe.open("w"):
        run.send_signal(signal.SIGINT)
    assert (run.communicate()[1].strip(), run.returncode) == (b"kmeta: interrupted", 130)
