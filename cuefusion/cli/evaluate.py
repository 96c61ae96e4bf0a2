"""`cuefusion evaluate`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cuefusion.cli.data_options import labelled_data
from cuefusion.cli.model_options import chosen_model
from cuefusion.cli.options import heavy_work
from cuefusion.cli.terminal import as_text, working

if TYPE_CHECKING:
    from cuefusion import FusionClassifier
    from cuefusion.data.dataset import Dataset


@click.command("evaluate")
@click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="Also write this HTML file.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--folds", type=click.IntRange(2), help="The number of outer folds, 5 by default.")
@click.option(
    "--compare",
    metavar="INTEGRATOR",
    multiple=True,
    help="Try only this other integrator, or concatenation, or none. Repeatable. By default, all are tried.",
)
@chosen_model
@labelled_data
@heavy_work
def command(
    read_data: Callable[..., "Dataset"],
    report: Path | None,
    as_json: bool,
    folds: int | None,
    compare: tuple[str, ...],
    model: "FusionClassifier",
) -> None:
    """Say whether fusion helps on DATA, by scoring each cue and each integrator on the same folds.

    DATA is as for `train`. If it has a test part, that is scored in place of folds.
    """
    from cuefusion.reporting.evaluation import evaluate
    from cuefusion.runtime.output import check_writable

    if report:
        check_writable(report)
    with working():
        dataset = read_data()
        split: dict[str, Any] = {"cv": folds or 5, "names": dataset.ids}
        if (test := dataset.test) is not None:
            if folds:
                raise click.UsageError(
                    "The data has a test part, so there are no --folds. Name its training part alone."
                )
            split = {"test": (test.data, test.labels, test.groups), "names": dataset.ids + test.ids}
        rivals = [name for name in compare if name != "none"] if compare else None
        result = evaluate(dataset.data, dataset.labels, model, groups=dataset.groups, integrators=rivals, **split)
    click.echo(json.dumps(result.to_dict(), indent=2) if as_json else as_text(result))
    if report:
        result.save_report(report)
        click.echo(f"Wrote {report}", err=True)
