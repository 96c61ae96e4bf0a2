"""AdaBoost (Freund and Schapire 1997) with confidence-rated stumps (Schapire and Singer 1999)."""

from typing import Self

import attrs
import numpy as np
from scipy import sparse

from cuefusion.api import Array, BaseLearner, Batch, Task, compiled, dense, learned, parallel_map
from cuefusion_builtin.learners.one_vs_rest import held_out_by_class, machine_classes
from cuefusion_builtin.validators import one_of, whole

_BINS = 32
_MOST_SPARSE_COLUMNS = 2048
_ROWS_FOR_QUANTILES = 1024
# Samples lighter than this part of the mean weight hold no more than this part of all the weight together.
_NEGLIGIBLE = 0.02


@attrs.frozen
class AdaBoost(BaseLearner):
    """A sum of decision stumps for each class against the rest. A margin is that sum.

    Each round adds the stump with the least sum of sqrt(W+ W-) over its two sides, where W+ and W- are the weights of
    the positive and negative samples on a side, and each side answers log(W+ / W-) / 2, smoothed (Schapire and Singer
    1999). Thresholds lie at 31 quantiles of each feature. Of a sparse table it reads the 2,048 fullest columns.

    Parameters
    ----------
    rounds : int
        The number of stumps for each class.
    max_features : int or "auto", optional
        Each round looks at this many features, drawn at random. "auto" is one in 32, and at least 16. None is all.
    """

    rounds: int = attrs.field(default=400, validator=whole(1))
    max_features: int | str | None = attrs.field(
        default="auto", validator=attrs.validators.or_(one_of("auto", None), whole(1))
    )

    columns_: Array = learned()
    """The features that some stump reads, ascending."""
    features_: Array = learned()
    """(machines, rounds) positions in `columns_`. Two classes need only the second one's machine."""
    thresholds_: Array = learned()
    answers_: Array = learned()
    """(machines, rounds, 2): up to the threshold, and above it."""

    def fit(self, data: Batch, task: Task) -> Self:
        binned = _Binned.of(data, task.seed)
        runs = parallel_map(lambda label: self._boost(binned, task, label, task.weights), machine_classes(task))
        features, cuts, answers, _ = map(np.array, zip(*runs, strict=True))
        used, positions = np.unique(features, return_inverse=True)
        return attrs.evolve(
            self,
            columns_=binned.columns[used],
            features_=positions.reshape(features.shape),
            thresholds_=binned.edges[features, cuts],
            answers_=answers,
        )

    def margins(self, data: Batch) -> Array:
        values = _by_column(data, self.columns_)
        sums = [
            (high - low) @ (values[features] > thresholds[:, None]) + low.sum()
            for features, thresholds, (low, high) in zip(
                self.features_, self.thresholds_, self.answers_.transpose(0, 2, 1), strict=True
            )
        ]
        return np.column_stack(sums)

    def held_out(self, data: Batch, task: Task) -> Array:
        # Binning reads no labels, so the folds share it. A fold is held out by giving it no weight.
        binned = _Binned.of(data, task.seed)

        def margins_of(label: int, test: Array) -> Array:
            weights = task.weights.copy()
            weights[test] = 0
            return self._boost(binned, task, label, weights)[3][test]

        return held_out_by_class(margins_of, task)

    def _boost(self, binned: "_Binned", task: Task, label: int, weights: Array) -> tuple[Array, Array, Array, Array]:
        count = len(binned.columns)
        wanted = max(16, count // 32) if isinstance(self.max_features, str) else self.max_features
        tried = min(wanted or count, count)
        # Shuffles laid end to end offer every feature equally often.
        shuffles = np.tile(np.arange(count), (-(-self.rounds * tried // count), 1))
        offers = np.random.default_rng([task.seed, label]).permuted(shuffles, axis=1).ravel()[: self.rounds * tried]
        return _boost(binned.bins, task.labels == label, weights / weights.sum(), offers.reshape(self.rounds, tried))


@attrs.frozen(eq=False)
class _Binned:
    columns: Array
    edges: Array
    """(columns, bins - 1). A value's bin is the number of edges below it."""
    bins: Array
    """(columns, samples)."""

    @classmethod
    def of(cls, data: Batch, seed: int) -> "_Binned":
        rows = np.sort(np.random.default_rng(seed).permutation(data.shape[0])[:_ROWS_FOR_QUANTILES])
        columns = np.arange(data.shape[1])
        if sparse.issparse(data):
            occupied, counts = np.unique(np.append(data[rows].indices, 0), return_counts=True)
            columns = np.sort(occupied[np.argsort(-counts, kind="stable")[:_MOST_SPARSE_COLUMNS]])
        values = _by_column(data, columns)
        if (varies := np.ptp(values, axis=1) > 0).any():
            columns, values = columns[varies], values[varies]
        edges = _edges(np.sort(values[:, rows], axis=1))
        return cls(columns, edges, _bins(values, edges))


def _by_column(data: Batch, columns: Array) -> Array:
    return np.ascontiguousarray(dense(data[:, columns]).T, dtype=np.float64)


@compiled
def _edges(ascending: Array) -> Array:
    """Edges in the gaps between values. Those that a run of equal values cannot use go to the values after it."""
    count = ascending.shape[1]
    edges = np.full((len(ascending), _BINS - 1), np.inf)
    for column in range(len(ascending)):
        values, start = ascending[column], 0
        for edge in range(_BINS - 1):
            start += max((count - start) // (_BINS - edge), 1)
            while start < count and values[start] == values[start - 1]:
                start += 1
            if start < count:
                edges[column, edge] = (values[start - 1] + values[start]) / 2
    return edges


@compiled
def _bins(values: Array, edges: Array) -> Array:
    bins = np.zeros(values.shape, np.uint8)
    for column in range(len(values)):
        own, numbers = values[column], bins[column]
        for edge in edges[column]:
            for sample in range(len(own)):
                numbers[sample] += np.uint8(own[sample] > edge)
    return bins


@compiled
def _boost(bins: Array, positive: Array, weights: Array, offers: Array) -> tuple[Array, Array, Array, Array]:
    """Each round's feature, its last bin on the lower side, and its two answers; then every sample's margin."""
    count, (rounds, tried) = len(weights), offers.shape
    features, cuts, answers = np.zeros(rounds, np.int64), np.zeros(rounds, np.int64), np.zeros((rounds, 2))
    margins, heavy, smoothing = np.zeros(count), np.empty(count, np.uint32), 1 / np.count_nonzero(weights)
    sums, impurities = np.empty((2, _BINS, tried), np.float32), np.empty(tried, np.float32)
    for step in range(rounds):
        n_heavy, offered = 0, offers[step]
        for sample in range(count):
            heavy[n_heavy] = sample
            n_heavy += weights[sample] > _NEGLIGIBLE * smoothing
        sums[:] = 0
        for sample in heavy[:n_heavy]:
            side, weight = sums[np.uint8(positive[sample])], np.float32(weights[sample])
            for slot in range(tried):
                side[bins[np.uint64(offered[slot]), sample], slot] += weight
        for cut in range(1, _BINS):
            for slot in range(tried):
                sums[0, cut, slot] += sums[0, cut - 1, slot]
                sums[1, cut, slot] += sums[1, cut - 1, slot]

        least = np.inf
        for cut in range(_BINS - 1):
            for slot in range(tried):
                against, for_ = sums[0, cut, slot], sums[1, cut, slot]
                above = (sums[0, _BINS - 1, slot] - against) * (sums[1, _BINS - 1, slot] - for_)
                impurities[slot] = np.sqrt(against * for_) + np.sqrt(above)
            for slot in range(tried):
                if impurities[slot] < least:
                    least, features[step], cuts[step] = impurities[slot], offered[slot], cut
        _add_stump(bins[features[step]], cuts[step], positive, smoothing, weights, margins, answers[step])
    return features, cuts, answers, margins


@compiled
def _add_stump(
    bins: Array, cut: int, positive: Array, smoothing: float, weights: Array, margins: Array, answers: Array
) -> None:
    """Set the stump's answers from all the samples, add them to the margins, and reweigh to a sum of 1."""
    low_for, low_against, high_for, high_against = 0.0, 0.0, 0.0, 0.0
    for sample in range(len(bins)):
        weight, high = weights[sample], bins[sample] > cut
        for_ = weight if positive[sample] else 0.0
        low_for, low_against = low_for + (0.0 if high else for_), low_against + (0.0 if high else weight - for_)
        high_for, high_against = high_for + (for_ if high else 0.0), high_against + (weight - for_ if high else 0.0)
    low_odds = np.sqrt((low_for + smoothing) / (low_against + smoothing))
    high_odds = np.sqrt((high_for + smoothing) / (high_against + smoothing))
    total = low_for / low_odds + low_against * low_odds + high_for / high_odds + high_against * high_odds
    low_answer, high_answer = answers[0], answers[1] = np.log(low_odds), np.log(high_odds)
    for sample in range(len(bins)):
        high = bins[sample] > cut
        odds = high_odds if high else low_odds
        weights[sample] *= (1 / odds if positive[sample] else odds) / total
        margins[sample] += high_answer if high else low_answer
