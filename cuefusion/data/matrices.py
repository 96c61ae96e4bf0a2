"""Reads views from NumPy's .npz and MATLAB's .mat files."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from cuefusion.data.array_axes import Shape, as_column, by_sample, sample_axes, sample_count
from cuefusion.data.array_names import other_roles, split_names
from cuefusion.data.dataset import Dataset, Reading, Wanted
from cuefusion.data.formats import ONE_ARRAY, explaining_failure
from cuefusion.errors import DataError, listing, warn
from cuefusion.samples.views import Views

_ROLES = ("label", "id", "group")
Arrays = dict[str, Any]


def read_matrices(path: Path, reading: Reading, wanted: Wanted | None) -> Dataset:
    """Each matrix is a view. Names such as x_train and x_test make parts, of which a model gets the test part."""
    arrays = _load(path, reading)
    names = {name: cut for name, cut in split_names(arrays, wanted or ()).items() if name not in (wanted or ())}
    parts: dict[str, Arrays] = defaultdict(dict)
    for name, (part, rest) in names.items():
        if rest in parts[part]:
            raise DataError(f"In {path}, {name!r} is a second array named {rest!r} in its part. Give it to --ignore.")
        if rest not in reading.ignore:
            parts[part][rest] = arrays[name]
    if not any(_is_view(array) or array.dtype == object for part in parts.values() for array in part.values()):
        return _dataset(arrays, reading, path, wanted)  # Such names as train_idx make no parts.
    # An option may name an array in full, or without its part.
    given: Arrays = {role: names[name][1] for role in _ROLES if (name := getattr(reading, role)) in names}
    reading = attrs.evolve(reading, **given, keep=[names.get(name, ("", name))[1] for name in reading.keep])
    loose = {name: array for name, array in arrays.items() if name not in names}
    spellings = {rest.casefold(): rest for part in parts.values() for rest in part}
    if "train" not in parts and spellings.keys() & set(map(str.casefold, loose)):
        # X beside X_test is the training part.
        parts["train"], loose = {spellings.get(name.casefold(), name): array for name, array in loose.items()}, {}
    if len(parts) == 1:
        (only,) = parts.values()
        _name_left_out([name for name in loose if name in only], path)
        return _dataset(loose | only, reading, path, wanted)
    training, test = parts.get("train", {}), parts.get("test") or parts["validation"]
    if wanted is not None or not training:
        _name_left_out(list(loose), path)
        return _dataset(test, reading, path, wanted, training)
    if len(parts) == 3:
        warn(f"The validation part of {path} is left out, since inner folds do its job.")
    dataset = _dataset(training | _for_training(loose, training, reading, path), reading, path, None, test)
    return attrs.evolve(dataset, test=_dataset(test, reading, path, None, training, is_test=True))


def _for_training(loose: Arrays, training: Arrays, reading: Reading, path: Path) -> Arrays:
    """Of the arrays that name no part, those that have a role which the training part lacks."""
    taken = _roles(training, reading)
    roles = {role: name for role, name in _roles(loose, reading).items() if role not in taken}
    for role, name in roles.items():
        count = len(as_column(loose[name], f"{name!r} in {path}"))
        if not all(count in (array.shape[0], array.shape[-1]) for array in training.values() if _is_view(array)):
            raise DataError(
                f"In {path}, {name!r} names no part, and its {count} values are not one for each training sample. "
                f"Save it as {name}_train and {name}_test, or leave it out with --ignore."
            )
        warn(f"In {path}, {name!r} names no part, and gives each training sample its {role}.")
    _name_left_out([name for name in loose if name not in roles.values()], path)
    return {name: loose[name] for name in roles.values()}


def _name_left_out(names: list[str], path: Path) -> None:
    if names:
        warn(f"These arrays of {path} are in neither part, and are left out: {listing(names)}.")


def _load(path: Path, reading: Reading) -> Arrays:
    from scipy.io import loadmat

    with explaining_failure(path), path.open("rb") as file:
        try:
            stored = loadmat(file) if path.suffix.lower() == ".mat" else np.load(file, allow_pickle=False)
        except NotImplementedError as error:
            raise DataError(f"{path} is in MATLAB's HDF5 format. Save it again with the option -v7.") from error
        if isinstance(stored, np.ndarray):
            raise DataError(f"{path} {ONE_ARRAY}.")
        return dict(_flat(stored, reading))


def _flat(stored: Mapping[str, Any], reading: Reading) -> Iterator[tuple[str, Any]]:
    """The field X of a struct named train is the array train_X. A struct that is all there is needs no name."""
    names = [name for name in stored if not name.startswith("__") and name not in reading.ignore]
    for name in names:
        if (array := stored[name]).dtype.names and array.size == 1:
            prefix = f"{name}_" if len(names) > 1 else ""
            yield from _flat({prefix + field: array.flat[0][field] for field in array.dtype.names}, reading)
        else:
            yield name, array


def _roles(arrays: Arrays, reading: Reading) -> dict[str, str]:
    names = list(arrays)
    roles = {role: names[at] for role, at in reading.roles(names).items() if role in _ROLES}
    others = other_roles([name for name in names if name not in (*roles.values(), *reading.keep)])
    return roles | {role: name for role, name in others.items() if role not in roles and not getattr(reading, role)}


def _dataset(
    arrays: Arrays,
    reading: Reading,
    path: Path,
    wanted: Wanted | None,
    other: Arrays | None = None,
    is_test: bool = False,
) -> Dataset:
    """`other` has the arrays of the other part, whose shapes show which axis counts the samples."""
    roles = {role: name for role, name in _roles(arrays, reading).items() if name not in (wanted or ())}
    if not is_test:
        reading.check_found(list(roles), list(arrays), str(path))
    columns = {role: as_column(arrays[name], f"{name!r} in {path}") for role, name in roles.items()}
    matrices = _opened({name: array for name, array in arrays.items() if name not in roles.values()})
    kept = {*reading.keep, *(wanted or ())}
    count = len(next(iter(columns.values()))) if columns else None
    # MATLAB stores a plain list as a matrix of one row.
    tables = {name: matrix for name, matrix in matrices.items() if name in kept or _is_view(matrix)}
    if count != 1:
        tables = {name: matrix for name, matrix in tables.items() if name in kept or matrix.shape[0] > 1} or tables
    if others := [name for name in matrices if name not in tables]:
        warn(f"These arrays of {path} are not matrices of numbers, and are left out: {listing(others)}.")
    if not tables:
        raise DataError(f"{path} holds no matrix of numbers.")
    like = {name: m.shape for name, m in _opened(other).items()} if other else _trained_shapes(tables, wanted or {})
    axes = {name: sample_axes(m.shape, like.get(name), path.suffix.lower() == ".mat") for name, m in tables.items()}
    count = count or sample_count([matrix.shape for matrix in tables.values()], list(axes.values()))
    views = {name: by_sample(matrix, count, axes[name], f"{name!r} in {path}") for name, matrix in tables.items()}
    if any(len(column) != count for column in columns.values()):
        raise DataError(f"In {path}, {listing(roles.values())} differ in length.")
    ids = [str(key) for key in columns.get("id", range(1, count + 1))]
    return Dataset(Views(views, keep=reading.keep), ids, columns.get("label"), columns.get("group"), roles=roles)


def _opened(arrays: Arrays) -> Arrays:
    """A cell array X gives X1, X2 and so on."""
    matrices: Arrays = {}
    for name, array in arrays.items():
        matrices |= {f"{name}{n}": m for n, m in enumerate(array.flat, 1)} if array.dtype == object else {name: array}
    return matrices


def _trained_shapes(tables: Arrays, wanted: Wanted) -> dict[str, Shape]:
    """For each matrix, a square one of the model's width, which matches it along the axis of its features."""
    is_lone = len(tables) == len(wanted) == 1
    widths = {next(iter(tables)) if is_lone else view: kinds[0].n_features for view, kinds in wanted.items()}
    return {name: (width, width) for name, width in widths.items() if width}


def _is_view(matrix: Any) -> bool:
    """A single column is more often an index or a second set of labels than a view."""
    return matrix.dtype.kind in "biuf" and matrix.ndim > 1 and matrix.shape[1:] != (1,)
