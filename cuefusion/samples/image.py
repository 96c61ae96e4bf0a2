"""A decoded picture, as cues see it."""

import colorsys
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeVar

import attrs
import cv2
import numpy as np

from cuefusion.arrays import Array

Value = TypeVar("Value")


@attrs.frozen(eq=False)
class Masked:
    """An image of which only some pixels count. Each of the two is a path, a PIL image or an array."""

    image: Any
    mask: Any


@attrs.define(eq=False)
class Image:
    """One picture, decoded once. What one cue derives from it, the others reuse, so none may write to its arrays."""

    pixels: Array
    """(height, width, 3) RGB or (height, width) grey; uint8, or float32 from 0 to 1."""
    mask: Array | None = None
    """(height, width), true for the pixels that count."""
    original_shape: tuple[int, int] = attrs.field(default=attrs.Factory(lambda self: self.shape, takes_self=True))
    """The height and width of the user's picture, before any shrinking."""
    bands: Array | None = attrs.field(default=None, kw_only=True)
    """(bands, height, width) float32 from 0 to 1, if its channels are not colours. `pixels` then shows them all."""
    _derived: dict[Hashable, Any] = attrs.field(factory=dict, init=False, repr=False)

    @classmethod
    def of_bands(cls, bands: Array) -> "Image":
        """One band is grey. Several get hues that are evenly spaced from red, so that three are red, green and blue."""
        if len(bands) == 1:
            return cls(bands[0])
        planes = np.zeros((3, *bands.shape[1:]), np.float32)
        for number, band in enumerate(bands):
            for plane, share in zip(planes, colorsys.hsv_to_rgb(number / len(bands), 1, 1), strict=True):
                np.maximum(plane, band * np.float32(share), out=plane)
        return cls(cv2.merge(list(planes)), bands=bands)

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def rgb8(self) -> Array:
        """(height, width, 3) uint8."""
        return self.shared("rgb8", lambda: _as_rgb(_as_bytes(self.pixels)))

    @property
    def rgb(self) -> Array:
        """(height, width, 3) float32 from 0 to 1."""
        return self.shared("rgb", lambda: _as_floats(_as_rgb(self.pixels)))

    @property
    def grey(self) -> Array:
        """(height, width) float32 from 0 to 1."""
        return self.shared("grey", lambda: _as_floats(_as_grey(self.pixels)))

    def smoothed(self, sigma: float) -> Array:
        """The grey image under a Gaussian of width `sigma`, with reflected borders."""
        return self.shared(("smoothed", sigma), lambda: cv2.GaussianBlur(self.grey, (0, 0), sigma))

    def resized(self, height: int, width: int) -> "Image":
        if (height, width) == self.shape:
            return self

        def resize() -> Image:
            method = cv2.INTER_AREA if height * width < self.shape[0] * self.shape[1] else cv2.INTER_LINEAR
            fitted = partial(cv2.resize, dsize=(width, height), interpolation=method)
            return self._changed(fitted, None if self.mask is None else fitted(self.mask.astype(np.float32)) >= 0.5)

        return self.shared(("resized", height, width), resize)

    def within(self, max_side: int | None) -> "Image":
        """This image, shrunk if need be so that neither side exceeds `max_side`."""
        if max_side is None or max(self.shape) <= max_side:
            return self
        height, width = (max(round(side * max_side / max(self.original_shape)), 1) for side in self.original_shape)
        return self._reduced(self.reduction(max(self.shape), max_side)).resized(height, width)

    @staticmethod
    def reduction(side: int, max_side: int | None) -> int:
        """The largest power of two that leaves `side` at least twice `max_side`, so that nothing aliases."""
        if max_side is None or side < 4 * max_side - 1:
            return 1
        return 1 << ((side - 1) // (2 * max_side - 1)).bit_length() - 1

    def _reduced(self, factor: int) -> "Image":
        """The means of square blocks, which is what a JPEG file decodes to at reduced size."""
        if factor == 1:
            return self

        def means(values: Array) -> Array:
            below, beside = (-side % factor for side in self.shape)
            if below or beside:
                values = cv2.copyMakeBorder(values, 0, below, 0, beside, cv2.BORDER_REPLICATE)
            return cv2.resize(values, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)

        def reduce() -> Image:
            mask = None if self.mask is None else means(self.mask * np.uint8(255)) > 127
            return self._changed(means, mask)

        return self.shared(("reduced", factor), reduce)

    def _changed(self, change: Callable[[Array], Array], mask: Array | None) -> "Image":
        bands = None if self.bands is None else np.stack([change(band) for band in self.bands])
        return Image(change(self.pixels), mask, self.original_shape, bands=bands)

    def shared(self, key: Hashable, derive: Callable[[], Value]) -> Value:
        """`derive()`, computed once for this image however many cues ask for `key`."""
        if key not in self._derived:
            self._derived[key] = derive()
        return self._derived[key]


def _as_rgb(pixels: Array) -> Array:
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def _as_grey(pixels: Array) -> Array:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def _as_bytes(pixels: Array) -> Array:
    return pixels if pixels.dtype == np.uint8 else cv2.convertScaleAbs(pixels, alpha=255)


def _as_floats(pixels: Array) -> Array:
    return np.multiply(pixels, np.float32(1 / 255), dtype=np.float32) if pixels.dtype == np.uint8 else pixels
