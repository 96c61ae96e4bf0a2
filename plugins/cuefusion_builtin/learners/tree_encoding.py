"""Features as the few dense columns of numbers that trees can split."""

from typing import Self

import attrs
import numpy as np
from scipy import sparse

from cuefusion.api import Array, Batch, DataError, Task, dense
from cuefusion_builtin.learners.screening import strongest_columns

_MOST_COLUMNS = 256
_MOST_ONE_HOT, _FEWEST_ROWS_ONE_HOT = 8, 4
_MOST_CLASSES_ENCODED = 8
_PRIOR_ROWS = 10
_FOLDS = 5


@attrs.frozen(eq=False)
class TreeEncoding:
    """Some columns as they are, then each category column by a table with a row for each code and one for any other.

    A category of few values is one-hot. One of many keeps its code, and gains the classes' shares among its rows.
    """

    plain: Array
    categorical: tuple[int, ...]
    tables: list[Array]

    saved_as = "tree-encoding"

    @classmethod
    def fit(cls, data: Batch, task: Task, categorical: tuple[int, ...]) -> tuple[Self, Array]:
        """The encoding and the training rows under it. A row's shares leave out its own fold of groups."""
        if max(categorical, default=-1) >= data.shape[1]:
            raise DataError(f"`categorical` names column {max(categorical)}, but there are only {data.shape[1]}.")
        numbers = np.setdiff1d(np.arange(data.shape[1]), categorical)
        plain = numbers[strongest_columns(data[:, numbers] if categorical else data, task, _MOST_COLUMNS)]
        groups = np.unique(task.groups, return_inverse=True)[1]
        folds = np.random.default_rng(task.seed).permutation(groups.max() + 1)[groups] % _FOLDS
        parts, tables = [dense(data[:, plain])], []
        for column in dense(data[:, list(categorical)]).T:
            if column.max() >= 2**24:
                raise DataError(f"Categories need codes counted from 0, but one is {column.max():g}.")
            codes = _codes(column, size := max(int(column.max()), 0) + 2)
            common = np.flatnonzero(np.bincount(codes) >= _FEWEST_ROWS_ONE_HOT)
            if len(common) <= _MOST_ONE_HOT and np.isin(codes, common).mean() > 0.9:
                tables.append(
                    np.equal.outer(np.arange(size), common[:1] if len(common) == 2 else common).astype(np.float32)
                )
                parts.append(tables[-1][codes])
            else:
                tables.append(_shares(codes, size, task, np.ones(len(task), dtype=bool)))
                without = np.stack([_shares(codes, size, task, folds != fold) for fold in range(_FOLDS)])
                parts.append(without[folds, codes])
        return cls(plain, categorical, tables), np.hstack(parts, dtype=np.float32)

    def __call__(self, data: Batch) -> Array:
        columns = dense(data[:, list(self.categorical)]).T
        encoded = (table[_codes(column, len(table))] for column, table in zip(columns, self.tables, strict=True))
        return np.hstack([dense(data[:, self.plain]), *encoded], dtype=np.float32)


def _codes(column: Array, size: int) -> Array:
    return np.where((column >= 0) & (column < size), column, size - 1).astype(np.intp)


def _shares(codes: Array, size: int, task: Task, rows: Array) -> Array:
    """Each code, and how far the commonest classes' shares among these rows of it are from their shares in all."""
    classes = np.argsort(-np.bincount(task.labels), kind="stable")[
        : 1 if task.n_classes == 2 else _MOST_CLASSES_ENCODED
    ]
    cells = task.weights[rows] / task.weights.mean(), (codes[rows], task.labels[rows])
    counts = sparse.coo_array(cells, shape=(size, task.n_classes)).toarray()
    totals = counts.sum(axis=1, keepdims=True)
    excess = counts - totals * counts.sum(axis=0) / (counts.sum() or 1)
    return np.column_stack([np.arange(size), excess[:, classes] / (totals + _PRIOR_ROWS)]).astype(np.float32)
