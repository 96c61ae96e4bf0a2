"""`cuefusion check-plugin`."""

from collections import Counter
from itertools import groupby

import click

from cuefusion.cli.terminal import working


@click.command("check-plugin")
@click.argument("name")
def command(name: str) -> None:
    """Run the conformance checks on an installed component, recipe or whole distribution."""
    from cuefusion.testing import run_checks

    counts = Counter[str]()
    with working():
        for subject, outcomes in groupby(run_checks(name), lambda outcome: outcome.subject):
            click.echo(subject)
            for outcome in outcomes:
                counts[outcome.status] += 1
                click.echo(f"  {outcome.status:8}{outcome.check}" + (f": {outcome.message}" if outcome.message else ""))
    click.echo(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped.")
    if counts["failed"]:
        raise click.exceptions.Exit(1)
