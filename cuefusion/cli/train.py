"""`cuefusion train`."""

from pathlib import Path

import click

from cuefusion.cli.options import heavy_work
from cuefusion.cli.terminal import working


@click.command("train")
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The model file.")
@click.option("--recipe", help="A registered recipe or a TOML file. By default, the graph that suits the data.")
@click.option("--integrator", help="An integrator to use in place of the recipe's.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="The seed for folds and sampling.")
@heavy_work
def command(data: Path, output: Path, recipe: str | None, integrator: str | None, seed: int | None) -> None:
    """Train a model on DATA, a folder with a folder of images for each class."""
    from cuefusion import FusionClassifier
    from cuefusion.data.folders import read_class_folders

    given = {"integrator": integrator, "random_state": seed}
    model = FusionClassifier.from_recipe(recipe) if recipe else FusionClassifier()
    model.set_params(**{name: value for name, value in given.items() if value is not None})
    paths, labels = read_class_folders(data)
    with working():
        model.fit(paths, labels)
    model.save(output)
    click.echo(
        f"Saved {output}: {len(model.classes_)} classes, {len(paths)} samples, "
        f"{model.model_.held_out.error:.1%} error on the inner folds.",
        err=True,
    )
