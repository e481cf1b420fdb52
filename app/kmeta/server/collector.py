"""Tuning the garbage collector, for processes that do nothing but serve."""

import gc


def settle_garbage_collector() -> None:
    """Requests make many objects and few cycles, so collections mostly find nothing."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)
