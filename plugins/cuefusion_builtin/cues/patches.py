"""Local descriptors on a dense grid, at several scales."""

from collections.abc import Iterator
from functools import lru_cache

import attrs
import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cuefusion.api import Array, Image
from cuefusion_builtin.cues.grids import pooled
from cuefusion_builtin.cues.orientations import mirrored, orientation_maps

CELL = 4
"""Pixels along a cell's side, which is also the step between patches."""

_DIRECTIONS = 8
_LEAST_CONTRAST = np.float32(0.04)
_HALF_WEIGHT_CONTRAST = np.float32(0.015)
# Brightness, red against green, and yellow against blue. Chroma varies less than brightness, so it counts double.
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)


@attrs.frozen(eq=False)
class Patches:
    """A row for each square patch of an image."""

    descriptors: Array
    places: Array
    """(y, x) of the centre, each from -0.5 to 0.5."""
    weights: Array
    """Near 1 for a patch with contrast, near 0 for a flat one, and 0 outside the mask."""


def pyramid(image: Image, side: int, scales: int, span: int) -> Iterator[Image]:
    """The image at about side^2 pixels, then half as many and so on. Each holds whole cells, `span` or more a side."""
    height, width = image.shape
    for scale in range(scales):
        cells_per_pixel = side / np.sqrt(2**scale * height * width) / CELL
        yield image.resized(*(max(round(length * cells_per_pixel), span) * CELL for length in (height, width)))


def dense_patches(image: Image, color: bool, span: int, mirror: bool, use_mask: bool) -> Iterator[Patches]:
    """Every square of `span` cells a side and, with `mirror`, those of the image's reflection."""
    rows, columns = (length // CELL for length in image.shape)
    cells, contrast = (_color_cells if color else _gradient_cells)(image, rows, columns)
    contrast = _patch_means(contrast, span)
    weights = contrast / (contrast + _HALF_WEIGHT_CONTRAST) + np.float32(1e-3)
    if use_mask and image.mask is not None:
        weights *= _patch_means(pooled(image.mask[..., None].astype(np.float32), rows, columns)[..., 0], span)
    gains = np.ones_like(contrast) if color else 1 / (span * np.sqrt(contrast + _LEAST_CONTRAST))
    places = _places(rows, columns, span)
    yield Patches(_windows(cells, span) * gains.reshape(-1, 1), places, weights.ravel())
    if mirror:
        reflected = _windows(cells[:, ::-1] if color else mirrored(cells), span)
        yield Patches(reflected * gains[:, ::-1].reshape(-1, 1), places, weights[:, ::-1].ravel())


def _gradient_cells(image: Image, rows: int, columns: int) -> tuple[Array, Array]:
    """Square roots of orientation histograms, which become RootSIFT once divided by the patch's contrast."""
    cells = pooled(orientation_maps(image, _DIRECTIONS), rows, columns)
    return np.sqrt(cells), cells @ np.ones(_DIRECTIONS, np.float32)


def _color_cells(image: Image, rows: int, columns: int) -> tuple[Array, Array]:
    """The mean and standard deviation of each opponent colour, or of each band."""
    if image.bands is not None:
        cells = np.dstack([_moments(band[..., None], rows, columns) for band in image.bands])
        return cells, 3 * cells[..., 1::2].mean(axis=2)
    cells = _moments(cv2.transform(image.rgb, _OPPONENTS), rows, columns)
    return cells, cells[..., 3:] @ np.ones(3, np.float32)


def _moments(channels: Array, rows: int, columns: int) -> Array:
    means = pooled(channels, rows, columns)
    spreads = np.sqrt(np.maximum(pooled(channels * channels, rows, columns) - means * means, 0))
    return np.concatenate([means, spreads], axis=2)


def _patch_means(cells: Array, span: int) -> Array:
    rows, columns = cells.shape
    return cv2.blur(cells, (span, span), anchor=(0, 0))[: rows - span + 1, : columns - span + 1]


def _windows(cells: Array, span: int) -> Array:
    channels = cells.shape[2]
    return sliding_window_view(np.ascontiguousarray(cells), (span, span, channels)).reshape(-1, span * span * channels)


@lru_cache(maxsize=256)
def _places(rows: int, columns: int, span: int) -> Array:
    corners = np.indices((rows - span + 1, columns - span + 1)).reshape(2, -1).T
    return ((corners + span / 2) / (rows, columns) - 0.5).astype(np.float32)
