"""The match kernel for sets of local features (Wallraven, Caputo and Graf 2003)."""

from collections.abc import Sequence

import attrs
import numpy as np

from cuefusion.api import Array, DataError, Kernel, compiled

# The compiled loop holds this many points of this many values in registers. Longer descriptors go to BLAS.
_POINTS_IN_HAND, _SHORT = 3, 9
_LANES = 16


@attrs.frozen(eq=False)
class _Sets:
    """Point sets, padded to one size by repeating points, which changes no best match."""

    points: Array
    """(points, values, sets), centred and of unit length, so that dot products are correlations."""
    shares: Array
    """(points, sets): what each point counts in its set's mean, which is 0 for padding."""

    @classmethod
    def of(cls, sets: Sequence[Array]) -> "_Sets":
        sets = [np.asarray(points) for points in sets]
        if len(widths := {points.shape[1:] for points in sets}) > 1 or sets[0].ndim != 2:
            raise DataError(f"The match kernel takes (points, values) arrays of one width, not {sorted(widths)}.")
        counts, width = np.array([len(points) for points in sets]), sets[0].shape[1]
        size = -(-max(counts.max(), 1) // _POINTS_IN_HAND) * _POINTS_IN_HAND
        # An empty set stands on a row of zeros at the end.
        flat = np.concatenate([*sets, np.zeros((1, width))], dtype=np.float64)
        varies = np.ptp(flat, axis=1, keepdims=True) > 0
        flat -= flat.mean(axis=1, keepdims=True)
        flat = np.divide(flat, np.linalg.norm(flat, axis=1, keepdims=True), out=np.zeros_like(flat), where=varies)
        slots = np.arange(size)[:, None]
        chosen = np.where(counts > 0, np.cumsum(counts) - counts + np.minimum(slots, counts - 1), -1)
        points = np.zeros((size, max(width, _SHORT), len(sets)), np.float32)
        points[:, :width] = flat[chosen].transpose(0, 2, 1)
        return cls(points, ((slots < counts) / np.maximum(counts, 1)).astype(np.float32))


@attrs.frozen
class Match(Kernel):
    """The mean correlation of each point with its best match in the other set, averaged over both directions.

    K(A, B) = (k(A, B) + k(B, A)) / 2, where k(A, B) is the mean over x in A of the maximum over y in B of corr(x, y)
    (Wallraven, Caputo and Graf 2003). It is 0 for an empty set. Its Gram matrices can have negative eigenvalues,
    so in a model they are clipped inside each fold, and new samples are projected to match.

    Examples
    --------
    >>> a, b = [1, -1, 0], [1, 1, -2]
    >>> Match()([np.array([a])], [np.array([a]), np.array([b]), np.array([a, b])]).round(2).tolist()
    [[1.0, 0.0, 0.75]]
    """

    accepts = ("points",)
    definite = False

    def prepare(self, columns: Sequence[Array]) -> tuple[_Sets, int]:
        # Filling the last vector with copies costs less than finishing each loop one set at a time.
        return _Sets.of([*columns, *[columns[0]] * (-len(columns) % _LANES)]), len(columns)

    def compare(self, rows: Sequence[Array], columns: tuple[_Sets, int]) -> Array:
        left, (right, count) = _Sets.of(rows), columns
        points = np.ascontiguousarray(left.points.transpose(2, 0, 1))
        match = _match_short if points.shape[2] == right.points.shape[1] == _SHORT else _match_long
        pairs = zip(points, left.shares.T.copy(), strict=True)
        return np.array([match(own, shares, right.points, right.shares)[:count] for own, shares in pairs])


def _match_long(own: Array, own_shares: Array, others: Array, other_shares: Array) -> Array:
    best, total = np.full((len(own), others.shape[2]), -1, np.float32), np.zeros(others.shape[2], np.float32)
    for points, shares in zip(others, other_shares, strict=True):
        correlations = own @ points
        np.maximum(best, correlations, out=best)
        total += shares * correlations.max(axis=0)
    return (total + own_shares @ best) / 2


@compiled
def _match_short(own: Array, own_shares: Array, others: Array, other_shares: Array) -> Array:
    """One set against many. The innermost loop runs over sets, so that both maxima vectorise."""
    count = others.shape[2]
    best, total = np.full((len(own), count), -1, np.float32), np.zeros(count, np.float32)
    other_best = np.empty(count, np.float32)
    for other in range(len(others)):
        y = others[other]
        other_best[:] = -1
        for first in range(0, len(own), _POINTS_IN_HAND):
            a, b, c = _held(own[first]), _held(own[first + 1]), _held(own[first + 2])
            best_a, best_b, best_c = best[first], best[first + 1], best[first + 2]
            for j in range(count):
                with_a, with_b, with_c = _dot(a, y, j), _dot(b, y, j), _dot(c, y, j)
                best_a[j] = _larger(best_a[j], with_a)
                best_b[j] = _larger(best_b[j], with_b)
                best_c[j] = _larger(best_c[j], with_c)
                other_best[j] = _larger(_larger(other_best[j], with_a), _larger(with_b, with_c))
        for j in range(count):
            total[j] += other_shares[other, j] * other_best[j] / 2
    for point in range(len(own)):
        for j in range(count):
            total[j] += own_shares[point] * best[point, j] / 2
    return total


@compiled
def _held(x: Array) -> tuple[float, ...]:
    """As a tuple, the values stay in registers, where an array's would be read again after every store."""
    return x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7], x[8]


@compiled
def _dot(x: tuple[float, ...], y: Array, j: int) -> float:
    total = x[0] * y[0, j] + x[1] * y[1, j] + x[2] * y[2, j] + x[3] * y[3, j] + x[4] * y[4, j]
    return total + x[5] * y[5, j] + x[6] * y[6, j] + x[7] * y[7, j] + x[8] * y[8, j]


@compiled
def _larger(first: float, second: float) -> float:
    return first if first > second else second
