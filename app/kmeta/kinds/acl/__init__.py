"""Arm Compute Library tensors and their GLES shader addressing, as of v17.12."""
