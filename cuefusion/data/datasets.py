"""Reads whatever files the user points at: folders of images, tables, and NumPy or MATLAB files."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import attrs
import numpy as np

from cuefusion.data.dataset import Dataset, Reading, Wanted, plain_name
from cuefusion.data.folders import contents, holds_images, images_in, is_image, read_class_folders
from cuefusion.data.layouts import Input, Layout, layout_of
from cuefusion.data.matrices import read_matrices
from cuefusion.data.sources import view_title
from cuefusion.data.unreadable import without_unreadable
from cuefusion.data.views import Views
from cuefusion.errors import DataError, listing

Paths: TypeAlias = str | PathLike[str] | Sequence[str | PathLike[str]]

_TABLES = (".csv", ".tsv", ".tab")
_MATRICES = (".npz", ".mat")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers", ".parquet")
_PARTS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_PARTS |= dict.fromkeys(("val", "valid", "validation"), "validation")


def read_dataset(
    path: Paths, *, test: Paths | None = None, labelled: bool = True, skip_unreadable: bool = False, **options: Any
) -> Dataset:
    """Read samples for training or evaluation.

    Parameters
    ----------
    path : path or sequence of paths
        A folder of class folders, one or more tables or a folder of them, or a .npz or .mat file. A folder that
        holds `train` and `test` in any of these forms gives a data set with a `test` part.
    test : path or sequence of paths, optional
        The test part, if it lies elsewhere.
    labelled : bool
        Whether labels are required. If not, a plain folder of images will do.
    skip_unreadable : bool
        Leave out the images that cannot be read, with a warning.
    **options
        The fields of `Reading`, such as `label="diet"`.
    """
    reading = Reading(**options)
    training, held_out = _parts(_as_paths(path))
    dataset = _read(training, reading, None, class_folders=True)
    if held_out := _as_paths(test) if test else held_out:
        wanted = {name: [layout_of(view, None, view_title(name))] for name, view in dataset.data.views.items()}
        dataset = attrs.evolve(dataset, test=_read(held_out, reading, wanted, class_folders=True))
    if dataset.test is not None and dataset.test.labels is None and labelled:
        warnings.warn("The test part has no labels, and is left out.", stacklevel=2)
        dataset = attrs.evolve(dataset, test=None)

    def usable(part: Dataset) -> Dataset:
        part = attrs.evolve(part, data=Views(part.data.views, value_range=reading.value_range))
        part = _with_labels(part, training) if labelled else part
        return without_unreadable(part) if skip_unreadable else part

    return attrs.evolve(usable(dataset), test=dataset.test and usable(dataset.test))


def read_inputs(path: Paths, layouts: Mapping[Input, Layout], **options: Any) -> Dataset:
    """Read new samples for a model with these layouts. Every input keeps its row, and a view may be missing."""
    wanted = defaultdict(list)
    for input, layout in layouts.items():
        wanted[input.view].append(layout)
    reading = Reading(**options)
    dataset = _read(_as_paths(path), reading, wanted, class_folders=False)
    dataset = dataset.test or dataset
    views = dataset.data.views
    if len(views) == 1 and not views.keys() & wanted.keys():
        # A lone view needs no name, so long as only one of the model's is of its kind.
        (view,) = views.values()
        kind = layout_of(view, None, "The input").kind
        views = dict.fromkeys((name for name, known in wanted.items() if known[0].kind == kind), view)
    if len(views) > len(dataset.data.views) or not views.keys() & wanted.keys():
        kinds = listing(f"{name} ({known[0].kind})" for name, known in wanted.items())
        raise DataError(f"Cannot match {listing(_as_paths(path), 3)} to what the model reads: {kinds}.")
    if absent := [name for name in wanted if views.get(name) is None]:
        warnings.warn(f"The inputs lack these views, so the others must do: {listing(absent)}.", stacklevel=2)
    return attrs.evolve(
        dataset, data=Views({name: views.get(name) for name in wanted}, value_range=reading.value_range)
    )


def _as_paths(given: Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, str | PathLike) else [Path(path) for path in given]


def _parts(paths: list[Path]) -> tuple[list[Path], list[Path]]:
    """What to train on and what to test on. Inner folds do the validating, so a validation part joins one of them."""
    if len(paths) > 1 or not paths[0].is_dir():
        return paths, []
    folders, files = contents(paths[0])
    files = [path for path in files if path.suffix.lower() in _TABLES + _MATRICES]
    for entries in (files, folders):
        parts = {_PARTS[entry.stem.lower()]: entry for entry in entries if entry.stem.lower() in _PARTS}
        # Trains are a class in many data sets, but hardly beside a class named "test".
        if "train" in parts and len(parts) > 1:
            training = [parts["train"]]
            if len(parts) == 3:
                warnings.warn(f"{parts['validation']} is left out, since inner folds do its job.", stacklevel=3)
            return training, [parts.get("test") or parts["validation"]]
    return paths, []


def _read(paths: list[Path], reading: Reading, wanted: Wanted | None, class_folders: bool) -> Dataset:
    paths = [found for path in paths for found in (_data_files(path, reading, wanted) if path.is_dir() else [path])]
    if workbooks := [path for path in paths if path.suffix.lower() in _WORKBOOKS]:
        raise DataError(f"Save {listing(workbooks)} as CSV first.")
    if any(path.suffix.lower() in _MATRICES for path in paths):
        if len(paths) > 1:
            raise DataError(f"A NumPy or MATLAB file must be given alone, but here are {listing(paths)}.")
        return read_matrices(paths[0], reading)
    # Among pictures, a file of no known kind is one more picture that may or may not be readable.
    for_pictures = wanted is not None and any(known[0].kind != "table" for known in wanted.values())
    tables = [p for p in paths if p.suffix.lower() in _TABLES or not (for_pictures or p.is_dir() or is_image(p))]
    if tables == paths:
        from cuefusion.data.joining import read_tables  # Importing pandas takes longer than predicting an image.

        return read_tables(paths, reading, wanted)
    if tables:
        raise DataError(f"Give either images or tables. To combine them, list the images in {tables[0]}.")
    if class_folders and len(paths) == 1 and paths[0].is_dir() and any(map(holds_images, contents(paths[0])[0])):
        reading.check_found([], [], f"the folder {paths[0]}")
        return Dataset.of_images(*read_class_folders(paths[0]))
    if not (images := [image for path in paths for image in (images_in(path) if path.is_dir() else [path])]):
        raise DataError(f"There are no images or tables in {listing(paths)}.")
    return Dataset.of_images(images)


def _data_files(folder: Path, reading: Reading, wanted: Wanted | None) -> list[Path]:
    """The tables or array files that a folder stands for, or the folder itself if its images are the data."""
    folders, files = contents(folder)
    tables = [path for path in files if path.suffix.lower() in _TABLES]
    if not holds_images(folder):
        return tables or [path for path in files if path.suffix.lower() in _MATRICES] or [folder]
    if not tables or (wanted is not None and all(known[0].kind != "table" for known in wanted.values())):
        return [folder]
    from cuefusion.data.tables import Table

    roles: set[str] = set()
    for path in tables:
        try:
            roles.update(Table(path, reading).roles)
        except DataError as error:
            warnings.warn(f"A table beside the images is left out. {error}", stacklevel=4)
    has_classes = wanted is None and sum(map(holds_images, folders)) > 1
    return tables if "image" in roles and ("label" in roles or not has_classes) else [folder]


def _with_labels(dataset: Dataset, paths: list[Path]) -> Dataset:
    if dataset.labels is None:
        raise DataError(
            f"There are no labels in {listing(paths, 3)}. Give a folder for each class, or name the column of labels "
            "with --label; --label -1 is the last column."
        )
    classes = set(map(str, dataset.labels))
    dataset = dataset.without(_blank(dataset.labels), "have no label")
    spellings = Counter(map(plain_name, classes))
    if alike := sorted(label for label in classes if spellings[plain_name(label)] > 1):
        warnings.warn(
            f"These labels differ only in case or spacing, yet are classes apart: {listing(alike)}.", stacklevel=4
        )
    if dataset.groups is not None and (blank := _blank(dataset.groups)).any():
        raise DataError(f"These samples have no group: {listing(dataset.take(blank).ids)}.")
    return dataset


def _blank(values: Any) -> Any:
    return values == "" if values.dtype.kind == "U" else np.isnan(values)
