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
CELLS = 4
"""Cells along a patch's side."""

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


def dense_patches(image: Image, color: bool, side: int, scales: int, mirror: bool, use_mask: bool) -> Iterator[Patches]:
    """The patches at each scale and, with `mirror`, those of its reflection. The first scale has side^2 pixels."""
    height, width = image.shape
    for scale in range(scales):
        # Colour changes slowly with scale, so it takes whole octaves where gradients take halves.
        cells_per_pixel = side / 2 ** (scale if color else scale / 2) / np.sqrt(height * width) / CELL
        rows, columns = (max(round(length * cells_per_pixel), CELLS) for length in (height, width))
        level = image.resized(rows * CELL, columns * CELL)
        cells, contrast = (_color_cells if color else _gradient_cells)(level, rows, columns)
        contrast = _patch_means(contrast)
        weights = contrast / (contrast + _HALF_WEIGHT_CONTRAST) + np.float32(1e-3)
        if use_mask and level.mask is not None:
            weights *= _patch_means(pooled(level.mask[..., None].astype(np.float32), rows, columns)[..., 0])
        gains = np.ones_like(contrast) if color else 1 / (CELLS * np.sqrt(contrast + _LEAST_CONTRAST))
        yield _patches(cells, gains, weights)
        if mirror:
            yield _patches(cells[:, ::-1] if color else mirrored(cells), gains[:, ::-1], weights[:, ::-1])


def _gradient_cells(image: Image, rows: int, columns: int) -> tuple[Array, Array]:
    """Square roots of orientation histograms, which become RootSIFT once divided by the patch's contrast."""
    cells = pooled(orientation_maps(image, _DIRECTIONS), rows, columns)
    return np.sqrt(cells), cells @ np.ones(_DIRECTIONS, np.float32)


def _color_cells(image: Image, rows: int, columns: int) -> tuple[Array, Array]:
    """The mean and standard deviation of each opponent colour."""
    opponents = cv2.transform(image.rgb, _OPPONENTS)
    means = pooled(opponents, rows, columns)
    spreads = np.sqrt(np.maximum(pooled(opponents * opponents, rows, columns) - means * means, 0))
    return np.concatenate([means, spreads], axis=2), spreads @ np.ones(3, np.float32)


def _patch_means(cells: Array) -> Array:
    return cv2.blur(cells, (CELLS, CELLS), anchor=(0, 0))[: 1 - CELLS, : 1 - CELLS]


def _patches(cells: Array, gains: Array, weights: Array) -> Patches:
    windows = sliding_window_view(np.ascontiguousarray(cells), (CELLS, CELLS, cells.shape[2]))
    return Patches(windows.reshape(gains.size, -1) * gains.reshape(-1, 1), _places(*cells.shape[:2]), weights.ravel())


@lru_cache(maxsize=256)
def _places(rows: int, columns: int) -> Array:
    corners = np.indices((rows - CELLS + 1, columns - CELLS + 1)).reshape(2, -1).T
    return ((corners + CELLS / 2) / (rows, columns) - 0.5).astype(np.float32)
