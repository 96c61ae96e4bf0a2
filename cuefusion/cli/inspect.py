"""`cuefusion inspect`."""

from pathlib import Path

import click

from cuefusion.cli.terminal import as_text


@click.command("inspect")
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--recipe", "as_recipe", is_flag=True, help="Print the model's graph as a TOML recipe.")
def command(model: Path, as_recipe: bool) -> None:
    """Show a model's classes, graph and weights."""
    from cuefusion.estimators.loading import load
    from cuefusion.estimators.outline import summary

    loaded = load(model)
    # TOML is UTF-8, whatever the encoding of standard output.
    click.echo(loaded.to_recipe().encode("utf-8", "backslashreplace") if as_recipe else as_text(summary(loaded.model_)))
