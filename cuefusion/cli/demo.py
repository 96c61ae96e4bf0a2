"""`cuefusion demo`."""

from pathlib import Path
from time import perf_counter

import click

from cuefusion.cli.options import heavy_work
from cuefusion.cli.terminal import working

_TRAINING, _TEST = 300, 300


@click.command("demo")
@click.option(
    "-o",
    "--output",
    default="demo-output",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the tables, the model and the report.",
)
@heavy_work
def command(output: Path) -> None:
    """Train the default model on a made-up table of numbers, categories, dates, notes and photos.

    Saves the table, the model and a report, and downloads nothing.
    """
    from cuefusion import FusionClassifier
    from cuefusion.cli.demo_table import write_parts
    from cuefusion.data.datasets import read_dataset
    from cuefusion.estimators.outline import columns_taken
    from cuefusion.reporting.evaluation import evaluate
    from cuefusion.runtime.output import check_writable

    try:
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise click.FileError(str(output), error.strerror) from error
    check_writable(model_file := output / "parts.cuefusion")
    check_writable(report := output / "report.html")
    write_parts(table := output / "parts.csv", _TRAINING, seed=0)
    write_parts(new := output / "new-parts.csv", _TEST, seed=1)
    click.echo(f"Training on the {_TRAINING} made-up parts in {table}, and testing on {_TEST} others.", err=True)
    with working():
        training, test = (read_dataset(path, id="serial") for path in (table, new))
        model = FusionClassifier().fit(training.data, training.labels)  # This compiles all that is timed below.
        start = perf_counter()
        model.fit(training.data, training.labels)
        seconds = perf_counter() - start
        held_out, names = (test.data, test.labels), training.ids + test.ids
        result = evaluate(
            training.data, training.labels, FusionClassifier(), test=held_out, names=names, integrators=()
        )
    click.echo("\n".join([*columns_taken(model.model_), f"Training took {seconds:.1f} s.", "", str(result)]))
    model.save(model_file)
    result.save_report(report)
    click.echo(f"\nOpen {report} in a browser, or try: cuefusion predict {model_file} {new} --explain", err=True)
