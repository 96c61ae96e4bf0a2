"""`cuefusion train`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cuefusion.cli.data_options import labelled_data
from cuefusion.cli.options import heavy_work
from cuefusion.cli.terminal import working

if TYPE_CHECKING:
    from cuefusion.data.dataset import Dataset


@click.command("train")
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The model file.")
@click.option("--recipe", help="A registered recipe or a TOML file. By default, the graph that suits the data.")
@click.option("--integrator", help="An integrator to use in place of the recipe's.")
@click.option("--balanced", is_flag=True, help="Give every class the same weight, however few samples it has.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="The seed for folds and sampling.")
@labelled_data
@heavy_work
def command(
    read_data: Callable[..., "Dataset"],
    output: Path,
    recipe: str | None,
    integrator: str | None,
    balanced: bool,
    seed: int | None,
) -> None:
    """Train a model on DATA: a folder of class folders, tables or a folder of them, or a .npz or .mat file."""
    from cuefusion import FusionClassifier
    from cuefusion.model_file import check_savable, check_writable

    check_writable(output)
    given = {"integrator": integrator, "random_state": seed, "class_weight": "balanced" if balanced else None}
    model = FusionClassifier.from_recipe(recipe) if recipe else FusionClassifier()
    model.set_params(**{name: value for name, value in given.items() if value is not None})
    with working():
        dataset = read_data()
        check_savable(model.as_fusion(dataset.data))
        model.fit(dataset.data, dataset.labels, dataset.groups)
        model.save(output)
    click.echo(
        f"Saved {output}: {len(model.classes_)} classes, {_contents(dataset)}, "
        f"{model.model_.held_out.error:.1%} error on the inner folds.",
        err=True,
    )
    if dataset.test is not None:
        with working():
            error = 1 - model.score(dataset.test.data, dataset.test.labels)
        click.echo(f"{error:.1%} error on the {len(dataset.test)} test samples.", err=True)


def _contents(dataset: "Dataset") -> str:
    """The samples, groups and views, so that a column taken for the wrong thing is noticed."""

    def size(view: Any) -> str:
        return f"{view.shape[1]} columns" if getattr(view, "ndim", None) == 2 else "images"

    groups = "" if dataset.groups is None else f" in {len(set(dataset.groups))} groups"
    views = dataset.data.views
    sizes = [size(view) if len(views) == 1 else f"{name}: {size(view)}" for name, view in views.items()]
    return f"{len(dataset)} samples{groups} ({', '.join(sizes)})"
