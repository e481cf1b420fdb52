"""Whether a run made every launch of its suite. Only then may a baseline lose a rule."""

from __future__ import annotations

from pathlib import Path

import pytest

# pytest's own options that leave tests out before they are counted.
_NARROWING = ("lf", "ignore", "ignore_glob", "pyargs")
_REHEARSING = ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test")


def runs_no_test(config: pytest.Config) -> bool:
    return any(config.getoption(name, None) for name in _REHEARSING)


def asks_for_whole_suite(config: pytest.Config, baseline_path: str) -> bool:
    if runs_no_test(config) or any(config.getoption(name, None) for name in _NARROWING):
        return False
    root = config.rootpath.resolve()
    # With no settings file, the root is only where pytest was pointed.
    if config.inipath is None and not Path(baseline_path).resolve().is_relative_to(root):
        return False
    asked = [(config.invocation_params.dir / argument).resolve() for argument in config.args]
    suite = [root / path for path in config.getini("testpaths")] or [root]
    return all(any(map(part.resolve().is_relative_to, asked)) for part in suite)
