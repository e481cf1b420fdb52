import json
import os
import pty
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest

import kmeta
from kmeta.checking import progress
from kmeta.cli import files
from kmeta.cli.root import kmeta as root_command
from kmeta.core import budget
from kmeta.core.limits import MIB
from kmeta.operations.table import OPERATIONS
from tests.support.cases import ROOT, case_document, hard_relations
from tests.support.helpers import array, buffer, cli, kernel
from tests.support.service import free_port, wait_until

KMETA = [sys.executable, "-m", "kmeta"]
CROP = ["crop", "image.json", "--min", "8,8", "--extent", "64,64"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A working folder with the files that the examples in the help use."""
    shutil.copytree(ROOT / "examples" / "documents", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    cli("encode", "image.json", "-o", "image.bin")
    return tmp_path


def saved(name, doc):
    with open(name, "w") as file:
        json.dump(doc, file)
    return name


def test_every_operation_is_a_command():
    assert {name.replace("_", "-") for name in OPERATIONS} <= set(root_command.commands)
    assert cli("--version").stdout == f"kmeta {kmeta.__version__}\n"


@pytest.mark.parametrize("name", sorted(set(root_command.commands) - {"serve", "run"}))
def test_the_example_in_each_help_runs_alike_here_and_on_a_service(service, name):
    example = cli(name, "--help").stdout.partition("Example:")[2].strip().splitlines()[0]
    program, *arguments = shlex.split(example)
    assert (program, arguments[0]) == ("kmeta", name)
    local = cli(*arguments)
    assert local.exit_code == 0, local.output
    assert cli(*arguments, env={"KMETA_SERVER": service.url}).output == local.output


def test_the_server_is_really_asked(monkeypatch):
    monkeypatch.setattr("kmeta.client.time.sleep", lambda _: None)
    run = cli(*CROP, "--server", f"http://127.0.0.1:{free_port()}")
    assert (run.exit_code, run.stderr.startswith("kmeta: unavailable")) == (2, True)


def test_completion():
    typed = {"COMP_WORDS": "kmeta crop --ex", "COMP_CWORD": "2", "_KMETA_COMPLETE": "bash_complete"}
    assert subprocess.check_output(KMETA, env=os.environ | typed, text=True) == "plain,--extent\n"


def test_output_goes_by_its_name_and_pipes_work(folder):
    printed = cli(*CROP).stdout
    for name in ("part.JSON", "part.kmeta"):
        assert cli(*CROP, "-o", name).stdout == ""
        assert kmeta.read_document((folder / name).read_bytes()).model_dump() == json.loads(printed)
    assert (folder / "part.JSON").read_text() == printed
    for piped in (
        printed,
        cli(*CROP, "--json").stdout,
        cli(*CROP, "-o", "-").stdout_bytes,
        printed.encode("utf-16"),
    ):
        assert json.loads(cli("describe", "-", "--json", input=piped).stdout)["mins"] == [8, 8]


def test_values_as_python_prints_them():
    flags = ["--shape", "(480, 500)", "--dtype", "torch.float32", "--byte_strides", "[0x800, 4.0]"]
    assert json.loads(cli("describe", *flags, "--json").stdout)["byte_strides"] == [2048, 4]


def test_a_failure_leaves_the_output_as_it_was(folder, monkeypatch):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert cli(*CROP[:-1], "999,999", "-o", "image.json").exit_code == 2

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(files.os, "replace", full_disk)
    assert cli(*CROP, "-o", "image.json").stderr == "kmeta: image.json: No space left on device\n"
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_pipe_given_as_output_is_written_and_not_replaced(folder):
    os.mkfifo("pipe")
    reading = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    cli("encode", "image.json", "-o", "pipe")
    assert os.read(reading, 999) == (folder / "image.bin").read_bytes()
    os.close(reading)


@pytest.mark.parametrize("arguments", [["encode", "image.json"], [*CROP, "-o", "-"]])
def test_a_blob_is_never_written_to_a_terminal(arguments):
    screen, terminal = pty.openpty()
    run = subprocess.run([*KMETA, *arguments], stdout=terminal, stderr=terminal)
    shown = os.read(screen, 9999)
    os.close(screen), os.close(terminal)
    assert (run.returncode, b"terminal" in shown, b"FUBH" in shown) == (2, True, False)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["good", "suspect"], 0),
        (["good", "suspect", "--strict"], 1),
        (["suspect", "--strict", "--ignore", "Self-Overlap"], 0),
        (["wrong", "good"], 1),
        (["wrong", "--ignore", "out_of_bounds,misaligned"], 0),
        (["absent", "wrong"], 2),
        (["good", "--ignore", "out_of_bound"], 2),
        ([], 2),
    ],
)
def test_validate_gates_a_job(arguments, status):
    saved("good", array([4])), saved("suspect", array([4], strides=[0]))
    saved("wrong", array([4], allocation_size=1))
    assert cli("validate", *arguments).exit_code == status


def test_validate_goes_on_after_a_file_that_it_cannot_read():
    run = cli("validate", saved("broken", []), "image.bin", "image.json", "--json")
    assert run.stderr.startswith("kmeta: broken: malformed_request")
    lines = map(json.loads, run.stdout.splitlines())
    assert [(line["file"], "error" in line) for line in lines] == [
        ("broken", True),
        ("image.bin", False),
        ("image.json", False),
    ]


def test_tiles_can_gate_a_job():
    for copies, status in (("2", 0), ("3", 1)):
        assert (
            cli(
                "tile", "matmul.json", "--device", "sm_86", "--copies", copies, "--strict"
            ).exit_code
            == status
        )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["describe", "."], "Is a directory"),
        (["describe", "image.json", "--shape", "4"], "either FILE"),
        (["describe", "--shape", "4x4", "--dtype", "f32"], "not a whole number"),
        (["decode", "image.json"], "looks like JSON"),
        (["offsets", "image.json", "--points", "image.bin.npy"], "No such file"),
        (["offsets", "image.json", "--points", "[[0, 0"], "not valid JSON"),
        (["offsets", "image.json", "--points", "image.json"], "should be a list"),
        (["fit", "matmul.json", "--choices", "64", "--device", "cuda"], "NAME=NUMBER"),
        (["tile", "matmul.json", "--device", "sm_99"], "known: cuda"),
        (["warp", "image.json", "--along", "2"], "no axis 2"),
        (["warp", "image.json"], "--along"),
        (["warp", "matmul.json", "--along", "0"], "does not apply to kernel"),
        (["locate", "image.json", "--addresses", "00001000"], "leading zero"),
        (["validate", "--shape", "", "--dtype", "f32"], "empty"),
        (["tile", "matmul.json", "--device", "86"], "sm_86"),
        (["draw", "image.json", "-o", "image.json"], ".svg"),
        (["offsets", "image.json", "--points", "0,0", "-o", "image.json"], ".npy"),
        (["diff", "image.json", "-"], "at /other"),
        (["locate", "image.json"], "no faulting address"),
        (["encode", "image.json", "-o", "no/such/folder"], "no/such/folder: No such file"),
        (["serve", "--port", "70000"], "--port"),
    ],
)
def test_mistakes_get_a_message_and_the_status_2(arguments, words):
    run = cli(*arguments, input="")
    assert (run.exit_code, run.stdout) == (2, "")
    assert words in run.stderr


def test_the_limits_hold_here_too(folder):
    (folder / "padded.json").write_text(json.dumps(array([4])).ljust(4 * MIB + 1))
    assert "4 MiB" in cli("describe", "padded.json").stderr
    assert cli("encode", "padded.json").exit_code == 0
    assert "16 MiB" in cli("decode", "-", input=bytes(16 * MIB + 1)).stderr
    hard = kernel({}, {"name": "A", "element_size": 4, "relation": hard_relations()["huge-power"]})
    assert "too_hard" in cli("tile", saved("hard.json", hard)).stderr


def test_points_and_offsets_as_npy_files(service, folder):
    np.save("points.npy", np.array([[0, 0], [12, 7]], "u2"))
    for where in ([], ["--server", service.url]):
        cli("offsets", "image.json", "--points", "points.npy", "-o", "offsets.npy", *where)
        assert np.load("offsets.npy").tolist() == [0, 4492]
    (folder / "points.npy").write_bytes((folder / "points.npy").read_bytes()[:-3])
    assert "not a whole .npy" in cli("offsets", "image.json", "--points", "points.npy").stderr


def test_a_report_is_piped_in_with_the_programs_own_bytes():
    report = (
        b"\xff\x00 progress\n==== Invalid __global__ read of size 4 bytes\n==== Access at 0x1000\n"
    )
    assert cli("locate", "image.json", input=b"out: " + report).stdout.startswith(
        "0x1000  element [0, 0]"
    )


def test_tiles_are_printed_as_declarations():
    jacobi = cli(
        "tile", saved("k.json", case_document("ppcg/jacobi-2d")), "--device", "4000"
    ).stdout
    assert jacobi.startswith("__shared__ float A[34][34];")
    assert jacobi.endswith("total: 4624 bytes of 4000: 624 over\n")
    odd = {"name": "1 \x1b[2J", "element_size": 12, "reads": [["2*i"], ["2*i+1"]], "row_padding": 1}
    lines = cli("tile", saved("k.json", kernel({"i": (64, 8)}, odd)), "--copies", "2").stdout
    assert "struct { char bytes[12]; } _1___2J_1[2][9];" in lines
    assert "\x1b" not in lines


def test_along_starts_at_the_mins():
    doc = saved("b.json", buffer((32, 1, -5), (32, 32, 7), bits=32))
    costs = [json.loads(cli("warp", doc, "--along", axis, "--json").stdout) for axis in (0, 1)]
    assert [cost["wavefronts"] for cost in costs] == [1, 32]


def test_inspect_shows_where_a_blob_broke(folder):
    (folder / "cut.bin").write_bytes((folder / "image.bin").read_bytes()[:-6])
    lines = cli("inspect", "cut.bin").stdout.splitlines()
    assert lines[1].split() == ["000000", "46", "55", "42", "48", "/magic_begin", '"HBUF"']
    assert "(not read)" in lines[-2]
    assert lines[-1].startswith("damaged: malformed_blob at /magic_end")


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_on_a_terminal_only(monkeypatch, is_terminal):
    written = []
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setattr(progress, "_TICK_SECONDS", 0.001)
    monkeypatch.setattr(progress.click, "echo", lambda text, **_: written.append(text))
    with progress.progress_on_terminal("working"):
        kmeta.fit(case_document("ppcg/gemm-32"), {"i": [8, 16, 32]}, "cuda")
        assert (budget.progress_listener.get() is not None) == is_terminal
        wait_until(lambda: not is_terminal or "2 of 3" in "".join(written), "the progress line")
    assert bool(written) == is_terminal
