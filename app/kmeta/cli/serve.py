"""The command that runs the service."""

import click

from kmeta.cli.invocation import EXIT_REFUSED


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
