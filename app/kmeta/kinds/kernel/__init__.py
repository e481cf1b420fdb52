"""A loop nest with its arguments."""
