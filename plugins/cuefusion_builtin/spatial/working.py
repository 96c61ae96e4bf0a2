"""Runs any map cue or region detector at the size that part models work at.

The zoom is learned from the training images and then fixed, so a larger scene gives a larger map and an object
keeps its size in it.
"""

from typing import Any, Self

import attrs
import cv2
import numpy as np

from cuefusion.api import Array, Batch, Cue, DataError, Image, learned, nested
from cuefusion_builtin.validators import whole

SIDE = 110
MAP_STEP = 2
"""A working map has a value for every so many working pixels."""
_MOST_ZOOM = 2.5
_MOST_CHANNELS = 6
# A search takes about 100 bytes for each.
_MOST_WORKING_PIXELS = 25_000_000


@attrs.frozen
class _Working(Cue):
    cue: Cue = nested("cue")
    side: int = attrs.field(default=SIDE, validator=whole(32), kw_only=True)

    zoom_: float = learned()
    fitted_: Cue = learned()

    @property
    def reads_labels(self) -> bool:
        return self.cue.reads_labels

    @property
    def use_mask(self) -> bool:
        return getattr(self.cue, "use_mask", True)

    @property
    def use_color(self) -> bool:
        return getattr(self.cue, "use_color", False)

    @property
    def fit_size(self) -> int:
        return 32 if type(self.cue).fit is Cue.fit else self.cue.fit_size or 256

    @property
    def max_side(self) -> int | None:
        """`fit` holds many images at once, so it gets small copies. What is encoded may be a scene of any size."""
        return 6 * self.side if self.zoom_ is None else None

    def extract(self, sample: Image) -> Image:
        return sample

    def fit(self, extracted: Batch, labels: Array | None, seed: int) -> Self:
        sized = attrs.evolve(self, zoom_=self.zoom_for(extracted), fitted_=self.cue)
        if type(self.cue).fit is Cue.fit:
            return sized
        images = [self._as_taken(sized._resized(image)) for image in extracted]
        return attrs.evolve(sized, fitted_=self.cue.fit(self.cue.extract_batch(images), labels, seed))

    def zoom_for(self, images: Batch) -> float:
        """The factor that gives the usual one of these images the area of a square of `side`."""
        return min(self.side / float(np.median([np.sqrt(np.prod(each.original_shape)) for each in images])), _MOST_ZOOM)

    def _resized(self, image: Image) -> Image:
        """The image at the zoom, less the last rows and columns if they do not fill a pixel of the map."""
        zoom = self.zoom_ * (max(image.original_shape) / max(image.shape))
        height, width = (MAP_STEP * max(int(side * zoom / MAP_STEP), 1) for side in image.shape)
        if height * width > _MOST_WORKING_PIXELS:
            raise DataError(
                f"An image of {image.original_shape[1]} x {image.original_shape[0]} is too large beside the objects' "
                f"training images, which allow {_MOST_WORKING_PIXELS / self.zoom_**2 / 1e6:.1f} megapixels. "
                "Shrink it, or cut it into pieces."
            )
        kept = np.s_[: round(height / zoom), : round(width / zoom)]

        def resize() -> Image:
            resized = Image(image.pixels[kept], None if image.mask is None else image.mask[kept]).resized(height, width)
            return Image(resized.pixels, resized.mask)

        return image.shared(("working", self.zoom_), resize)

    def _as_taken(self, image: Image) -> Any:
        return image.within(self.cue.max_side) if self.cue.takes == "image" else image.rgb8

    def _features(self, image: Image) -> Array:
        extracted = self.cue.extract_batch([self._as_taken(image)])
        features = np.asarray(self.fitted_.encode(extracted)[0], dtype=np.float32)
        if not np.isfinite(features).all():
            raise DataError(f"The cue {self.cue} gave NaN or infinity.")
        return features


@attrs.frozen
class WorkingMap(_Working):
    """A map cue of the resized image, followed by the same cue of its mirror image. `part-model` adds this itself.

    Channels are standardised, and more than six are reduced to their principal components.

    Parameters
    ----------
    cue : Cue
        Any cue that gives a map. The map may be coarser than the image.
    side : int
        Images are resized by the factor that gives the usual training image the area of a square of this side.
    """

    cue: Cue = nested("cue", "cuefusion:grey-map")

    projection_: Array = learned()

    gives = "map"

    def fit(self, extracted: Batch, labels: Array | None, seed: int) -> Self:
        sized = super().fit(extracted, labels, seed)
        maps = [sized._map(sized._resized(image)) for image in extracted]
        covariance = np.mean([np.atleast_2d(np.cov(each.reshape(-1, each.shape[2]).T, ddof=0)) for each in maps], 0)
        spread = np.sqrt(covariance.diagonal())
        spread = np.maximum(spread, 1e-3 * spread.max() + 1e-6)
        projection = np.diag(1 / spread)
        if len(spread) > _MOST_CHANNELS:
            variances, axes = np.linalg.eigh(covariance / np.outer(spread, spread))
            projection = projection @ axes[:, -_MOST_CHANNELS:] / np.sqrt(variances[-_MOST_CHANNELS:].mean() + 1e-6)
        return attrs.evolve(sized, projection_=projection.astype(np.float32))

    def encode(self, extracted: Batch) -> Batch:
        both_ways = [(image, _mirrored(image)) for image in map(self._resized, extracted)]
        return [np.dstack([self._map(image) @ self.projection_ for image in pair]) for pair in both_ways]

    def _map(self, image: Image) -> Array:
        values = np.atleast_3d(self._features(image))
        if values.ndim != 3 or not values.size:
            raise DataError(f"The cue {self.cue} must give (height, width, values) maps, but gave {values.shape}.")
        size = image.shape[1] // MAP_STEP, image.shape[0] // MAP_STEP
        method = cv2.INTER_AREA if values.shape[0] > size[1] else cv2.INTER_LINEAR
        # OpenCV averages areas in at most four channels at once.
        groups = [values[..., start : start + 4] for start in range(0, values.shape[2], 4)]
        return np.dstack([cv2.resize(group, size, interpolation=method) for group in groups])


@attrs.frozen
class WorkingRegions(_Working):
    """A detector's x, y and radius in the units of a `working-map`, and that map's longer side.

    `part-model` adds this itself.

    Parameters
    ----------
    cue : Cue
        Any cue that gives rows that start with x, y and, if it has one, a radius.
    side : int
        As for `working-map`.
    """

    cue: Cue = nested("cue", "cuefusion:salient-regions")

    gives = "points"

    def encode(self, extracted: Batch) -> Batch:
        return [self._regions(self._resized(image)) for image in extracted]

    def _regions(self, image: Image) -> Array:
        found = self._features(image)
        if found.size and (found.ndim != 2 or found.shape[1] < 2):
            raise DataError(f"The detector {self.cue} must give rows that start with x and y, but gave {found.shape}.")
        regions = np.ones((len(found), 3), np.float32)
        if found.size:
            regions[:, : found.shape[1]] = found[:, :3]
        regions[:, :2] += 0.5
        regions *= image.shape[0] / image.within(self.cue.max_side).shape[0] / MAP_STEP
        return np.insert(regions, 3, max(image.shape) // MAP_STEP, axis=1)


def regions_on(working_map: Array, regions: Array) -> Array:
    """Working regions as x, y and radius in a map whose zoom may not be their detector's."""
    return regions[:, :3] * (max(working_map.shape[:2]) / regions[:, 3:])


def _mirrored(image: Image) -> Image:
    mask = None if image.mask is None else image.mask[:, ::-1]
    return image.shared("mirrored", lambda: Image(cv2.flip(image.pixels, 1), mask))
