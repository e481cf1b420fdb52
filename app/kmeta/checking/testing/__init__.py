"""What is behind `pytest --kmeta`, and the GPU that a dry run pretends to have."""
