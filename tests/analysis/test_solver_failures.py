"""A solver that fails must never pass a kernel."""

import json
import os
import signal
import subprocess
import sys
import textwrap

import pytest

from tests.support.cases import hard_relations
from tests.support.helpers import array, kernel

# The last iteration reads A[33], which only the solver finds.
FAULTY = kernel({"i": (100,)}, {"name": "A", "doc": array([33]), "reads": [["i/3"]]})
HARD = kernel({}, {"name": "A", "element_size": 4, "relation": hard_relations()["huge-power"]})
IN_THE_CHILD = "import os, signal, sys, time\nif 'kmeta.core.child_main' in sys.orig_argv:\n    "


def validate_with(folder, **modules):
    for name, source in modules.items():
        (folder / f"{name}.py").write_text(source)
    return subprocess.run(
        [sys.executable, "-m", "kmeta", "validate", "-"],
        input=json.dumps(FAULTY),
        env=os.environ | {"PYTHONPATH": str(folder)},
        capture_output=True,
        text=True,
    )


def at_each_question(statement):
    return IN_THE_CHILD + (
        "from kmeta.analysis.isl import questions as q; real = q.worst_iteration; "
        f"q.worst_iteration = lambda *asked: (exec({statement!r}), real(*asked))[1]"
    )


def python(script):
    head = f"import kmeta, os, sys\nFAULTY, HARD = {FAULTY}, {HARD}\n"
    command = [sys.executable, "-c", head + textwrap.dedent(script)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)


@pytest.mark.parametrize(
    "sitecustomize",
    [
        IN_THE_CHILD + "print('hello'); print('no end of line', end='', flush=True); print('late')",
        IN_THE_CHILD + "time.sleep(2.5)",
        at_each_question("time.sleep(2.5)"),
        at_each_question("print('noise', flush=True); os.write(1, b'more')"),
    ],
    ids=["prints at start", "starts slowly", "waits for a processor", "prints in a call"],
)
def test_a_noisy_or_slow_machine_changes_no_answer(tmp_path, sitecustomize):
    run = validate_with(tmp_path, sitecustomize=sitecustomize)
    assert (run.returncode, "out_of_bounds" in run.stdout) == (1, True), run.stderr


@pytest.mark.parametrize(
    ("modules", "words"),
    [
        ({"islpy": "raise ImportError('libisl.so is gone')"}, "cannot start: ImportError: libisl"),
        ({"sitecustomize": IN_THE_CHILD + "os._exit(7)"}, "cannot start: it ended with the exit"),
        ({"sitecustomize": at_each_question("1/0")}, "internal_error: the solver failed"),
        ({"sitecustomize": at_each_question("os.abort()")}, f"signal {signal.SIGABRT:d}"),
        ({"sitecustomize": at_each_question("os.kill(os.getpid(), 9)")}, "unavailable"),
    ],
    ids=["import", "exit", "exception", "crash", "killed"],
)
def test_a_broken_solver_is_a_refusal_that_names_the_cause(tmp_path, modules, words):
    run = validate_with(tmp_path, **modules)
    assert (run.returncode, run.stdout) == (2, "")
    assert words in run.stderr
    assert "simplify" not in run.stderr


@pytest.mark.parametrize(
    ("statement", "limit"), [("while True: pass", "2 s"), ("bytearray(1 << 31)", "1024 MiB")]
)
def test_only_time_and_memory_leave_a_question_open(tmp_path, statement, limit):
    run = validate_with(tmp_path, sitecustomize=at_each_question(statement))
    assert limit in " ".join(run.stdout.split())
    assert run.stdout.endswith("-: not proved (0 errors, 1 warning)\n")


def test_no_file_descriptors_is_a_refusal():
    run = python("""
        import contextlib, resource
        kmeta.validate({**FAULTY, "loops": [{"name": "i", "extent": 9}]})
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        with contextlib.suppress(OSError):
            while True:
                spare = os.dup(0)
        try:
            kmeta.validate(FAULTY)
        except kmeta.KmetaError as refusal:
            print(refusal)
        os.closerange(spare - 9, spare)
        print(kmeta.validate(FAULTY).findings[0].code)
    """)
    assert run.stdout.splitlines() == [
        "unavailable: the solver cannot start: [Errno 24] Too many open files",
        "out_of_bounds",
    ]


def test_a_path_object_may_stand_in_sys_path():
    script = "import pathlib; sys.path.append(pathlib.Path()); print(kmeta.validate(FAULTY).valid)"
    assert python(script).stdout == "False\n"


def test_a_fork_during_another_threads_call_neither_hangs_nor_disturbs_it():
    run = python("""
        import threading, time
        from kmeta.prover import solver
        kmeta.validate(FAULTY)

        def ask():
            print(kmeta.batch([{"op": "tile", "doc": HARD}]).results[0].error.code)

        (asking := threading.Thread(target=ask)).start()
        while not solver._child._lock.locked():
            time.sleep(0.01)
        if (child := os.fork()) == 0:
            sys.exit(kmeta.validate(FAULTY).findings[0].code != "out_of_bounds")
        status = os.waitpid(child, 0)[1]
        asking.join()
        print(status)
    """)
    assert (run.stdout.split(), run.stderr) == (["too_hard", "0"], "")
