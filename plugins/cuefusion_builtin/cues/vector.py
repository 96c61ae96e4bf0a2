"""Plain feature vectors, scaled to suit what they hold."""

from typing import Self

import attrs
import numpy as np
from scipy import sparse

from cuefusion.api import Array, Batch, Cue, learned, stored_values
from cuefusion_builtin.validators import as_tuple, one_of

_LEAST_SPARSE_WIDTH, _MOST_SPARSE_DENSITY = 100, 0.2
_LEAST_COUNTS_WIDTH, _MOST_MASS_IN_A_COLUMN = 30, 0.2
_NARROW, _LEAST_FILLED, _LEAST_CORRELATION = 0.1, 0.05, 0.3
_LEAST_CUT_IN_SKEW = 0.2
_LIFT_IN_COLUMNS = 16
_WEIGHT_OF_TOTAL = 0.3
_ORDINARY_DEVIATIONS = 3


@attrs.frozen
class Vector(Cue):
    """A table's rows, scaled as the training rows suggest. An unknown value (NaN) takes its column's training mean.

    Dense and sparse tables of the same numbers give the same features. These are sparse if the training table has 100
    columns or more and is over 80% zeros, and then only its columns that are mostly non-zero are ever centred.

    Parameters
    ----------
    scaling : {"auto", "counts", "measurements", "standard", "none"}, or several for cross-validation to choose among
        "counts" takes square roots and gives rows unit length (the Hellinger map); in a dense table it then divides
        each column by the root of its standard deviation. One more column keeps the row's total.
        "measurements" takes the square root of non-negative columns that this makes less skewed, standardises each
        column, and maps a row z to (z, c) / |(z, c)|, where c is four typical values. That bounds outliers.
        "standard" only standardises each column.
        "auto" is "counts" for rows of a constant sum, and for wide tables of whole numbers or mostly zeros in which
        no column dominates and units do not seem mixed. Otherwise it is "measurements".
        For a kernel of histograms it is "none".
    one_class : bool
        Keep what sets a new row apart, as `FusionDetector` asks. A column that was constant in training counts, and
        "measurements" maps each standardised value z to 3 asinh(z / 3) in place of bounding the row.
    """

    scaling: tuple[str, ...] = attrs.field(
        default=("auto",), converter=as_tuple, validator=one_of("auto", "counts", "measurements", "standard", "none")
    )
    one_class: bool = attrs.field(default=False, validator=attrs.validators.instance_of(bool))

    scaling_: str = learned()
    sparse_: bool = learned()
    fill_: Array = learned()
    rooted_: Array = learned()
    centre_: Array = learned()
    factor_: Array = learned()
    lift_: float = learned()
    total_: tuple[float, float, float] = learned()
    """The unit of a row's length, and the centre and factor of its logarithm."""

    takes = "vector"

    def candidates(self) -> list[Self]:
        return [attrs.evolve(self, scaling=scaling) for scaling in self.scaling]

    def non_negative(self) -> Self:
        return attrs.evolve(self, scaling=["none" if scaling == "auto" else scaling for scaling in self.scaling])

    def for_one_class(self) -> Self:
        return attrs.evolve(self, one_class=True)

    def extract_batch(self, samples: Batch) -> Batch:
        return samples

    def fit(self, extracted: Batch, labels: Array | None, seed: int) -> Self:
        count, width = extracted.shape
        density = np.count_nonzero(stored_values(extracted)) / (count * width)
        is_sparse = bool(width >= _LEAST_SPARSE_WIDTH and density < _MOST_SPARSE_DENSITY)
        table = _copy(extracted, is_sparse)
        values, columns = _cells(table)
        unknown = np.isnan(values)
        whole = bool(((values == np.round(values)) | unknown).all())
        values[unknown] = 0
        fill = table.sum(axis=0) / np.maximum(count - np.bincount(columns[unknown], minlength=width), 1)
        values[unknown] = fill[columns[unknown]]

        scaling = self.scaling[0]
        if scaling == "auto":
            scaling = "counts" if _holds_counts(table, whole) else "measurements"
        rooted = _eased_by_root(table) if scaling == "measurements" else np.full(width, scaling == "counts")
        cue = attrs.evolve(self, scaling_=scaling, sparse_=is_sparse, fill_=fill, rooted_=rooted)
        return cue if scaling == "none" else cue._with_scales(cue._rooted(table))

    def encode(self, extracted: Batch) -> Batch:
        table = _copy(extracted, self.sparse_)
        values, columns = _cells(table)
        unknown = np.isnan(values)
        values[unknown] = self.fill_[columns[unknown]]
        if self.scaling_ == "none":
            return table
        table = self._rooted(table)
        if self.scaling_ == "counts":
            typical, centre, factor = self.total_
            totals = (np.log1p(_lengths(table) / typical) - centre) * factor
            return _with_column(self._scaled(_unit_rows(table)), totals)
        table = self._scaled(table)
        if self.one_class and self.scaling_ == "measurements":
            # Otherwise good rows with a rare value lie so far out that no kernel tells them from faulty ones.
            values = stored_values(table)
            values[...] = _ORDINARY_DEVIATIONS * np.arcsinh(values / _ORDINARY_DEVIATIONS)
        return table if self.lift_ is None else _unit_rows(_with_column(table, np.full(table.shape[0], self.lift_)))

    def _with_scales(self, table: Batch) -> Self:
        if self.scaling_ == "counts":
            return self._with_scales_of_counts(table)
        centre, spread = _centre_and_spread(table)
        if self.one_class:
            # A constant column gets the spread that it would have if one training value had differed by 1.
            spread[spread == 0] = 1 if self.sparse_ else table.shape[0] ** -0.5
        cue = attrs.evolve(self, centre_=centre, factor_=_inverse(spread))
        if self.scaling_ == "standard" or self.one_class:
            return cue
        typical = np.median(_lengths(cue._scaled(table))) / np.sqrt(np.count_nonzero(spread) or 1)
        return attrs.evolve(cue, lift_=float(typical * _LIFT_IN_COLUMNS**0.5) or 1.0)

    def _with_scales_of_counts(self, table: Batch) -> Self:
        lengths, width = _lengths(table), table.shape[1]
        table = _unit_rows(table)
        factor = np.ones(width) if self.sparse_ else _inverse(np.sqrt(_centre_and_spread(table)[1]))
        if self.one_class:
            factor[factor == 0] = factor.max() or 1
        variances = ((table * table).mean(axis=0) - table.mean(axis=0) ** 2).clip(0)
        typical = float(np.median(lengths)) or 1.0
        totals = np.log1p(lengths / typical)
        # The floor keeps rounding errors small in rows that have a constant sum.
        weight = _WEIGHT_OF_TOTAL * np.sqrt(variances @ factor**2 or 1.0) / max(totals.std(), 1e-3)
        total = typical, float(totals.mean()), float(weight)
        return attrs.evolve(self, centre_=np.zeros(width), factor_=factor, total_=total)

    def _rooted(self, table: Batch) -> Batch:
        values, columns = _cells(table)
        if self.rooted_.any():
            np.copyto(values, np.copysign(np.sqrt(np.abs(values)), values), where=self.rooted_[columns])
        return table

    def _scaled(self, table: Batch) -> Batch:
        if not self.sparse_:
            return (table - self.centre_) * self.factor_
        centres = sparse.csr_array(np.ones((table.shape[0], 1))) @ sparse.csr_array(self.centre_[None])
        return sparse.csr_array((table - centres) * self.factor_)


def _copy(table: Batch, is_sparse: bool) -> Batch:
    if not is_sparse:
        return np.array(table.toarray() if sparse.issparse(table) else table, dtype=np.float64, order="C")
    if sparse.issparse(table):
        copy = sparse.csr_array(table, dtype=np.float64, copy=True)
        copy.sum_duplicates()
        copy.eliminate_zeros()
        return copy
    # Finding the cells in a mask is several times quicker than scipy's own conversion.
    rows, columns = np.divmod(np.flatnonzero(table != 0), table.shape[1])
    return sparse.csr_array((table[rows, columns], (rows, columns)), shape=table.shape, dtype=np.float64)


def _cells(table: Batch) -> tuple[Array, Array]:
    """The stored values, to change in place, and the column of each."""
    if sparse.issparse(table):
        return table.data, table.indices
    return table, np.broadcast_to(np.arange(table.shape[1]), table.shape)


def _with_column(table: Batch, column: Array) -> Batch:
    parts = [table, column[:, None]]
    return sparse.hstack(parts, format="csr") if sparse.issparse(table) else np.hstack(parts)


def _inverse(spread: Array) -> Array:
    return 1 / np.where(spread > 0, spread, np.inf)


def _lengths(table: Batch) -> Array:
    return np.sqrt((table * table).sum(axis=1))


def _unit_rows(table: Batch) -> Batch:
    lengths = _lengths(table)
    lengths[lengths == 0] = 1
    stored_values(table)[...] /= (
        np.repeat(lengths, np.diff(table.indptr)) if sparse.issparse(table) else lengths[:, None]
    )
    return table


def _holds_counts(table: Batch, whole: bool) -> bool:
    masses = abs(table).sum(axis=0)
    evenly_spread = table.shape[1] >= _LEAST_COUNTS_WIDTH and masses.max() < _MOST_MASS_IN_A_COLUMN * masses.sum()
    if sparse.issparse(table):
        return bool(evenly_spread)
    constant_sum = table.sum(axis=1).var() < 0.01 * table.var(axis=0).sum()
    return bool(table.min() >= 0 and (constant_sum or (whole and evenly_spread and not _mixes_units(table))))


def _mixes_units(table: Array) -> bool:
    """Whether some well-filled columns of whole numbers are far narrower than the rest, and not just rarer counts."""
    ranges = np.ptp(table, axis=0)
    narrow = (ranges > 0) & (ranges < _NARROW * ranges.max()) & ((table > 0).mean(axis=0) > _LEAST_FILLED)
    if not narrow.any():
        return False
    # A count that is 1 this often would have been 2 about this many times.
    twos = len(table) * table.mean(axis=0) ** 2 / 2
    if (narrow & (table.max(axis=0) == 1) & (twos > 10)).any():
        return True
    # Rare and common counts vary together, with the size of the sample.
    rare, common = (totals - totals.mean() for totals in (table @ narrow, table @ ~narrow))
    return bool(abs(rare @ common) < _LEAST_CORRELATION * np.sqrt((rare @ rare) * (common @ common)))


def _eased_by_root(table: Batch) -> Array:
    """Which columns are non-negative, and clearly less skewed after a square root."""
    eased = np.zeros(table.shape[1], dtype=bool)
    if not sparse.issparse(table):
        candidates = (table.min(axis=0) >= 0) & (np.ptp(table, axis=0) > 0)
        columns = table[:, candidates]
        eased[candidates] = _skew(np.sqrt(columns)) < _skew(columns) - _LEAST_CUT_IN_SKEW
    return eased


def _skew(columns: Array) -> Array:
    centred = columns - columns.mean(axis=0)
    centred /= np.maximum(centred.std(axis=0), np.finfo(float).tiny)
    return np.abs((centred * centred * centred).mean(axis=0))


def _centre_and_spread(table: Batch) -> tuple[Array, Array]:
    """Each column's mean and standard deviation. A sparse column keeps its zeros, and its other values are measured."""
    if not sparse.issparse(table):
        centre, spread = table.mean(axis=0), table.std(axis=0)
        # Rounding gives a constant column a spread that is tiny but not zero.
        return centre, spread * (np.ptp(table, axis=0) > 1e-12 * np.abs(centre))
    filled = np.bincount(table.indices, minlength=table.shape[1])
    centre, spread = np.zeros(len(filled)), np.sqrt((table * table).sum(axis=0) / np.maximum(filled, 1))
    full = np.flatnonzero(filled > table.shape[0] / 2)
    centre[full], spread[full] = _centre_and_spread(table[:, full].toarray())
    return centre, spread
