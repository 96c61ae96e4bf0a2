"""A table as a linear model or a kernel wants it."""

from typing import Self

import attrs
import numpy as np
from scipy import sparse

from cuefusion.api import Array, Batch, Cue, learned
from cuefusion_builtin.cues.quantiles import WIDE, Quantiles, columns_of, number_columns, some_rows
from cuefusion_builtin.cues.vector import Vector
from cuefusion_builtin.validators import positions_field, whole

_MOST_DENSE_CATEGORIES = 300
_SPREAD, _RAMP = 0.35, 0.25
# As a share of the mean, so that directions of no variance are not blown up.
_ADDED_VARIANCE = 0.02
# With fewer, some directions are narrow by chance, and new rows would lie far from all those of training.
_ROWS_A_FEATURE = 10


@attrs.frozen
class Splines(Cue):
    """Each number's standard score and rank, and ramps between its quantiles; each category one-hot.

    A linear model on these can bend along each column. Long tails are clipped. A blank or a code such as -999 takes
    its column's median, and a column that had blanks in training gains one that marks them. A blank category is one
    more value. Past 500 columns of numbers, they are only scaled, as by `vector`.

    Parameters
    ----------
    categorical : tuple of int
        The positions of the columns that hold category codes, counted from 0.
    pieces : int
        How many ramps a column of three values or more has. 1 is its rank alone, and 0 leaves out that too.
    whiten : bool
        Go halfway to features of no correlation and equal variance, so that a kernel also sees the directions in which
        samples differ little. With under ten rows to a feature, past 500 features, or if they are sparse, they stay
        as they are.
    """

    categorical: tuple[int, ...] = positions_field()
    pieces: int = attrs.field(default=8, validator=whole(0))
    whiten: bool = attrs.field(default=False, validator=attrs.validators.instance_of(bool))

    numbers_: Quantiles | Vector = learned()
    limits_: Array = learned()
    """(2, numbers): the least and the most that a value is taken for."""
    centre_: Array = learned()
    factor_: Array = learned()
    values_: list[Array] = learned()
    """For each category column, the ascending codes that training saw twice or more. A blank is -1."""
    whitening_: Array | None = learned()

    takes = "vector"

    def with_categories(self, positions: tuple[int, ...]) -> Self:
        return attrs.evolve(self, categorical=self.categorical or positions)

    def extract_batch(self, samples: Batch) -> Batch:
        return samples

    def fit(self, extracted: Batch, labels: Array | None, seed: int) -> Self:
        numbers = number_columns(extracted, self.categorical)
        counted = (np.unique(column, return_counts=True) for column in self._codes(extracted))
        cue = attrs.evolve(
            self, values_=[values[counts >= min(counts.max(), 2)] for values, counts in counted], whitening_=None
        )
        if len(numbers) > WIDE:
            return attrs.evolve(cue, numbers_=Vector().fit(extracted[:, numbers], None, seed))
        quantiles = Quantiles.of(table := columns_of(some_rows(extracted, seed), numbers))
        table = quantiles.filled(table)
        low, high = np.quantile(table, 0.02, axis=0, method="higher"), np.quantile(table, 0.98, axis=0, method="lower")
        limits = np.where(high > low, [2 * low - high, 2 * high - low], [table.min(axis=0), table.max(axis=0)])
        scores = np.hstack([table.clip(*limits), quantiles.ranked(table)])
        # In units of its range, no column's squares overflow or vanish.
        spans = np.ptp(scores, axis=0)
        factor = _SPREAD / np.where(spans > 0, spans * (scores / np.where(spans > 0, spans, 1)).std(axis=0), np.inf)
        cue = attrs.evolve(cue, numbers_=quantiles, limits_=limits, centre_=scores.mean(axis=0), factor_=factor)
        return attrs.evolve(cue, whitening_=_whitening(cue.encode(some_rows(extracted, seed)))) if self.whiten else cue

    def encode(self, extracted: Batch) -> Batch:
        parts = [self._numbers(extracted), self._one_hot(extracted)]
        if sparse.issparse(parts[0]) or parts[1].shape[1] > _MOST_DENSE_CATEGORIES:
            return sparse.hstack(list(map(sparse.csr_array, parts)), format="csr", dtype=np.float32)
        features = np.hstack([parts[0], parts[1].toarray()])
        return (features if self.whitening_ is None else features @ self.whitening_).astype(np.float32)

    def _numbers(self, extracted: Batch) -> Batch:
        numbers, quantiles = number_columns(extracted, self.categorical), self.numbers_
        if isinstance(quantiles, Vector):
            # Its rows have a length of about 1, and here all the numbers together count as a few categories.
            return 2 * quantiles.encode(extracted[:, numbers])
        table = columns_of(extracted, numbers)
        ranks = quantiles.ranked(table)
        scores = (np.hstack([quantiles.filled(table).clip(*self.limits_), ranks]) - self.centre_) * self.factor_
        if self.pieces < 2:
            return np.hstack([scores if self.pieces else 2**0.5 * scores[:, : len(numbers)], quantiles.blanks(table)])
        bent = ranks[:, [len(knots) > 2 for knots in quantiles.knots]]
        ramps = (bent[:, :, None] * self.pieces - np.arange(self.pieces)).clip(0, 1)
        ramps -= 1 - (np.arange(self.pieces) + 0.5) / self.pieces
        return np.hstack([scores, _RAMP * ramps.reshape(len(table), -1), quantiles.blanks(table)])

    def _one_hot(self, extracted: Batch) -> sparse.csr_array:
        codes, starts = self._codes(extracted), np.cumsum([0, *map(len, self.values_)])
        columns = np.full(codes.shape, -1)
        for number, values in enumerate(self.values_):
            places = values.searchsorted(codes[number]).clip(max=len(values) - 1)
            columns[number] = np.where(values[places] == codes[number], starts[number] + places, -1)
        known = columns.T >= 0
        cells = np.full(known.sum(), 0.5**0.5), columns.T[known], np.append(0, known.sum(axis=1).cumsum())
        return sparse.csr_array(cells, shape=(extracted.shape[0], starts[-1]))

    def _codes(self, extracted: Batch) -> Array:
        return np.nan_to_num(columns_of(extracted, self.categorical).T, nan=-1)


def _whitening(features: Batch) -> Array | None:
    """The principal axes, each over the square root of its standard deviation."""
    if sparse.issparse(features) or features.shape[1] > min(WIDE, features.shape[0] / _ROWS_A_FEATURE):
        return None
    centred = features - features.mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    return axes / (variances.clip(0) + (_ADDED_VARIANCE * variances.mean() or 1)) ** 0.25
