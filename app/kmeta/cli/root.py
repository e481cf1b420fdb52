"""The `kmeta` command, and how its failures end."""

import sys
from typing import Any

import click

from kmeta import __version__
from kmeta.cli import (
    batch,
    checking,
    completion,
    memory,
    modules,
    running,
    runtimes,
    serve,
    storage,
    tiles,
    traffic,
    validation,
    views,
)
from kmeta.cli.invocation import EXIT_INTERRUPTED, EXIT_REFUSED, complain
from kmeta.core.errors import KmetaError

_SECTIONS = {
    "Prove a launch": [running.run, checking.check, validation.validate, traffic.traffic],
    "Gate a build": modules.COMMANDS,
    "Describe memory": [*views.COMMANDS, *memory.COMMANDS],
    "Size tiles": tiles.COMMANDS,
    "Mirror one runtime": runtimes.COMMANDS,
    "Store documents": storage.COMMANDS,
    "Service and shell": [batch.batch, serve.serve, completion.completion],
}


class _Root(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().main(*args, **kwargs)
        except (KmetaError, OSError) as failure:
            complain(failure)
            sys.exit(EXIT_REFUSED)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("\nkmeta: interrupted", err=True)
            ctx.exit(EXIT_INTERRUPTED)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{command.name:12}", command.get_short_help_str(64)) for command in commands]
                )


@click.group(
    cls=_Root,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        # acl_window, as the service spells it, is acl-window.
        "token_normalize_func": lambda token: token.lower().replace("_", "-"),
    },
)
@click.version_option(__version__, message="kmeta %(version)s")
def kmeta() -> None:
    """Prove that GPU kernels stay inside their arrays and have no race, with no GPU.

    \b
      pytest --kmeta          Check your Triton tests, unchanged.
      kmeta run -- ./program  Check your CUDA, OpenCL or SYCL program, unchanged.
      kmeta serve             Serve documents and blobs, with a web page.

    A document is JSON that describes a launch, a compiled file or memory, and a blob is its binary
    form. A command's FILE is either of those or a compiled binary, and - is standard input. The
    exit status is 0 when done, 1 when a check failed, and 2 for a refusal or wrong usage. "Not
    proved" fails only with --strict.

    \b
    Example:
      kmeta check add.ttir --grid 4 'x=f32[1000]' 'y=f32[1000]' 'out=f32[1000]' n=1000
    """
