"""NumPy, DLPack and PyTorch arrays."""
