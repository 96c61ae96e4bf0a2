"""A kernel or distance matrix that the user computed, as a view."""

import copy
import zlib
from typing import Any, Literal

import numpy as np

from cuefusion.arrays import Array
from cuefusion.errors import DataError
from cuefusion.samples.views import row_positions, unmasked


class Precomputed:
    """Kernel values or distances: square for training, and (new samples, training samples) for prediction.

    A slice remembers which rows of the whole matrix it holds, so cross-validation, nested or not, picks the right
    columns. For new samples, the columns are in the order that the samples were given to `fit`.
    """

    def __init__(self, matrix: Any, kind: Literal["kernel", "distance"] = "kernel") -> None:
        if kind not in ("kernel", "distance"):
            raise DataError(f"A Precomputed view's kind is 'kernel' or 'distance', not {kind!r}.")
        self.matrix = np.asarray(unmasked(matrix), dtype=np.float32)
        if self.matrix.ndim != 2:
            raise DataError(f"A Precomputed view needs a 2-D matrix, not one of shape {self.matrix.shape}.")
        self.kind = kind
        self.rows: Array = np.arange(len(self.matrix))
        self.index: Any = matrix.index if hasattr(matrix, "iloc") else None
        """The ids of the rows, if the matrix was a pandas DataFrame."""
        self.column_ids: Any = None if self.index is None else matrix.columns
        # Tells a slice of the training matrix from a new matrix of the same shape, in any process.
        self.checksum = zlib.crc32(np.ascontiguousarray(self.matrix).data)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.matrix.shape[1]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: Any) -> "Precomputed":
        sliced, rows = copy.copy(self), row_positions(key, len(self))
        sliced.rows, sliced.index = self.rows[rows], None if self.index is None else self.index[rows]
        return sliced

    def __repr__(self) -> str:
        return f"Precomputed({self.kind} of shape {self.shape})"
