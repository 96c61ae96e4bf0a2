"""`cuefusion predict`."""

import csv
import json
import sys
from pathlib import Path

import click

from cuefusion.cli.options import heavy_work
from cuefusion.cli.terminal import working


@click.command("predict")
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("inputs", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every class's probability.")
@heavy_work
def command(model: Path, inputs: tuple[Path, ...], as_json: bool) -> None:
    """Classify INPUTS, which are images or folders of them, and print CSV."""
    from cuefusion.data.folders import images_in
    from cuefusion.model_file import read_model

    trained = read_model(model).model
    paths = [str(path) for given in inputs for path in (images_in(given) if given.is_dir() else [given])]
    with working():
        probabilities = trained.predict(paths).probabilities
    classes = trained.classes.tolist()
    rows = [
        {"input": path, "label": classes[row.argmax()], "confidence": row.max()}
        for path, row in zip(paths, probabilities, strict=True)
    ]
    if as_json:
        for row, values in zip(rows, probabilities.tolist(), strict=True):
            row["probabilities"] = dict(zip(classes, values, strict=True))
        click.echo(json.dumps(rows, indent=2))
        return
    writer = csv.DictWriter(sys.stdout, ["input", "label", "confidence"], lineterminator="\n")
    writer.writeheader()
    writer.writerows(row | {"confidence": f"{row['confidence']:.4f}"} for row in rows)
