"""Watching an OpenCL program, which runs on its own platform."""
