"""`pytest --kmeta`. pytest loads this in every run, so it imports nothing until it is asked.

PYTEST_DONT_REWRITE, or pytest warns where this has been imported before it starts.
"""

# pytest 6 has none of the names in the annotations.
from __future__ import annotations

from argparse import Namespace

import pytest

_PLUGIN_NAME = "kmeta-run"
_SWITCHES = {
    "--kmeta": "Prove each distinct Triton launch safe. With a GPU it then runs; with none, "
    "this is a dry run. Each of the other options implies this one.",
    "--kmeta-dry": "Run no kernel, even with a GPU. 'cuda' means the CPU.",
    "--kmeta-strict": "Fail on warnings too, such as an access that is not proved.",
    "--kmeta-compile": "Compile each kernel whole, to check its shared memory and registers.",
    "--kmeta-update-baseline": "Write what is found to the baseline, and accept it.",
}
_VALUES = {
    "--kmeta-device": ("NAME", "Check this device's limits. A dry run poses as it (default h100)."),
    "--kmeta-baseline": ("FILE", "Accept the findings that this file's rules fit."),
    "--kmeta-sarif": ("FILE", "Write the findings to this file, as SARIF."),
    "--kmeta-save": ("DIR", "Keep each distinct launch in this folder, as a JSON document."),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("kmeta")
    for flag, text in _SWITCHES.items():
        group.addoption(flag, action="store_true", help=text)
    for flag, (metavar, text) in _VALUES.items():
        group.addoption(flag, metavar=metavar, help=text)
    text = "Warn unless this check of a launch is decided, such as races."
    group.addoption("--kmeta-require", metavar="CHECK", action="append", help=text)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest file may already ask whether there is a GPU."""
    _start(early_config, early_config.known_args_namespace)


def pytest_configure(config: pytest.Config) -> None:
    """For a suite that loads this plugin from a conftest file."""
    _start(config, config.option)


def _start(config: pytest.Config, given: Namespace) -> None:
    names = (flag[2:].replace("-", "_") for flag in (*_SWITCHES, *_VALUES, "--kmeta-require"))
    is_asked = any(getattr(given, name, None) not in (None, False) for name in names)
    if is_asked and not config.pluginmanager.has_plugin(_PLUGIN_NAME):
        from kmeta.checking.testing.starting import start_run

        config.pluginmanager.register(start_run(config, given), _PLUGIN_NAME)
