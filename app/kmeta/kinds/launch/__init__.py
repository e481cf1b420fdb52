"""Real code with its real arguments."""
