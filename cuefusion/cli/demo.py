"""`cuefusion demo`."""

from pathlib import Path

import click

from cuefusion.cli.terminal import print_columns, working


@click.command("demo")
@click.option(
    "-o", "--output", default="demo-output", type=click.Path(file_okay=False, path_type=Path), help="A folder."
)
def command(output: Path) -> None:
    """Train on the handwritten digits that come with scikit-learn, and compare each cue with their fusion."""
    import numpy as np
    from sklearn.datasets import load_digits

    from cuefusion import FusionClassifier

    digits = load_digits()
    images, labels = np.round(digits.images * 255 / 16).astype(np.uint8), digits.target
    fused = FusionClassifier.from_recipe("cuefusion:images")
    models = {name: FusionClassifier({name: branch}) for name, branch in fused.as_fusion().branches.items()}
    models["fused"] = fused
    with working():
        errors = {
            name: 1 - model.fit(images[::2], labels[::2]).score(images[1::2], labels[1::2])
            for name, model in models.items()
        }
    print_columns([("CUE", "TEST ERROR"), *((name, f"{error:.2%}") for name, error in errors.items())])
    output.mkdir(parents=True, exist_ok=True)
    fused.save(output / "digits.cuefusion")
    click.echo(f"Saved {output / 'digits.cuefusion'}", err=True)
