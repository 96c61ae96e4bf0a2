"""Cues of three-dimensional shape, from the normals that shape from shading recovers."""

from typing import Any

import attrs
import numpy as np

from cuefusion.api import Array, Batch, Cue, Image
from cuefusion_builtin.cues.histograms import histogram
from cuefusion_builtin.spatial.shading import estimate_light, recover_normals, shape_index
from cuefusion_builtin.validators import as_tuple, optional, positive, whole

_CURVATURE_SIGMA = 1.5


def _as_light(light: Any) -> str | tuple[float, ...]:
    if isinstance(light, str) and light == "estimate":
        return light
    values = as_tuple(light)
    if len(values) != 3 or isinstance(values[0], str) or not np.isfinite(values).all() or not any(values):
        raise ValueError(f"'light' must be 'estimate' or a direction (x, y, z), not {light!r}")
    return tuple(map(float, values))


@attrs.frozen
class _Surface(Cue):
    light: str | tuple[float, ...] = attrs.field(default=(0.0, 0.0, 1.0), converter=_as_light)
    sigma: float = attrs.field(default=0.5, validator=positive)
    iterations: int = attrs.field(default=10, validator=whole(0))

    def normals(self, image: Image) -> Array:
        return image.shared(("normals", self.light, self.sigma, self.iterations), lambda: self._recover(image))

    def _recover(self, image: Image) -> Array:
        grey, mask = image.grey, image.mask if image.mask is not None and image.mask.any() else None
        if self.light == "estimate":
            light, albedo = estimate_light(grey, np.ones(grey.shape, bool) if mask is None else mask)
        else:
            light = np.array(self.light) / np.linalg.norm(np.array(self.light))
            values = grey.ravel() if mask is None else grey[mask]
            rank = int(0.995 * (len(values) - 1))
            albedo = float(np.partition(values, rank)[rank])
        brightness = np.clip(grey / np.float32(max(albedo, 1e-6)), 0, 1)
        return recover_normals(brightness, light, mask, self.sigma, self.iterations)


@attrs.frozen
class NormalMap(_Surface):
    """The x and y of each pixel's surface normal, by Worthington and Hancock's robust shape from shading (2001).

    Lambert's law, n . light = grey / albedo, confines a normal to a cone. It starts down the brightness gradient
    and is turned on that cone towards its neighbours, under the penalty log cosh(pi |change| / sigma), which
    spares creases. Bright spots come out as peaks, and shadows and paint as false shape.

    Parameters
    ----------
    light : (x, y, z) or "estimate"
        Towards the light, with y down and z at the viewer; the albedo is then the 99.5th percentile of the grey
        levels. An estimate of both is good for a convex object with a mask, and poor for a cluttered photograph.
    sigma : float
        A change of normal well above this counts as a crease.
    iterations : int
    """

    gives = "map"

    def extract(self, sample: Image) -> Array:
        return self.normals(sample)[..., :2]


@attrs.frozen
class ShapeIndexMap(_Surface):
    """Koenderink's shape index: 1 on a dome, 1/2 on a ridge, 0 on a saddle or plane, -1/2 in a rut, -1 in a cup.

    It is (2 / pi) atan((k1 + k2) / (k1 - k2)) for the principal curvatures k1 >= k2.

    Parameters
    ----------
    light, sigma, iterations
        As for `normal-map`.
    """

    gives = "map"

    def extract(self, sample: Image) -> Array:
        return shape_index(self.normals(sample), _CURVATURE_SIGMA)[..., None]


@attrs.frozen
class NormalHistogram(_Surface):
    """Joint histogram of the x and y of the surface normals, inside the image's mask if it has one.

    Parameters
    ----------
    light, sigma, iterations
        As for `normal-map`.
    bins : int
        For each axis.
    max_side : int, optional
        Shrink larger images to this many pixels a side first.
    """

    bins: int = attrs.field(default=16, validator=whole(2, 256))
    max_side: int | None = attrs.field(default=256, validator=optional(whole(1)))

    gives = "histogram"

    def extract(self, sample: Image) -> Batch:
        cells = _bins(self.normals(sample)[..., :2], self.bins)
        return histogram(cells[..., 0] * self.bins + cells[..., 1], sample.mask, self.bins**2)


@attrs.frozen
class ShapeIndexHistogram(_Surface):
    """Histogram of the shape index, inside the image's mask if it has one.

    Parameters
    ----------
    light, sigma, iterations
        As for `normal-map`.
    bins : int
    max_side : int, optional
        Shrink larger images to this many pixels a side first.
    """

    bins: int = attrs.field(default=33, validator=whole(2, 256))
    max_side: int | None = attrs.field(default=256, validator=optional(whole(1)))

    gives = "histogram"

    def extract(self, sample: Image) -> Batch:
        return histogram(_bins(shape_index(self.normals(sample), _CURVATURE_SIGMA), self.bins), sample.mask, self.bins)


def _bins(values: Array, count: int) -> Array:
    """Bin numbers of values from -1 to 1."""
    return np.clip((values + 1) * (count / 2), 0, count - 1).astype(np.uint32)
