"""Local jets (Schmid and Mohr 1996) at multi-scale Harris points."""

from functools import cache
from typing import Self

import attrs
import cv2
import numpy as np

from cuefusion.api import Array, Cue, Image, compiled, learned
from cuefusion_builtin.validators import as_tuple, optional, positive, whole

_DEGREES = np.array([1, 2, 3, 1, 2, 4, 4, 4, 4])
_DERIVATIVE_SCALE = 0.7
_HARRIS_K = 0.04
# Below the response of a corner with a contrast of one grey level in 255, and above rounding noise.
_WEAKEST_CORNER = 1e-16


@attrs.frozen
class LocalJets(Cue):
    """Nine differential invariants at each of the strongest Harris corners, over several scales.

    With g the gradient, u the gradient turned by 90 degrees, and H and T the second and third derivatives, they are
    L, g.g, H(g, g), trace H, trace H^2, T(u, u, u), T(u, u, g), T(u, g, g) and T(g, g, g) (Schmid and Mohr 1996).
    None changes when the image turns. They differ by orders of magnitude, so each is taken to the root of its degree
    and then standardised over the training points. A flat image has no points.

    Parameters
    ----------
    points : int
        How many corners to keep, over all scales together. Each is described at its own scale.
    scales : sequence of float
        Gaussian widths in pixels. The default is seven, from 1.5 in steps of 1.2 times.
    spacing : float
        A corner within this many pixels of a stronger one is dropped, or each would recur at every scale.
    use_mask : bool
        Keep only the corners inside the image's mask, where it has one.
    max_side : int, optional
        Shrink larger images to this many pixels a side first.
    """

    points: int = attrs.field(default=78, validator=whole(1))
    scales: tuple[float, ...] = attrs.field(
        default=(1.5, 1.8, 2.16, 2.59, 3.11, 3.73, 4.48), converter=as_tuple, validator=positive
    )
    spacing: float = attrs.field(default=4, converter=float, validator=attrs.validators.ge(0))
    use_mask: bool = attrs.field(default=True, validator=attrs.validators.instance_of(bool))
    max_side: int | None = attrs.field(default=320, validator=optional(whole(1)))

    means_: Array = learned()
    spreads_: Array = learned()

    gives = "points"

    def extract(self, sample: Image) -> Array:
        corners = self.corners(sample)
        jets = np.empty((len(corners), 4, 4))
        for number, scale in enumerate(self.scales):
            here = corners[:, 2] == number
            jets[here] = local_jets(sample.grey, corners[here, :2], scale)
        values = invariants(jets)
        return (np.sign(values) * np.abs(values) ** (1 / _DEGREES)).astype(np.float32)

    def fit(self, extracted: list[Array], labels: Array | None, seed: int) -> Self:
        points = np.concatenate(extracted, dtype=np.float64)
        if not len(points):
            points = np.zeros((1, len(_DEGREES)))
        return attrs.evolve(self, means_=points.mean(axis=0), spreads_=points.std(axis=0).clip(min=1e-6))

    def encode(self, extracted: list[Array]) -> list[Array]:
        return [((points - self.means_) / self.spreads_).astype(np.float32) for points in extracted]

    def corners(self, image: Image) -> Array:
        """The row, column and scale number of each corner, strongest first."""
        found, strengths = [], []
        for number, scale in enumerate(self.scales):
            response = _harris(image.grey, scale)
            peaks = (response >= cv2.dilate(response, np.ones((3, 3), np.uint8))) & (response > _WEAKEST_CORNER)
            if self.use_mask and image.mask is not None:
                peaks &= image.mask
            positions = np.flatnonzero(peaks)
            found.append(np.column_stack([*np.divmod(positions, image.shape[1]), np.full(len(positions), number)]))
            strengths.append(response.ravel()[positions])
        ranked = np.concatenate(found)[np.argsort(-np.concatenate(strengths), kind="stable")]
        return ranked[_spaced(ranked, self.points, self.spacing)]


def _harris(grey: Array, scale: float) -> Array:
    """det M - k trace(M)^2, where M is the outer product of the scale-normalised gradient, averaged at `scale`."""
    smooth, slope = _filters(_DERIVATIVE_SCALE * scale)[:2].astype(np.float32)
    dx, dy = cv2.sepFilter2D(grey, -1, slope, smooth), cv2.sepFilter2D(grey, -1, smooth, slope)
    size = 2 * int(np.ceil(3 * scale)) + 1
    xx, xy, yy = (cv2.GaussianBlur(product, (size, size), scale) for product in (dx * dx, dx * dy, dy * dy))
    return xx * yy - xy * xy - np.float32(_HARRIS_K) * (xx + yy) ** 2


def local_jets(grey: Array, positions: Array, scale: float) -> Array:
    """At each (row, column), scale-normalised Gaussian derivatives, indexed by their order in x and then in y."""
    filters = _filters(scale)
    radius = filters.shape[1] // 2
    padded = cv2.copyMakeBorder(grey, radius, radius, radius, radius, cv2.BORDER_REFLECT_101)
    return _filter_at(padded, np.ascontiguousarray(positions), filters)


def invariants(jets: Array) -> Array:
    """The nine invariants of each jet."""
    x, y, xx, xy, yy = jets[:, 1, 0], jets[:, 0, 1], jets[:, 2, 0], jets[:, 1, 1], jets[:, 0, 2]
    g, u = (x, y), (y, -x)

    def third(a: tuple[Array, Array], b: tuple[Array, Array], c: tuple[Array, Array]) -> Array:
        terms = (jets[:, 3 - i - j - k, i + j + k] * a[i] * b[j] * c[k] for i, j, k in np.ndindex(2, 2, 2))
        return np.sum(list(terms), axis=0)

    return np.column_stack(
        [
            jets[:, 0, 0],
            x * x + y * y,
            xx * x * x + 2 * xy * x * y + yy * y * y,
            xx + yy,
            xx * xx + 2 * xy * xy + yy * yy,
            third(u, u, u),
            third(u, u, g),
            third(u, g, g),
            third(g, g, g),
        ]
    )


@cache
def _filters(scale: float) -> Array:
    """Correlating with row k gives scale^k times the k-th derivative of the smoothed signal."""
    radius = int(np.ceil(4 * scale))
    t = np.arange(-radius, radius + 1) / scale
    gaussian = np.exp(-t * t / 2)
    gaussian /= gaussian.sum()
    # The sampled second moment stands for 1, so that a constant has no second derivative.
    return gaussian * np.array([np.ones_like(t), t, t * t - gaussian @ t**2, t**3 - 3 * t])


@compiled
def _filter_at(padded: Array, positions: Array, filters: Array) -> Array:
    orders, size = filters.shape
    jets = np.zeros((len(positions), orders, orders))
    for point in range(len(positions)):
        top, left = positions[point, 0], positions[point, 1]
        for y in range(size):
            row = padded[top + y, left : left + size]
            for x_order in range(orders):
                along = 0.0
                for x in range(size):
                    along += row[x] * filters[x_order, x]
                for y_order in range(orders):
                    jets[point, x_order, y_order] += along * filters[y_order, y]
    return jets


@compiled
def _spaced(ranked: Array, count: int, spacing: float) -> Array:
    """The positions in `ranked` of the first `count` corners that keep their distance from those before."""
    kept, total = np.empty(count, np.int64), 0
    for corner in range(len(ranked)):
        free = total < count
        for other in kept[:total]:
            down, across = ranked[corner, 0] - ranked[other, 0], ranked[corner, 1] - ranked[other, 1]
            free = free and down * down + across * across >= spacing * spacing
        if free:
            kept[total] = corner
            total += 1
    return kept[:total]
