"""`pytest --kmeta`. pytest loads this in every run, so it imports nothing until it is asked."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("kmeta").addoption(
        "--kmeta",
        action="store_true",
        help="Prove each distinct Triton launch safe before it runs on the GPU.",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("kmeta"):
        from kmeta.checking.triton.guarded_run import GuardedRun

        config.pluginmanager.register(GuardedRun(), "kmeta-guard")
