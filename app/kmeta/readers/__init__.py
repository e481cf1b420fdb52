"""Readers of compilers' files, one for each format."""
