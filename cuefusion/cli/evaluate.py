"""`cuefusion evaluate`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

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
@click.option(
    "--model",
    "saved",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Score this saved model as it stands, and train nothing.",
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
    saved: Path | None,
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
        rivals = [name for name in compare if name != "none"] if compare else None
        split: dict[str, Any]
        if saved:
            model = _fitted(saved, rivals)
            dataset = read_data(scored_by=model.model_)
            split = {"cv": "prefit", "names": dataset.ids}
        elif (test := (dataset := read_data()).test) is None:
            split = {"cv": folds or 5, "names": dataset.ids}
        elif folds:
            raise click.UsageError("The data has a test part, so there are no --folds. Name its training part alone.")
        else:
            split = {"test": (test.data, test.labels, test.groups), "names": dataset.ids + test.ids}
        result = evaluate(dataset.data, dataset.labels, model, groups=dataset.groups, integrators=rivals, **split)
    click.echo(json.dumps(result.to_dict(), indent=2) if as_json else as_text(result))
    if report:
        result.save_report(report)
        click.echo(f"Wrote {report}", err=True)


def _fitted(path: Path, rivals: list[str] | None) -> "FusionClassifier":
    from cuefusion import FusionClassifier, load

    context = click.get_current_context()
    options = "folds", "recipe", "integrator", "balanced", "seed", "test"
    given = [name for name in options if context.get_parameter_source(name) is ParameterSource.COMMANDLINE]
    if given := given + ["compare"] * bool(rivals):
        raise click.UsageError(f"--model scores DATA with a model as it stands, and cannot go with --{given[0]}.")
    if not isinstance(model := load(path), FusionClassifier):
        raise click.UsageError(f"--model needs a classifier, and {path} is a detector.")
    return model
