"""`cuefusion new-plugin`."""

from pathlib import Path

import click

from cuefusion.registry import KINDS


@click.command("new-plugin")
@click.argument("name")
@click.option(
    "--kind",
    type=click.Choice([kind for kind in KINDS if kind != "recipe"]),
    default="cue",
    show_default=True,
    help="The kind of component to start from.",
)
def command(name: str, kind: str) -> None:
    """Write an installable plugin into ./NAME."""
    from cuefusion.scaffold import write_plugin

    source = write_plugin(name, kind, Path())
    click.echo(
        f"Wrote {name}. Its {kind} is in {source}. Next:\n  pip install -e ./{name}\n  cuefusion check-plugin {name}",
        err=True,
    )
