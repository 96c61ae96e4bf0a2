"""`cuefusion train`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cuefusion.cli.data_options import labelled_data
from cuefusion.cli.options import heavy_work
from cuefusion.cli.terminal import working
from cuefusion.errors import DataError, listing

if TYPE_CHECKING:
    from cuefusion.data.dataset import Dataset


@click.command("train")
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The model file.")
@click.option("--recipe", help="A registered recipe or a TOML file. By default, the graph that suits the data.")
@click.option("--integrator", help="An integrator to use in place of the recipe's.")
@click.option("--balanced", is_flag=True, help="Give every class the same weight, however few samples it has.")
@click.option("--one-class", is_flag=True, help="Learn what good samples look like, from those alone.")
@click.option(
    "--false-alarm-rate",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="With --one-class, the share of good samples to flag. By default, 0.05.",
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="The seed for folds and sampling.")
@labelled_data
@heavy_work
def command(
    read_data: Callable[..., "Dataset"],
    output: Path,
    recipe: str | None,
    integrator: str | None,
    balanced: bool,
    one_class: bool,
    false_alarm_rate: float | None,
    seed: int | None,
) -> None:
    """Train a model on DATA: a folder of class folders, tables or a folder of them, or a .npz or .mat file."""
    if false_alarm_rate is not None and not one_class:
        raise click.UsageError("--false-alarm-rate needs --one-class.")
    if balanced and one_class:
        raise click.UsageError("--balanced needs several classes, and cannot go with --one-class.")
    from cuefusion import FusionClassifier, FusionDetector
    from cuefusion.model_file import check_savable, check_writable

    check_writable(output)
    estimator = FusionDetector if one_class else FusionClassifier
    model = estimator.from_recipe(recipe) if recipe else estimator()
    given = {
        "integrator": integrator,
        "class_weight": "balanced" if balanced else None,
        "false_alarm_rate": false_alarm_rate,
        "random_state": seed,
    }
    model.set_params(**{name: value for name, value in given.items() if value is not None})
    with working():
        dataset = read_data(labelled=not one_class)
        check_savable(model.as_fusion(dataset.data))
        (_train_detector if one_class else _train_classifier)(model, dataset, output)


def _train_classifier(model: Any, dataset: "Dataset", output: Path) -> None:
    model.fit(dataset.data, dataset.labels, dataset.groups).save(output)
    click.echo(
        f"Saved {output}: {len(model.classes_)} classes, {_contents(dataset)}, "
        f"{model.model_.held_out.error:.1%} error on the inner folds.",
        err=True,
    )
    if dataset.test is not None:
        error = 1 - model.score(dataset.test.data, dataset.test.labels)
        click.echo(f"{error:.1%} error on the {len(dataset.test)} test samples.", err=True)


def _train_detector(model: Any, dataset: "Dataset", output: Path) -> None:
    if dataset.labels is not None and len(classes := sorted(set(dataset.labels))) > 1:
        raise DataError(f"--one-class takes good samples alone, but the data has the classes {listing(classes)}.")
    model.fit(dataset.data, groups=dataset.groups).save(output)
    click.echo(
        f"Saved {output}: {_contents(dataset)}, with a threshold that flags {model.false_alarm_rate:.1%} of them "
        "when held out.",
        err=True,
    )


def _contents(dataset: "Dataset") -> str:
    """The samples, groups and views, so that a column taken for the wrong thing is noticed."""

    def size(view: Any) -> str:
        return f"{view.shape[1]} columns" if getattr(view, "ndim", None) == 2 else "images"

    groups = "" if dataset.groups is None else f" in {len(set(dataset.groups))} groups"
    views = dataset.data.views
    sizes = [size(view) if len(views) == 1 else f"{name}: {size(view)}" for name, view in views.items()]
    return f"{len(dataset)} samples{groups} ({', '.join(sizes)})"
