"""Reads whatever files the user points at: folders of images, tables, and NumPy or MATLAB files."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.contracts.input_kind import Input, InputKind
from cuefusion.contracts.reading import recognise, recognise_columns
from cuefusion.data.dataset import Dataset, Reading, Wanted, reads_files_alone
from cuefusion.data.folders import (
    check_listed,
    contents,
    data_files_under,
    holds_samples,
    is_sample,
    read_class_folders,
    samples_in,
    tables_among,
)
from cuefusion.data.formats import DELIMITED, file_of, is_frame, is_matrices, is_table
from cuefusion.data.labels import grouped_by_id, with_labels, with_labels_like
from cuefusion.data.matrices import read_matrices
from cuefusion.data.parts import split_parts
from cuefusion.data.unreadable import without_unreadable
from cuefusion.errors import DataError, listing, warn
from cuefusion.runtime.inputs import protect
from cuefusion.samples.image import Masked
from cuefusion.samples.view import View
from cuefusion.samples.views import Views

Paths: TypeAlias = str | PathLike[str] | Sequence[str | PathLike[str]]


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
    training, held_out = _parts(path, reading)
    if test and held_out:
        warn(f"{listing(held_out)} is left out, since another test part is given.")
    dataset = grouped_by_id(_read(training, reading, None, class_folders=True))
    if held_out := _as_paths(test) if test else held_out:
        wanted = {name: _kinds_in(dataset.data.view(name)) for name in dataset.data.views}
        as_trained = attrs.evolve(reading, decimals=dataset.data.decimals)
        dataset = attrs.evolve(dataset, test=_read(held_out, as_trained, wanted, class_folders=True))
    if dataset.test is not None and dataset.test.labels is None and labelled:
        warn("The test part has no labels, and is left out.")
        dataset = attrs.evolve(dataset, test=None)

    def usable(part: Dataset) -> Dataset:
        # Tables have resolved the patterns among the stated kinds. In other data, those name views.
        kinds = part.data.kinds if any(map(_has_columns, part.data.views.values())) else reading.kinds
        data = Views(
            part.data.views,
            value_range=reading.value_range,
            keep=part.data.keep,
            kinds=kinds,
            decimals=part.data.decimals,
        )
        part = attrs.evolve(part, data=data)
        part = with_labels(part, training) if labelled else part
        return without_unreadable(part) if skip_unreadable else part

    dataset = usable(dataset)
    return attrs.evolve(dataset, test=dataset.test and with_labels_like(usable(dataset.test), dataset.labels))


def read_cohort(
    path: Paths, trained: Mapping[Input, InputKind], classes: Array, *, skip_unreadable: bool = False, **options: Any
) -> Dataset:
    """Read labelled samples for a model with these kinds of input and classes: the test part, if there is one."""
    training, held_out = _parts(path, Reading(**options))
    dataset = with_labels(read_inputs(held_out or training, trained, class_folders=True, **options), _as_paths(path))
    dataset = grouped_by_id(without_unreadable(dataset) if skip_unreadable else dataset)
    return with_labels_like(dataset, np.array(classes.tolist()))


def read_inputs(
    path: Paths, trained: Mapping[Input, InputKind], *, class_folders: bool = False, **options: Any
) -> Dataset:
    """Read new samples for a model with these kinds of input. Every input keeps its row, and a view may be missing."""
    wanted = defaultdict(list)
    for input, kind in trained.items():
        wanted[input.view].append(kind)
    reading = Reading(**options, predicting=not class_folders)
    dataset = _read(_as_paths(path), reading, wanted, class_folders)
    dataset = dataset.test or dataset
    views = dataset.data.views
    if len(views) == 1 and not views.keys() & wanted.keys():
        # A lone view needs no name, so long as only one of the model's is of its kind.
        view = dataset.data.view(next(iter(views)))
        holds = recognise(view).holds
        views = dict.fromkeys(
            (name for name, known in wanted.items() if {kind.holds for kind in known} == {holds}), view.values
        )
    if len(views) > len(dataset.data.views) or not views.keys() & wanted.keys():
        raise _mismatch(_as_paths(path), wanted)
    if absent := [name for name in wanted if views.get(name) is None]:
        warn(f"The inputs lack these views, so the others must do: {listing(absent)}.")
    return attrs.evolve(
        dataset,
        data=Views(
            {name: views.get(name) for name in wanted}, value_range=reading.value_range, decimals=dataset.data.decimals
        ),
    )


def _kinds_in(view: View) -> list[InputKind]:
    """The kinds that the test part must have. It needs no column of ids."""
    if not (columns := recognise_columns(view)):
        return [recognise(view)]
    needed = [name for name in view.column_names or () if name not in columns or columns[name].default_branches]
    return [
        attrs.evolve(recognise(view), columns_=tuple(needed)),
        *(columns[name] for name in needed if name in columns),
    ]


def _has_columns(values: Any) -> bool:
    return hasattr(values, "columns")


def _mismatch(paths: list[Path], wanted: Wanted) -> DataError:
    kinds = listing(f"{name} ({listing(dict.fromkeys(k.noun for k in known))})" for name, known in wanted.items())
    return DataError(f"Cannot match {listing(paths, 3)} to what the model reads: {kinds}.")


def _as_paths(given: Paths) -> list[Path]:
    """A pattern such as *.csv also matches the ._ file that macOS puts beside each."""
    paths = [Path(given)] if isinstance(given, str | PathLike) else [Path(path) for path in given]
    twins = {path.with_name(f"._{path.name}") for path in paths if is_table(path)}
    return [path for path in paths if path not in twins]


def _parts(path: Paths, reading: Reading) -> tuple[list[Path], list[Path]]:
    """A folder named train that has no classes is no part if a table beside it labels its files."""
    training, held_out = split_parts(paths := _as_paths(path))
    is_folder = training[0].is_dir() and training[0].parent == paths[0]
    is_bare = is_folder and all(map(is_sample, chain(*contents(training[0]))))
    return (paths, []) if is_bare and _data_files(paths[0], reading, None) != paths else (training, held_out)


def _read(paths: list[Path], reading: Reading, wanted: Wanted | None, class_folders: bool) -> Dataset:
    protect(file for path in paths for file in (data_files_under(path) if path.is_dir() else [file_of(path)]))
    # Spark and Dask write a Parquet table as a folder.
    folders = [path for path in paths if path.is_dir() and not is_frame(path)]
    model = None if class_folders else wanted
    paths = [found for path in paths for found in (_data_files(path, reading, model) if path in folders else [path])]
    if any(map(is_matrices, paths)):
        if len(paths) > 1:
            raise DataError(f"A NumPy or MATLAB file must be given alone, but here are {listing(paths)}.")
        return read_matrices(paths[0], reading, wanted)
    # For a model that reads files, one of no known kind is one more sample that may or may not be readable.
    kinds = [known[0] for known in (wanted or {}).values() if reads_files_alone(known)]
    tables = [p for p in paths if is_table(p) or not (kinds or p.is_dir() or is_sample(p))]
    if tables == paths:
        from cuefusion.data.table_sets import read_tables  # Importing pandas takes longer than predicting an image.

        dataset = read_tables(paths, reading, wanted)
        for folder in folders if class_folders else ():
            if files := _files_of(dataset):
                check_listed(folder, files, set(() if dataset.labels is None else dataset.labels))
        return dataset
    if tables:
        raise DataError(f"Give either images or tables. To combine them, list the images in {tables[0]}.")
    if wanted and not kinds:
        raise _mismatch(paths, wanted)
    if class_folders and len(paths) == 1 and paths[0].is_dir() and any(map(holds_samples, contents(paths[0])[0])):
        reading.check_found([], [], f"the folder {paths[0]}")
        return Dataset.of_files(*read_class_folders(paths[0]))
    if not (samples := [sample for path in paths for sample in (samples_in(path, kinds) if path.is_dir() else [path])]):
        raise DataError(f"There are no images or tables in {listing(paths)}.")
    return Dataset.of_files(samples)


def _data_files(folder: Path, reading: Reading, wanted: Wanted | None) -> list[Path]:
    """The tables or array files that a folder stands for, or the folder itself if its files are the samples."""
    folders, files = contents(folder)
    tables = tables_among(files)
    if not holds_samples(folder):
        # Beside an array file, a workbook is more often its notes.
        matrices = list(filter(is_matrices, files))
        chosen = tables if any(path.suffix.lower() in DELIMITED for path in tables) else matrices or tables
        if others := [path for path in (*tables, *matrices) if path not in chosen]:
            warn(f"Tables and array files are not read together, so these are left out: {listing(others)}.")
        return chosen or [folder]
    if not tables or (wanted is not None and all(map(reads_files_alone, wanted.values()))):
        return [folder]
    from cuefusion.data.table_files import open_tables

    roles: set[str] = set()
    for path in tables:
        try:
            roles.update(*(table.roles for table in open_tables([path], reading, {})))
        except DataError as error:
            warn(f"A table beside the images is left out. {error}")
    has_classes = wanted is None and sum(map(holds_samples, folders)) > 1
    if wanted is not None and not any(map(reads_files_alone, wanted.values())):
        return tables
    if "image" in roles and ("label" in roles or not has_classes):
        return tables
    if "label" in roles and wanted is None:
        warn(f"The labels in {listing(tables)} are left out, since no column names files. If one does, give --image.")
    return [folder]


def _files_of(dataset: Dataset) -> list[Path]:
    views = [view for view in dataset.data.views.values() if view is not None]
    cells = (
        cell
        for view in views
        for cell in (view.select_dtypes(exclude="number").to_numpy().flat if _has_columns(view) else view)
    )
    files = (file for cell in cells for file in ((cell.image, cell.mask) if isinstance(cell, Masked) else (cell,)))
    return [file for file in files if isinstance(file, Path)]
