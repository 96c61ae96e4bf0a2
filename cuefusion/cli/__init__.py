"""The `cuefusion` command. Each subcommand has a file that parses, calls the library and prints.

Those files import the library inside their functions, so that help and listings start at once.
"""

from functools import partial
from importlib import import_module
from typing import Any

import click

from cuefusion.cli.named_inputs import named_inputs
from cuefusion.cli.streams import forgiving_streams
from cuefusion.cli.terminal import as_text
from cuefusion.contracts.registry import Registered, registry
from cuefusion.errors import CuefusionError, GraphError, OverwriteError, PluginError
from cuefusion.runtime.inputs import guarding_inputs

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

    def main(self, *args: Any, **kwargs: Any) -> Any:
        with forgiving_streams(), guarding_inputs(partial(named_inputs, set())):
            return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if (reason := _reason(error)) is None:
                raise
            click.echo(as_text(f"Error: {reason}"), err=True)
            ctx.exit(2 if isinstance(error, GraphError | OverwriteError) else 1)


def _reason(error: Exception) -> str | None:
    """One line for a fault of the input or of the machine. A bug has none, and keeps its traceback."""
    if isinstance(error, CuefusionError):
        return str(error)
    if isinstance(error, MemoryError) or "can't start new thread" in str(error):
        detail = f" ({error})" if str(error) else ""
        return f"There is not enough memory{detail}. Lower --memory or --jobs, or use fewer samples."
    if isinstance(error, OSError):
        return f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."
    if isinstance(error, ImportError):  # Short of memory, a library cannot even be mapped.
        return f"A library failed to load: {str(error).strip().rpartition(chr(10))[2]}"
    return None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cuefusion")
def main() -> None:
    """Classify images, or any data with several views, by fusing cues."""
