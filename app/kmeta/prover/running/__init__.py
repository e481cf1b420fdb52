"""Running: the integer part of a trace, evaluated with NumPy for many threads at once."""
