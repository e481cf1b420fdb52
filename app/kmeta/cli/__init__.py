"""The command line. Its modules load only click until a command runs, so help is quick."""

import gc
import os

from kmeta.cli.streams import set_up_output


def main() -> None:
    # Looking for plugins reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # Start-up makes many objects and no garbage.
    gc.set_threshold(200_000)
    set_up_output()
    from kmeta.cli.root import kmeta

    try:
        kmeta(prog_name="kmeta")
    finally:
        # Spares the interpreter a last collection over every model.
        gc.freeze()
