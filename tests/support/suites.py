"""Small test suites, which a pytest of their own runs."""

import os
import subprocess
import sys
from textwrap import dedent
from typing import NamedTuple
from xml.etree import ElementTree

from tests.support.cases import ROOT


class Run(NamedTuple):
    status: int
    text: str
    # By test, as JUnit has them: proved, open, failure, error, skipped or passed.
    outcomes: dict


def write_suite(folder, **files):
    (folder / "pytest.ini").write_text("[pytest]\n")
    for name, text in files.items():
        (folder / f"{name}.py").write_text(dedent(text))


def run_suite(folder, *options):
    (junit := folder / "junit.xml").unlink(missing_ok=True)
    plugins = ["-p", "kmeta.pytest_plugin", *(["-p", "xdist.plugin"] if "-n2" in options else [])]
    paths = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(ROOT)]))
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": paths}
    command = [sys.executable, "-m", "pytest", *plugins, f"--junitxml={junit}", *options]
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    cases = ElementTree.parse(junit).iter("testcase") if junit.exists() else ()
    outcomes = {case.get("name"): _outcome(case) for case in cases}
    return Run(run.returncode, run.stdout + run.stderr, outcomes)


def _outcome(case):
    for kind in ("failure", "error", "skipped"):
        if (element := case.find(kind)) is not None:
            message = element.get("message", "")
            return message.split()[0] if " in a kmeta dry run" in message else kind
    return "passed"


def expected_by_name(outcomes):
    """Each test's name starts with what should become of it."""
    return {name: name.split("_")[1] for name in outcomes}
