"""`cuefusion locate`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cuefusion.cli.data_options import new_data
from cuefusion.cli.options import heavy_work
from cuefusion.cli.records import print_csv, print_json
from cuefusion.cli.terminal import working
from cuefusion.errors import DataError, GraphError

if TYPE_CHECKING:
    from cuefusion.contracts.detections import Detection
    from cuefusion.data.dataset import Dataset
    from cuefusion.engine.model import Model

_CORNERS = ("x0", "y0", "x1", "y1")


@click.command("locate")
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every part.")
@click.option(
    "--draw",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write NAME-located.png for each image there, and model.png, a picture of what the model has learned.",
)
@new_data
@heavy_work
def command(model: Path, read_data: Callable[..., "Dataset"], as_json: bool, draw: Path | None) -> None:
    """Find objects in each INPUT and print CSV, with a row for each. An input is an image, a folder or a table.

    MODEL comes from `cuefusion train --recipe spatial`. An image without an accepted object gets its best
    candidate. One that cannot be read has the reason in a column named error, and then the exit status is 1.
    """
    from cuefusion.estimators.answering import answer_each
    from cuefusion.estimators.locating import locate, locators
    from cuefusion.persistence.model_file import read_model

    trained = (saved := read_model(model)).model
    if saved.estimator == "detector":
        raise GraphError("This model is an anomaly detector, and cannot locate objects.")
    locators(trained)
    with working():
        dataset = read_data(trained.kinds)
        pictures = [] if draw is None else _planned_pictures(dataset.ids, draw)
        found, faults = answer_each(trained, dataset.data, partial(locate, trained), False)
        records: list[dict[str, Any]] = []
        for row, name in enumerate(dataset.ids):
            detections, fault = found.get(row, []), {"error": faults[row]} if row in faults else {}
            rows = [{"detections": list(map(_in_full, detections))}] if as_json else list(map(_in_brief, detections))
            records += [{"input": name, **each, **fault} for each in rows or [{}]]
        (print_json if as_json else print_csv)(records)
        if pictures:
            _draw(trained, dataset, found, pictures)
    if faults:
        lines = [f"{dataset.ids[row]}: {reason}" for row, reason in faults.items()]
        raise DataError("\n  ".join([f"{len(faults)} of the {len(dataset)} inputs had faults:", *lines]))


def _in_brief(detection: "Detection") -> dict[str, Any]:
    return {
        "label": detection.label,
        "score": round(detection.score, 3),
        "accepted": detection.accepted,
        **{name: round(value, 1) for name, value in zip(_CORNERS, detection.box, strict=True)},
        "scale": round(detection.scale, 2),
        "mirrored": detection.mirrored,
        "visible_parts": sum(part.visible for part in detection.parts),
    }


def _in_full(detection: "Detection") -> dict[str, Any]:
    import attrs

    return {"accepted": detection.accepted, **attrs.asdict(detection)}


def _planned_pictures(ids: list[str], folder: Path) -> list[Path]:
    """Where each input's picture goes, and last the model's."""
    from cuefusion.runtime.output import check_writable

    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DataError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    stems = [Path(name).stem for name in ids]
    if len({stem.casefold() for stem in stems}) < len(stems):
        stems = [f"{row}-{stem}" for row, stem in enumerate(stems, 1)]
    paths = [*(folder / f"{stem}-located.png" for stem in stems), folder / "model.png"]
    for path in paths:
        check_writable(path)
    return paths


def _draw(model: "Model", dataset: "Dataset", found: dict[int, list["Detection"]], paths: list[Path]) -> None:
    from cuefusion.contracts.reading import read_sources
    from cuefusion.contracts.walk import find_all
    from cuefusion.engine.features import Features
    from cuefusion.estimators.locating import locators
    from cuefusion.reporting.pictures import draw_portraits, draw_scene
    from cuefusion.runtime.output import replacing

    finders = locators(model)
    with replacing(paths[-1]) as file:
        draw_portraits([portrait for finder in finders for portrait in finder.portraits()]).savefig(file, format="png")
    source = read_sources(dataset.data, model.kinds)[next(find_all(Features, finders[0])).input]
    for row in (row for row in found if source.present[row]):
        with replacing(paths[row]) as file:
            draw_scene(source.kind.decode(source.data[row], None), found[row]).savefig(file, format="png")
