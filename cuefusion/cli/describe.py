"""`cuefusion describe`."""

import inspect

import click

from cuefusion.cli.terminal import print_columns
from cuefusion.contracts.registry import Registered, registry


@click.command("describe")
@click.argument("name")
def command(name: str) -> None:
    """Show a component's settings, or a recipe's TOML."""
    for number, entry in enumerate(registry().named(name)):
        if number:
            click.echo()
        _describe(entry)


def _describe(entry: Registered) -> None:
    from cuefusion.contracts.component import component_class, setting_fields
    from cuefusion.graph.recipes import recipe_text

    title = f"{entry.kind} {entry.qualified_name} ({entry.version})"
    if entry.kind == "recipe":
        # As a comment, so that the output can be saved and edited as a recipe.
        click.echo(f"# {title}\n{recipe_text(entry.qualified_name)}", nl=False)
        return
    if entry.kind == "command":
        click.echo(f"{title}\n\n{entry.summary}")
        return
    cls = component_class(entry.kind, entry.qualified_name)
    text = inspect.cleandoc(cls.__doc__ or entry.summary).partition("\n\nExamples\n")[0]
    click.echo(f"{title}\n\n{text}")
    if fields := setting_fields(cls):
        click.echo("\nDefaults\n--------")
        print_columns([(field.name, repr(field.default)) for field in fields])
