"""The `cuefusion` command. Each subcommand has a file that parses, calls the library and prints.

Those files import the library inside their functions, so that help and listings start at once.
"""

from importlib import import_module
from typing import Any

import click

from cuefusion.cli.terminal import as_text
from cuefusion.errors import CuefusionError, GraphError

COMMANDS = (
    "train",
    "predict",
    "evaluate",
    "locate",
    "inspect",
    "list-plugins",
    "describe",
    "demo",
    "reproduce",
    "new-plugin",
    "check-plugin",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"cuefusion.cli.{cmd_name.replace('-', '_')}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except CuefusionError as error:
            click.echo(as_text(f"Error: {error}"), err=True)
            ctx.exit(2 if isinstance(error, GraphError) else 1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cuefusion")
def main() -> None:
    """Classify images, or any data with several views, by fusing cues."""
