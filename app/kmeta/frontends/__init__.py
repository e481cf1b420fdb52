"""Front ends, which turn kernel code and a launch's values into accesses."""
