"""Plain feature vectors, scaled to suit what they hold."""

from typing import Self

import attrs
import numpy as np
from scipy import sparse

from cuefusion.api import Array, Batch, Cue, dense, learned, resolve, stored_values
from cuefusion_builtin.cues.table_arithmetic import (
    cells,
    centre_and_spread,
    checksums,
    count_by_row,
    extremes,
    filled,
    for_each_cell,
    lengths,
    unit_rows,
    with_columns,
    working_copy,
)
from cuefusion_builtin.cues.table_content import eased_by_root, holds_counts
from cuefusion_builtin.cues.wild_cells import BELOW_ZERO, Survey, beyond, codes_among
from cuefusion_builtin.validators import as_tuple, one_of

_LEAST_SPARSE_WIDTH, _MOST_SPARSE_DENSITY = 100, 0.2
_LIFT_IN_COLUMNS = 16
_WEIGHT_OF_TOTAL = 0.3
_ORDINARY_DEVIATIONS = 3
_FEWEST_TELLING_CELLS = 3
# With more of the good rows wild than this, they would use up a detector's false alarms.
_MOST_WILD_ROWS = 0.025


@attrs.frozen
class Vector(Cue):
    """A table's rows, scaled as the training rows suggest. An unknown value (NaN) takes its column's training mean.

    Under "counts" and "measurements", a wild cell shapes no choice or scale. If it holds a code that training had, such
    as -999, it counts as unknown too. Otherwise it counts as the nearest ordinary training value.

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
        Keep what sets a new row apart, as `FusionDetector` asks. A wild cell counts, as does a column that was constant
        in training, and "measurements" maps each standardised value z to 3 asinh(z / 3) in place of the sphere.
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
    fences_: Array | None = learned()
    """For each column, the least and the greatest value that is not wild. None if no value is."""
    edges_: Array = learned()
    """For each column, the least and the greatest ordinary value that training had."""
    codes_: Array = learned()
    """The wild values that count as unknown. For one class, these are all that good rows often have."""
    wild_rows_: Array | None = learned()
    """For one class, checksums of the training rows with wild cells, which must not be learned as good values."""
    telling_: Array | None = learned()
    """Each sort of wild cell and column with enough of them to mark a rare class. Each pair gets a second column."""
    mark_: float = learned()
    """The unit of those second columns, among counts."""
    usual_lengths_: tuple[float, float] | None = learned()
    """The extremes among the complete rows of counts."""

    takes = "vector"

    def candidates(self) -> list[Self]:
        return [attrs.evolve(self, scaling=scaling) for scaling in self.scaling]

    def with_categories(self, positions: tuple[int, ...]) -> Cue:
        """Codes are no measurements, so unless a scaling was asked for, `splines` takes over and makes them one-hot."""
        if self.scaling != ("auto",):
            return self
        return resolve("cue", {"name": "cuefusion:splines", "categorical": positions, "pieces": 1})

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
        table = working_copy(extracted, is_sparse)
        cue = attrs.evolve(self, scaling_=self.scaling[0], sparse_=is_sparse, rooted_=np.zeros(width, dtype=bool))
        unknown = np.isnan(stored_values(table))
        if cue.scaling_ in ("none", "standard"):
            table, fill = filled(table, unknown)
            cue = attrs.evolve(cue, fill_=fill)
            return cue if cue.scaling_ == "none" else cue._with_scales(table)

        cue = cue._with_fences(table, unknown)
        wild = beyond(table, cue.fences_)
        tame, fill = filled(table, unknown | wild)
        cue = attrs.evolve(cue, fill_=fill, edges_=extremes(tame))._with_uses_of_wild_cells(table, wild)
        tame = cue._rooted(tame)
        damaged = count_by_row(table, unknown | wild) > 0
        return cue._with_scales_of_counts(tame, damaged) if cue.scaling_ == "counts" else cue._with_scales(tame)

    def encode(self, extracted: Batch) -> Batch:
        table = working_copy(extracted, self.sparse_)
        values, columns = cells(table)
        unknown, marks = np.isnan(values), self._marks(table)
        damaged = count_by_row(table, unknown) > 0
        if (wild := beyond(table, self.fences_)).any():
            unknown |= self._set_aside(table, wild)
            if not self.one_class:
                self._clip(table, wild & ~unknown)
            damaged = count_by_row(table, unknown if self.one_class else unknown | wild) > 0
        values[unknown] = self.fill_[columns[unknown]]
        return table if self.scaling_ == "none" else self._features(self._rooted(table), damaged, marks)

    def _with_fences(self, table: Batch, unknown: Array) -> Self:
        """Choose the scaling and the roots without any cell that may be wild, and then the fences that suit them."""
        survey, scaling = Survey(table), self.scaling_
        if scaling == "auto":
            scaling = "counts" if holds_counts(table, unknown | survey.doubtful_as_counts()) else "measurements"
        if scaling == "counts":
            return attrs.evolve(self, scaling_=scaling, rooted_=~self.rooted_, fences_=survey.fences_of_counts)
        fences = survey.fences()
        rooted = eased_by_root(filled(table, unknown | beyond(table, fences) | survey.negative_codes)[0])
        fences[0, rooted] = np.maximum(fences[0, rooted], BELOW_ZERO)
        return attrs.evolve(self, scaling_=scaling, rooted_=rooted, fences_=fences)

    def _with_uses_of_wild_cells(self, table: Batch, wild: Array) -> Self:
        if not self.one_class:
            values, columns = (each[wild] for each in cells(table))
            cue = attrs.evolve(self, codes_=codes_among(values))
            pairs, counts = np.unique([cue._sorts(values, columns), columns], axis=1, return_counts=True)
            return attrs.evolve(cue, telling_=pairs[:, counts >= _FEWEST_TELLING_CELLS])
        rows = np.flatnonzero(count_by_row(table, wild))
        common = len(rows) > max(_MOST_WILD_ROWS * table.shape[0], 1)
        codes = np.unique(stored_values(table)[wild & common])
        return attrs.evolve(self, codes_=codes, wild_rows_=checksums(table, rows))

    def _set_aside(self, table: Batch, wild: Array) -> Array:
        """The wild cells that count as unknown."""
        coded = np.isin(stored_values(table), self.codes_)
        if self.wild_rows_ is None:
            return wild & coded
        trained = count_by_row(table, wild) > 0
        trained[trained] = np.isin(checksums(table, np.flatnonzero(trained)), self.wild_rows_)
        return wild & (coded | for_each_cell(table, trained))

    def _clip(self, table: Batch, wild: Array) -> None:
        values, columns = cells(table)
        if self.scaling_ == "counts":
            # A row that is mostly wild is a larger sample, whose shares clipping would destroy.
            larger = count_by_row(table, wild) > np.maximum(count_by_row(table, abs(values) > 0) / 2, 1)
            wild = wild & ~(for_each_cell(table, larger) & (values > 0))
        values[wild] = values[wild].clip(*self.edges_[:, columns[wild]])

    def _sorts(self, values: Array, columns: Array) -> Array:
        """For wild values: 0 for a code, and otherwise -1 below the ordinary ones and 1 above."""
        return np.where(np.isin(values, self.codes_), 0, np.where(values > self.edges_[1, columns], 1, -1))

    def _marks(self, table: Batch) -> Array:
        """For each telling pair, 1 to 2 with its sign by how far out a wild cell of that sort is, and otherwise 0."""
        if self.telling_ is None or self.fences_ is None or not self.telling_.size:
            return np.zeros((table.shape[0], 0))
        sorts, columns = self.telling_
        values, (low, high) = dense(table[:, columns]), self.fences_[:, columns]
        excess = np.nan_to_num(values - values.clip(low, high)) * (self._sorts(values, columns) == sorts)
        return np.sign(excess) * (2 - 1 / (1 + abs(excess) / (high - low)))

    def _features(self, table: Batch, damaged: Array, marks: Array) -> Batch:
        """From filled and rooted rows, of which the `damaged` had unknown values."""
        if self.scaling_ == "counts":
            typical, centre, factor = self.total_
            totals = (np.log1p(self._lengths(table, damaged) / typical) - centre) * factor
            table = with_columns(self._scaled(unit_rows(table)), totals)
            return with_columns(table, marks * self.mark_) if marks.size else table
        table = self._scaled(table)
        if self.one_class and self.scaling_ == "measurements":
            # Otherwise good rows with a rare value lie so far out that no kernel tells them from faulty ones.
            values = stored_values(table)
            values[...] = _ORDINARY_DEVIATIONS * np.arcsinh(values / _ORDINARY_DEVIATIONS)
        if self.lift_ is None:
            return table
        return unit_rows(with_columns(table, marks * self.lift_ / 2, np.full(table.shape[0], self.lift_)))

    def _lengths(self, table: Batch, damaged: Array) -> Array:
        """A filled cell is a guess, which must not give its row a total that no complete row had."""
        own = lengths(table)
        return own if self.usual_lengths_ is None else np.where(damaged, own.clip(*self.usual_lengths_), own)

    def _with_scales(self, table: Batch) -> Self:
        centre, spread = centre_and_spread(table)
        if self.one_class:
            # A constant column gets the spread that it would have if one training value had differed by 1.
            spread[spread == 0] = 1 if self.sparse_ else table.shape[0] ** -0.5
        cue = attrs.evolve(self, centre_=centre, factor_=_inverse(spread))
        if self.scaling_ == "standard" or self.one_class:
            return cue
        typical = np.median(lengths(cue._scaled(table))) / np.sqrt(np.count_nonzero(spread) or 1)
        return attrs.evolve(cue, lift_=float(typical * _LIFT_IN_COLUMNS**0.5) or 1.0)

    def _with_scales_of_counts(self, table: Batch, damaged: Array) -> Self:
        complete = lengths(table)[~damaged if np.count_nonzero(~damaged) > 1 else slice(None)]
        cue = attrs.evolve(self, usual_lengths_=(float(complete.min()), float(complete.max())))
        sizes, width = cue._lengths(table, damaged), table.shape[1]
        table = unit_rows(table)
        factor = np.ones(width) if self.sparse_ else _inverse(np.sqrt(centre_and_spread(table)[1]))
        if self.one_class:
            factor[factor == 0] = factor.max() or 1
        variances = ((table * table).mean(axis=0) - table.mean(axis=0) ** 2).clip(0)
        spread = float(np.sqrt(variances @ factor**2 or 1.0))
        typical = float(np.median(sizes)) or 1.0
        totals = np.log1p(sizes / typical)
        # The floor keeps rounding errors small in rows that have a constant sum.
        total = typical, float(totals.mean()), float(_WEIGHT_OF_TOTAL * spread / max(totals.std(), 1e-3))
        return attrs.evolve(cue, centre_=np.zeros(width), factor_=factor, total_=total, mark_=spread / 2)

    def _rooted(self, table: Batch) -> Batch:
        values, columns = cells(table)
        if self.rooted_.any():
            np.copyto(values, np.copysign(np.sqrt(np.abs(values)), values), where=self.rooted_[columns])
        return table

    def _scaled(self, table: Batch) -> Batch:
        if not self.sparse_:
            return (table - self.centre_) * self.factor_
        centres = sparse.csr_array(np.ones((table.shape[0], 1))) @ sparse.csr_array(self.centre_[None])
        return sparse.csr_array((table - centres) * self.factor_)


def _inverse(spread: Array) -> Array:
    return 1 / np.where(spread > 0, spread, np.inf)
