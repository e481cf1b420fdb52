"""The front end for Triton IR."""
