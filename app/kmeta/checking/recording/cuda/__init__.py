"""What the stand-ins for CUDA's runtime and driver leave to Python, which is every rule."""
