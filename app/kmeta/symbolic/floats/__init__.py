"""Floats as integer terms: their order, and how each operation rounds."""
