"""Commands for the service, for many calls at once, and for the shell."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from kmeta.cli.files import read_limited
from kmeta.cli.invocation import EXIT_REFUSED, Invocation, operation_command
from kmeta.core.limits import MAX_BODY_BYTES

if TYPE_CHECKING:
    from kmeta.operations.batching import BatchResult


@operation_command(source="file")
def batch(run: Invocation) -> None:
    """Run up to 1,000 requests from one JSON file.

    FILE holds {"requests": [...]} or just the list. Each request is "op" and that operation's
    fields. A refused request is reported in its place, and fails no other.

    \b
    Example:
      kmeta batch requests.json
    """
    from kmeta.operations.table import OPERATIONS
    from kmeta.wire.formats import parse_json

    data = parse_json(read_limited(str(run.file), MAX_BODY_BYTES))
    result = run.calls.run(
        OPERATIONS["batch"], {"requests": data} if isinstance(data, list) else data
    )
    run.show(result, _batch_lines(result))


def _batch_lines(result: BatchResult) -> Iterator[str]:
    width = len(str(len(result.results) - 1))
    for number, item in enumerate(result.results):
        answer: Any = item.result
        outcome = item.error.to_error() if item.error else answer.model_dump_json()
        yield f"{number:>{width}}  {'refused' if item.error else 'ok':7}  {outcome}"


@click.command()
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=int, help="[default: 8000]")
@click.option("--workers", type=int, help="Server processes.  [default: 1]")
@click.option("--helpers", type=int, help="Processes for heavy requests, a worker.  [default: 2]")
@click.option("--queue-size", type=int, help="Heavy requests that may wait.  [default: 64]")
@click.option("--stall-seconds", type=float, help="When to drop a stalled client.  [default: 10]")
@click.option("--access-log/--no-access-log", default=None, help="Log each request's path.")
@click.option("--log-level", help="debug, info, warning or error.  [default: info]")
def serve(**flags: object) -> None:
    """Run the HTTP service.

    Each flag is also a variable, such as KMETA_PORT. With KMETA_TOKEN set, /v1 needs that bearer
    token; it has no flag, because other users can read a command line.

    \b
    Example:
      kmeta serve --port 8000 --workers 2
    """
    from kmeta.server import run
    from kmeta.server.settings import read_settings

    try:
        run.serve(read_settings(**flags))
    except SystemExit as ending:
        # uvicorn has logged why it could not start; 1 is kept for what validate finds.
        raise SystemExit(EXIT_REFUSED if ending.code else 0) from None


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands and options.

    Load it from your shell's start-up file, as in `eval "$(kmeta completion bash)"`.

    \b
    Example:
      kmeta completion bash
    """
    from click.shell_completion import shell_complete

    root = click.get_current_context().find_root().command
    shell_complete(root, {}, "kmeta", "_KMETA_COMPLETE", f"{shell}_source")


COMMANDS = [batch, serve, completion]
