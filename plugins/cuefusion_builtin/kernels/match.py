"""The match kernel for sets of local features (Wallraven, Caputo and Graf 2003)."""

from collections.abc import Sequence

import attrs
import numpy as np

from cuefusion.api import Array, DataError, Kernel, compiled

# The compiled loop unrolls over a block of one set's points, against a few of the other's that it holds in registers.
_BLOCK, _IN_HAND = 80, 3
# Descriptors longer than this, once centred, go to BLAS.
_SHORT = 8
_LIFT = np.float32(2)


@attrs.frozen(eq=False)
class _Sets:
    """Point sets, padded to one size by repeating points, which changes no best match."""

    points: Array
    """(sets, points, values), in coordinates whose dot products are correlations."""
    shares: Array
    """(sets, points): what each point counts in its set's mean, which is 0 for padding."""

    @classmethod
    def of(cls, sets: Sequence[Array], multiple: int) -> "_Sets":
        sets = [np.asarray(points) for points in sets]
        if len(widths := {points.shape[1:] for points in sets}) > 1 or sets[0].ndim != 2:
            raise DataError(f"The match kernel takes (points, values) arrays of one width, not {sorted(widths)}.")
        # An empty set stands on a row of zeros at the end.
        flat = _on_unit_sphere(np.concatenate([*sets, np.zeros((1, sets[0].shape[1]))], dtype=np.float64))
        counts = np.array([[len(points)] for points in sets])
        slots = np.arange(-(-max(counts.max(), 1) // multiple) * multiple)
        chosen = np.where(counts > 0, counts.cumsum(axis=0) - counts + np.minimum(slots, counts - 1), -1)
        return cls(flat[chosen], ((slots < counts) / np.maximum(counts, 1)).astype(np.float32))


def _on_unit_sphere(points: Array) -> Array:
    """Points centred and of unit length, or zero if constant. Centred, they need one coordinate fewer."""
    width = points.shape[1]
    centred = (points - points[:, :1]) @ np.linalg.qr(np.eye(width) - 1 / width)[0][:, :-1]
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), np.finfo(float).tiny)
    return np.pad(centred.astype(np.float32), [(0, 0), (0, max(_SHORT - centred.shape[1], 0))])


@attrs.frozen
class Match(Kernel):
    """The mean correlation of each point with its best match in the other set, averaged over both directions.

    K(A, B) = (k(A, B) + k(B, A)) / 2, where k(A, B) is the mean over x in A of the maximum over y in B of corr(x, y)
    (Wallraven, Caputo and Graf 2003). It is 0 for an empty set. Its Gram matrices can have negative eigenvalues,
    so in a model they are clipped inside each fold, and new samples are projected to match.

    Examples
    --------
    >>> a, b = [1, -1, 0], [1, 1, -2]
    >>> Match()([np.array([a])], [np.array([a]), np.array([b]), np.array([a, b])]).round(2) + 0
    array([[1.  , 0.  , 0.75]], dtype=float32)
    """

    accepts = ("points",)
    definite = False

    def prepare(self, columns: Sequence[Array]) -> _Sets:
        return _Sets.of(columns, _IN_HAND)

    def compare(self, rows: Sequence[Array], columns: _Sets) -> Array:
        left = _Sets.of(rows, _BLOCK)
        pairs = zip(left.points, left.shares, strict=True)
        if left.points.shape[2] == columns.points.shape[2] == _SHORT:
            return np.array(
                [_match_short(_in_blocks(own), shares, columns.points, columns.shares) for own, shares in pairs]
            )
        return np.array([_match_long(own, shares, columns) for own, shares in pairs])


def _match_long(own: Array, own_shares: Array, others: _Sets) -> Array:
    best, total = np.full((len(own), len(others.points)), -1, np.float32), np.zeros(len(others.points), np.float32)
    for points, shares in zip(others.points.swapaxes(0, 1), others.shares.T, strict=True):
        correlations = own @ points.T
        np.maximum(best, correlations, out=best)
        total += shares * correlations.max(axis=0)
    return (total + own_shares @ best) / 2


def _in_blocks(points: Array) -> Array:
    return np.ascontiguousarray(points.reshape(-1, _BLOCK, _SHORT).swapaxes(1, 2))


@compiled
def _match_short(own: Array, own_shares: Array, others: Array, other_shares: Array) -> Array:
    """One set, as (blocks, values, points), against many.

    A running maximum of floats does not vectorise, but one of integers does, and positive floats order as their
    bits do. So correlations are lifted above zero and compared as bits.
    """
    values = np.empty(len(others), np.float32)
    own_best, other_best = np.empty(len(own_shares), np.int32), np.empty(others.shape[1], np.int32)
    own_numbers, other_numbers = own_best.view(np.float32), other_best.view(np.float32)
    for other in range(len(others)):
        own_best[:] = 0
        other_best[:] = 0
        for block in range(len(own)):
            points, best = own[block], own_best[block * _BLOCK : (block + 1) * _BLOCK]
            for first in range(0, len(other_best), _IN_HAND):
                a, b, c = _held(others, other, first), _held(others, other, first + 1), _held(others, other, first + 2)
                best_a, best_b, best_c = other_best[first], other_best[first + 1], other_best[first + 2]
                for j in range(_BLOCK):
                    with_a, with_b, with_c = _lifted(a, points, j), _lifted(b, points, j), _lifted(c, points, j)
                    best[j] = max(max(best[j], with_a), max(with_b, with_c))
                    best_a, best_b, best_c = max(best_a, with_a), max(best_b, with_b), max(best_c, with_c)
                other_best[first], other_best[first + 1], other_best[first + 2] = best_a, best_b, best_c
        values[other] = (_mean(own_numbers, own_shares) + _mean(other_numbers, other_shares[other])) / 2
    return values


@compiled
def _held(sets: Array, number: int, point: int) -> tuple[float, ...]:
    """As a tuple, the values stay in registers, where an array's would be read again after every store."""
    x = sets[number, point]
    return x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7]


@compiled
def _lifted(x: tuple[float, ...], y: Array, j: int) -> np.int32:
    total = _LIFT + x[0] * y[0, j] + x[1] * y[1, j] + x[2] * y[2, j] + x[3] * y[3, j]
    return np.float32(total + x[4] * y[4, j] + x[5] * y[5, j] + x[6] * y[6, j] + x[7] * y[7, j]).view(np.int32)


@compiled
def _mean(lifted: Array, shares: Array) -> np.float32:
    total = np.float32(0)
    for point in range(len(shares)):
        total += (lifted[point] - _LIFT) * shares[point]
    return total
