"""`cuefusion train`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cuefusion.cli.data_options import labelled_data
from cuefusion.cli.model_options import chosen_model
from cuefusion.cli.options import heavy_work
from cuefusion.cli.terminal import as_text, working
from cuefusion.errors import DataError, listing

if TYPE_CHECKING:
    from cuefusion.data.dataset import Dataset


@click.command("train")
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The model file.")
@chosen_model
@click.option("--one-class", is_flag=True, help="Learn what good samples look like, from those alone.")
@click.option(
    "--false-alarm-rate",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="With --one-class, the share of good samples to flag. By default, 0.05.",
)
@labelled_data
@heavy_work
def command(
    model: Any, read_data: Callable[..., "Dataset"], output: Path, one_class: bool, false_alarm_rate: float | None
) -> None:
    """Train a model on DATA: a folder of class folders, tables or a folder of them, or a .npz or .mat file."""
    from cuefusion.estimators.saving import refuse_if_unsavable
    from cuefusion.runtime.output import check_writable

    if false_alarm_rate is not None:
        if not one_class:
            raise click.UsageError("--false-alarm-rate needs --one-class.")
        model.set_params(false_alarm_rate=false_alarm_rate)
    check_writable(output)
    with working():
        dataset = read_data(labelled=not one_class)
        refuse_if_unsavable(model, dataset.data, None if one_class else dataset.labels)
        (_train_detector if one_class else _train_classifier)(model, dataset, output)


def _train_classifier(model: Any, dataset: "Dataset", output: Path) -> None:
    test = _scorable_test(dataset)
    model.fit(dataset.data, dataset.labels, groups=dataset.groups).save(output)
    _say_columns(model)
    click.echo(
        f"Saved {output}: {len(model.classes_)} classes, {_contents(dataset)}, "
        f"{model.model_.held_out.error:.1%} error on the inner folds.",
        err=True,
    )
    if test is not None:
        error = 1 - model.score(test.data, test.labels)
        which = "" if len(test) == len(dataset.test or ()) else " whose labels training saw"
        click.echo(f"{error:.1%} error on the {len(test)} test samples{which}.", err=True)


def _scorable_test(dataset: "Dataset") -> "Dataset | None":
    """The test samples that a model could get right. The labels of the others are named before the long work."""
    from cuefusion.engine.unseen import seen_labels

    if (test := dataset.test) is None or test.labels is None or dataset.labels is None:
        return None
    seen = seen_labels(test.labels, dataset.labels, "Those samples are not scored.")
    return test.take(seen) if seen.any() else None


def _train_detector(model: Any, dataset: "Dataset", output: Path) -> None:
    if dataset.labels is not None and len(classes := sorted(set(dataset.labels))) > 1:
        raise DataError(f"--one-class takes good samples alone, but the data has the classes {listing(classes)}.")
    model.fit(dataset.data, groups=dataset.groups).save(output)
    _say_columns(model)
    click.echo(
        f"Saved {output}: {_contents(dataset)}, with a threshold that flags {model.false_alarm_rate:.1%} of them "
        "when held out.",
        err=True,
    )


def _say_columns(model: Any) -> None:
    from cuefusion.estimators.outline import columns_taken

    for line in columns_taken(model.model_):
        click.echo(as_text(line), err=True)


def _contents(dataset: "Dataset") -> str:
    """The samples, groups and views, so that a column taken for the wrong thing is noticed."""
    from cuefusion.contracts.reading import recognise

    def size(name: str) -> str:
        view = dataset.data.view(name)
        return f"{view.values.shape[1]} columns" if getattr(view.values, "ndim", None) == 2 else recognise(view).noun

    groups = "" if dataset.groups is None else f" in {len(set(dataset.groups))} groups"
    views = dataset.data.views
    sizes = [size(name) if len(views) == 1 else f"{name}: {size(name)}" for name in views]
    return f"{len(dataset)} samples{groups} ({as_text(', '.join(sizes))})"
