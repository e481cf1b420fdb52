"""The front end for PTX."""
