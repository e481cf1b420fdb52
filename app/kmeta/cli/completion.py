"""The command that teaches a shell the others."""

import click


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
