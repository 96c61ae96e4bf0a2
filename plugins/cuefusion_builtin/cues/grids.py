"""Averages maps of an image over a grid of cells."""

from functools import lru_cache

import numpy as np

from cuefusion.api import Array, Image

WORKING_SIDE = 256
"""The cues that work at a fixed size all start from this one, so that a large photograph is shrunk only once."""


def pooled(maps: Array, rows: int, columns: int) -> Array:
    """The (rows, columns, channels) means of (height, width, channels) maps. Neighbouring cells overlap by half."""
    height, width, channels = maps.shape
    bands = _tents(rows, height) @ maps.reshape(height, width * channels)
    return _tents(columns, width) @ bands.reshape(rows, width, channels)


@lru_cache(maxsize=256)
def _tents(cells: int, pixels: int) -> Array:
    """Each cell's weights along one axis. They fall to zero at the next cell's centre, so a shift changes little."""
    spacing = pixels / cells
    offsets = np.arange(pixels) + 0.5 - spacing * (np.arange(cells)[:, None] + 0.5)
    weights = np.maximum(1 - np.abs(offsets) / max(spacing, 1), 0)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def masked(maps: Array, image: Image) -> Array:
    """(height, width, channels) maps of `image`, with zeros outside its mask if it has one."""
    return maps if image.mask is None else maps * image.mask[..., None]


def shares(amounts: Array) -> Array:
    """Non-negative amounts as a vector that sums to 1, or to 0 if there is nothing."""
    return amounts.ravel() / (amounts.sum() + np.float32(1e-6))
