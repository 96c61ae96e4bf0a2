"""A table as trees want it."""

from typing import Self

import attrs
import numpy as np
from scipy import sparse

from cuefusion.api import Array, Batch, Cue, learned, stored_values
from cuefusion_builtin.cues.quantiles import WIDE, Quantiles, columns_of, number_columns, some_rows
from cuefusion_builtin.validators import positions_field, whole


@attrs.frozen
class Ranks(Cue):
    """Each number as its rank from 0 to 1 in its training column, and each category code as it is.

    A blank code becomes -1. A blank number takes its column's median, and a column that had blanks in training gains
    one more, at the end, that marks them. Past 500 columns of numbers, they stay as they are and a blank becomes -1.

    Parameters
    ----------
    categorical : tuple of int
        The positions of the columns that hold category codes, counted from 0.
    components : int
        How many of the ranks' principal components follow at the end, so that trees can cut across correlated columns.
    """

    categorical: tuple[int, ...] = positions_field()
    components: int = attrs.field(default=0, validator=whole(0))

    quantiles_: Quantiles | None = learned()
    axes_: Array | None = learned()
    """(numbers, components)."""

    takes, keeps_columns = "vector", True

    def with_categories(self, positions: tuple[int, ...]) -> Self:
        return attrs.evolve(self, categorical=self.categorical or positions)

    def extract_batch(self, samples: Batch) -> Batch:
        return samples

    def fit(self, extracted: Batch, labels: Array | None, seed: int) -> Self:
        if len(numbers := number_columns(extracted, self.categorical)) > WIDE:
            return self
        quantiles, axes = Quantiles.of(table := columns_of(some_rows(extracted, seed), numbers)), None
        if self.components and len(numbers) > 1:
            centred = quantiles.ranked(table) - 0.5
            axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, : self.components]
        return attrs.evolve(self, quantiles_=quantiles, axes_=axes)

    def encode(self, extracted: Batch) -> Batch:
        if self.quantiles_ is None:
            table = extracted.copy()
            largest = np.finfo(np.float32).max
            values = np.nan_to_num(stored_values(table), copy=False, nan=-1)
            values.clip(-largest, largest, out=values)
            return table.astype(np.float32, copy=False)
        table = np.array(extracted.toarray() if sparse.issparse(extracted) else extracted, dtype=np.float64)
        numbers = number_columns(table, self.categorical)
        blanks = self.quantiles_.blanks(table[:, numbers])
        table[:, numbers] = self.quantiles_.ranked(table[:, numbers])
        components = [] if self.axes_ is None else [table[:, numbers] @ self.axes_]
        return np.hstack([np.nan_to_num(table, nan=-1), blanks, *components], dtype=np.float32)
