"""Reads views from NumPy's .npz and MATLAB's .mat files."""

import re
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from cuefusion.arrays import Array
from cuefusion.data.dataset import Dataset, Reading
from cuefusion.errors import DataError, listing, warn
from cuefusion.samples.views import Views

_PART = re.compile(r"(.+?)_?(train|test)", re.IGNORECASE)


def read_matrices(path: Path, reading: Reading) -> Dataset:
    """Each matrix is a view. Names such as x_train and x_test make a training and a test part."""
    arrays = {name: array for name, array in _load(path).items() if name not in reading.ignore}
    parts: dict[str, dict[str, Any]] = {"train": {}, "test": {}}
    for name, array in arrays.items():
        if match := _PART.fullmatch(name):
            parts[match[2].lower()][match[1]] = array
    if not all(parts.values()):
        return _dataset(arrays, reading, path)
    return attrs.evolve(_dataset(parts["train"], reading, path), test=_dataset(parts["test"], reading, path))


def _load(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    try:
        with path.open("rb") as file:
            if path.suffix.lower() == ".mat":
                return {name: array for name, array in loadmat(file).items() if not name.startswith("__")}
            return dict(np.load(file, allow_pickle=False))
    except NotImplementedError as error:
        raise DataError(f"{path} is in MATLAB's HDF5 format. Save it again with the option -v7.") from error
    except Exception as error:  # Each library has many ways to fail on a damaged file.
        raise DataError(f"Cannot read {path}: {error}") from error


def _dataset(arrays: dict[str, Any], reading: Reading, path: Path) -> Dataset:
    names = list(arrays)
    roles = {role: names[at] for role, at in reading.roles(names).items() if role in ("label", "id", "group")}
    reading.check_found(list(roles), names, str(path))
    columns = {role: _column(arrays[name], f"{name!r} in {path}") for role, name in roles.items()}
    matrices: dict[str, Any] = {}
    for name in (name for name in names if name not in roles.values()):
        is_cells = arrays[name].dtype == object
        matrices |= {f"{name}{n}": m for n, m in enumerate(arrays[name].flat, 1)} if is_cells else {name: arrays[name]}
    tables = {name: matrix for name, matrix in matrices.items() if _is_view(matrix) or name in reading.keep}
    if others := [name for name in matrices if name not in tables]:
        warn(f"These arrays of {path} are not matrices of numbers: {listing(others)}.")
    if not tables:
        raise DataError(f"{path} holds no matrix of numbers.")
    count = len(next(iter(columns.values()))) if columns else _sample_count(list(tables.values()))
    views = {name: _by_sample(matrix, count, f"{name!r} in {path}") for name, matrix in tables.items()}
    if any(len(column) != count for column in columns.values()):
        raise DataError(f"In {path}, {listing(roles.values())} differ in length.")
    ids = [str(key) for key in columns.get("id", range(1, count + 1))]
    return Dataset(Views(views, keep=reading.keep), ids, columns.get("label"), columns.get("group"), roles=roles)


def _is_view(matrix: Any) -> bool:
    """A single column is more often an index or a second set of labels than a view."""
    return matrix.dtype.kind in "biuf" and matrix.ndim > 1 and matrix.shape[1:] != (1,)


def _column(array: Any, title: str) -> Array:
    if array.dtype == object:
        cells = [np.ravel(cell) for cell in array.flat]
        # Some collections repeat the labels once for each view.
        array = cells[0] if all(np.array_equal(cell, cells[0]) for cell in cells) else np.concatenate(cells)
    if sparse.issparse(array) or array.size != max(array.shape, default=0):
        raise DataError(f"{title} should have one value for each sample, but has shape {array.shape}.")
    values = array.ravel()
    if values.dtype.kind in "SU":
        return np.strings.strip(values.astype(str))
    return values.astype(np.int64) if values.dtype.kind == "f" and (values % 1 == 0).all() else values


def _sample_count(matrices: list[Any]) -> int:
    """Samples are rows, unless the views agree only in their numbers of columns."""
    rows, columns = ({matrix.shape[axis] for matrix in matrices} for axis in (0, -1))
    return (columns if len(rows) > 1 and len(columns) == 1 else rows).pop()


def _by_sample(matrix: Any, count: int, title: str) -> Any:
    if matrix.shape[0] == count:
        return matrix.reshape(count, 1) if matrix.ndim == 1 else matrix
    if matrix.ndim == 2 and matrix.shape[1] == count:
        return matrix.T
    raise DataError(f"{title} has shape {matrix.shape}, but there are {count} samples. Leave it out with --ignore.")
