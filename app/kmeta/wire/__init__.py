"""Bytes in and out: JSON, MessagePack, a bounded reader, binary records and the magic frame."""
