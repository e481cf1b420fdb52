"""The command line. Its modules load only click until a command runs, so help is quick."""

import io
import os
import sys


def main() -> None:
    # Looking for plugins reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    from kmeta.cli.root import kmeta

    kmeta(prog_name="kmeta")
