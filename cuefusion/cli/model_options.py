"""The options that say which model to train."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click


def chosen_model(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options. The command gets `model`, an unfitted classifier or, if it has `one_class` set, a detector."""

    @click.option(
        "--recipe",
        multiple=True,
        help="A registered recipe or a TOML file, in place of the default for its kind of input. Repeatable.",
    )
    @click.option("--integrator", help="An integrator to use in place of the recipe's.")
    @click.option("--balanced", is_flag=True, help="Give every class the same weight, however few samples it has.")
    @click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="The seed for folds and sampling.")
    @wraps(command)
    def run(
        *, recipe: tuple[str, ...], integrator: str | None, balanced: bool, seed: int | None, **others: Any
    ) -> None:
        if balanced and others.get("one_class"):
            raise click.UsageError("--balanced needs several classes, and cannot go with --one-class.")
        from cuefusion import FusionClassifier, FusionDetector
        from cuefusion.graph.recipes import read_recipe

        estimator = FusionDetector if others.get("one_class") else FusionClassifier
        given = {"integrator": integrator, "random_state": seed, "class_weight": "balanced" if balanced else None}
        model = estimator(recipes=list(recipe) or None)
        for options in (read_recipe(each).options for each in recipe):
            model.set_params(**{name: value for name, value in options.items() if hasattr(model, name)})
        model.set_params(**{name: value for name, value in given.items() if value is not None})
        command(model=model, **others)

    return run
