"""Halide buffers, as of Halide 21.0.0."""
