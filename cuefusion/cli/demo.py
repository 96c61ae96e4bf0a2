"""`cuefusion demo`."""

from pathlib import Path

import click

from cuefusion.cli.options import heavy_work
from cuefusion.cli.terminal import working

_CUES = {
    "gradients": "cuefusion:receptive-field-histogram",
    "texture": "cuefusion:local-binary-patterns",
    "outline": "cuefusion:mask-shape",
}
_RIVALS = ("cuefusion:concatenation", "cuefusion:das", "cuefusion:majority")


@click.command("demo")
@click.option(
    "-o",
    "--output",
    default="demo-output",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the model and the report.",
)
@heavy_work
def command(output: Path) -> None:
    """Fuse three cheap cues, each too weak alone, on the handwritten digits that come with scikit-learn.

    Saves the model and a report, and downloads nothing.
    """
    import numpy as np
    from sklearn.datasets import load_digits

    from cuefusion import FusionClassifier
    from cuefusion.reporting.evaluation import evaluate
    from cuefusion.runtime.output import check_writable

    try:
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise click.FileError(str(output), error.strerror) from error
    check_writable(model_file := output / "digits.cuefusion")
    check_writable(report := output / "report.html")
    digits = load_digits()
    images, labels = np.round(digits.images * 255 / 16).astype(np.uint8), digits.target
    training = len(labels) // 3
    click.echo(
        f"Training on {training} handwritten digits, and testing on {len(labels) - training:,} others.", err=True
    )
    model = FusionClassifier(_CUES)
    with working():
        result = evaluate(images, labels, model, test=slice(training, None), integrators=_RIVALS)
        model.fit(images[:training], labels[:training])
    click.echo(result)
    model.save(model_file)
    result.save_report(report)
    click.echo(f"\nSaved {model_file}. Open {report} in a browser.", err=True)
