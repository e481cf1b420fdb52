"""Choosing between a guarded run and a dry one."""

from __future__ import annotations

from argparse import Namespace
from contextlib import ExitStack

import pytest

from kmeta.checking.testing.checked_run import CheckedRun
from kmeta.checking.testing.dry_run import DryRun
from kmeta.checking.testing.guarded_run import GuardedRun
from kmeta.checking.testing.options import Options
from kmeta.checking.triton.library import has_gpu, load_triton
from kmeta.core.errors import KmetaError


def start_run(config: pytest.Config, given: Namespace) -> CheckedRun:
    changes = ExitStack()
    config.add_cleanup(changes.close)
    try:
        load_triton()
        options = Options.read(given, is_dry=given.kmeta_dry or not has_gpu())
    except KmetaError as refusal:
        raise pytest.UsageError(f"--kmeta: {refusal.detail}") from None
    return DryRun(options, changes) if options.is_dry else GuardedRun(options, changes)
