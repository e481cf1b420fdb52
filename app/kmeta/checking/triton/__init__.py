"""Seeing Triton's launches. Only this folder imports Triton."""
