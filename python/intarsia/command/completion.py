"""`intarsia completion`."""

import click
from click.shell_completion import get_completion_class

from intarsia.command.help_pages import command


@command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Make the Tab key complete commands and tables.

    Add the line for your shell to its start-up file.

    \b
    Examples:
      eval "$(intarsia completion bash)"
      eval "$(intarsia completion zsh)"
      intarsia completion fish | source
    """
    script = get_completion_class(shell)
    assert script is not None
    click.echo(script(ctx.find_root().command, {}, "intarsia", "_INTARSIA_COMPLETE").source())
