"""What a helper process loads, once, before it takes heavy requests."""

from kmeta.server.answering import answer
from kmeta.server.collector import settle_garbage_collector

__all__ = ["answer"]

settle_garbage_collector()
