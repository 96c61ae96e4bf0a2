"""`cuefusion predict`."""

from collections.abc import Callable
from functools import partial
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cuefusion.cli.data_options import new_data
from cuefusion.cli.options import heavy_work
from cuefusion.cli.records import print_csv, print_json
from cuefusion.cli.terminal import working
from cuefusion.errors import DataError

if TYPE_CHECKING:
    from cuefusion.data.dataset import Dataset
    from cuefusion.engine.model import Model
    from cuefusion.samples.views import Views

Record = dict[str, Any]


@click.command("predict")
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every class's probability.")
@click.option("--explain", is_flag=True, help="Add each cue's contribution and vote, and the runner-up.")
@click.option(
    "--abstain",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="RATE",
    help="Leave the label empty where in doubt, so that at most RATE (such as 0.01) of the others are wrong.",
)
@click.option("--skip-unreadable", is_flag=True, help="Answer from a sample's other views if its image is unreadable.")
@new_data
@heavy_work
def command(
    model: Path,
    read_data: Callable[..., "Dataset"],
    as_json: bool,
    explain: bool,
    abstain: float | None,
    skip_unreadable: bool,
) -> None:
    """Classify each INPUT and print CSV. An input is an image, a table, a folder of either, or a .npz or .mat file.

    Every sample keeps its row. One that cannot be classified has the reason in a column named error, and then the
    exit status is 1.
    """
    from cuefusion.estimators.answering import answer_each
    from cuefusion.persistence.model_file import read_model

    trained = (saved := read_model(model)).model
    if saved.estimator == "detector":
        if explain or abstain:
            raise click.UsageError("--explain and --abstain need a classifier, and this model is a detector.")
        answer, blank = partial(_detected, trained), dict.fromkeys(("label", "score"))
    else:
        answer = partial(_classified, trained, as_json=as_json, explained=explain, rate=abstain)
        blank = dict.fromkeys(("label", "confidence"))
    with working():
        dataset = read_data(trained.kinds)
        answers, faults = answer_each(trained, dataset.data, answer, skip_unreadable)
    records = [{"input": name, **answers.get(row, blank)} for row, name in enumerate(dataset.ids)]
    for row, reason in faults.items():
        records[row]["error"] = reason
    (print_json if as_json else print_csv)(records)
    if faults:
        lines = [f"{dataset.ids[row]}: {reason}" for row, reason in faults.items()]
        raise DataError("\n  ".join([f"{len(faults)} of the {len(records)} inputs had faults:", *lines]))


def _detected(model: "Model", views: "Views") -> list[Record]:
    scores = model.predict(views, lambda prediction: prediction.calibrated).tolist()
    return [{"label": "good" if score >= 0 else "anomalous", "score": score} for score in scores]


def _classified(model: "Model", views: "Views", as_json: bool, explained: bool, rate: float | None) -> list[Record]:
    import numpy as np

    from cuefusion.estimators.abstention import abstains
    from cuefusion.estimators.explanation import explain

    classes = model.classes.tolist()

    def described(row: Any) -> Record:
        record = {"label": classes[row.argmax()], "confidence": float(row.max())}
        return record | {"probabilities": dict(zip(classes, row.tolist(), strict=True))} if as_json else record

    if explained:
        explanation = explain(model, views)
        coverage = explanation.coverage
        accounts = explanation if as_json else explanation.flat()
        records = [described(row) | account for row, account in zip(explanation.probabilities, accounts, strict=True)]
    else:
        columns = model.predict(views, lambda each: np.column_stack([each.calibrated, each.coverage]))
        records, coverage = list(map(described, columns[:, :-1])), columns[:, -1]
    if rate is not None:
        doubtful = abstains(model, np.array([record["confidence"] for record in records]), coverage, rate)
        for record in compress(records, doubtful):
            record["label"] = None
        click.echo(f"Abstained on {doubtful.sum()} of {len(records)}.", err=True)
    return records
