"""Checking launches on the user's machine. The service imports nothing from here."""
