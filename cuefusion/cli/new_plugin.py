"""`cuefusion new-plugin`."""

from pathlib import Path

import click

from cuefusion.scaffold import SUMMARIES, write_plugin


@click.command("new-plugin")
@click.argument("name")
@click.option(
    "--kind",
    type=click.Choice(list(SUMMARIES)),
    default="cue",
    show_default=True,
    help="The kind of component to start from.",
)
def command(name: str, kind: str) -> None:
    """Write an installable plugin into ./NAME."""
    source = write_plugin(name, kind, Path())
    click.echo(
        f"Wrote {name}. Its {kind} is in {source}. Next:\n  pip install -e ./{name}\n  cuefusion check-plugin {name}",
        err=True,
    )
