"""`cuefusion list-plugins`."""

import json

import click

from cuefusion.cli.terminal import print_columns
from cuefusion.contracts.registry import KINDS, registry

_FIELDS = ("kind", "name", "summary", "distribution", "version")


@click.command("list-plugins")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(as_json: bool) -> None:
    """List every component, recipe and command, any plugin that did not load, and any name claimed twice."""
    found = registry()
    entries = sorted(found.entries, key=lambda entry: KINDS.index(entry.kind))
    if as_json:
        components = [{field: getattr(entry, field) for field in _FIELDS} for entry in entries]
        broken = [plugin._asdict() for plugin in found.unavailable]
        clashes = [
            {"kind": claims[0].kind, "names": [entry.qualified_name for entry in claims]} for claims in found.clashes()
        ]
        click.echo(json.dumps({"components": components, "broken": broken, "clashes": clashes}, indent=2))
        return
    rows = [(entry.kind, entry.name, f"{entry.distribution} {entry.version}", entry.summary) for entry in entries]
    print_columns([("KIND", "NAME", "FROM", "SUMMARY"), *rows])
    for plugin in found.unavailable:
        click.echo(f"\n{plugin}")
    for claims in found.clashes():
        choices = " or ".join(entry.qualified_name for entry in claims)
        click.echo(f"\nMore than one {claims[0].kind} is named {claims[0].name}. Use {choices}.")
