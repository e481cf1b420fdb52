"""Beignet image sets and program binaries, byte for byte."""
