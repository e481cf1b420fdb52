"""What a helper process loads, once, before it takes heavy requests."""

from kmeta.server.exchange import answer, settle_garbage_collector

__all__ = ["answer"]

settle_garbage_collector()
