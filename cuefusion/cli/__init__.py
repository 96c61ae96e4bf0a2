"""The `cuefusion` command. Each subcommand has a file that parses, calls the library and prints.

Those files import the library inside their functions, so that help and listings start at once.
"""

from importlib import import_module
from typing import Any

import click

from cuefusion.cli.terminal import as_text
from cuefusion.contracts.registry import Registered, registry
from cuefusion.errors import CuefusionError, GraphError, PluginError

COMMANDS = (
    "train",
    "predict",
    "evaluate",
    "locate",
    "inspect",
    "list-plugins",
    "describe",
    "demo",
    "new-plugin",
    "check-plugin",
)


def _of_plugins() -> list[Registered]:
    return [entry for entry in registry().entries if entry.kind == "command"]


class _Commands(click.Group):
    """The core's own commands, then those of plugins, which are imported only to be run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS, *sorted({entry.name for entry in _of_plugins()} - set(COMMANDS))]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            return import_module(f"cuefusion.cli.{cmd_name.replace('-', '_')}").command
        entry = next((entry for entry in _of_plugins() if cmd_name in (entry.name, entry.qualified_name)), None)
        return entry and click.Command(cmd_name, help=entry.summary)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if name is not None and name not in COMMANDS:
            entry = registry().find("command", name)
            if not isinstance(loaded := entry.load(), click.Command):
                raise PluginError(f"{entry.qualified_name} is registered as a command, but {entry.target} is not one.")
            return name, loaded, rest
        return name, command, rest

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
