"""Gaussian derivatives of a padded image, treated as one long run of numbers.

A step of 1 is a step to the right and a step of `pitch` is a step down. Long runs vectorise far better than short
rows, which makes this twice as quick as separate library calls. What they give for the padding is simply dropped.
"""

from typing import Any

import cv2
import numpy as np

from cuefusion.api import Array, compiled

FILTERS = ("dx", "dy", "magnitude", "laplacian")

_TAPS_AT_ONCE = 4
_EDGES_AT_ONCE = 15
_RUN = 2048  # Pixels that go through the steps together, while they are in the nearest cache.


def padded(grey: Array, largest_scale: float) -> tuple[Array, int]:
    """The image with mirrored borders wide enough for the filters, and their width."""
    border = _TAPS_AT_ONCE * int(np.ceil(largest_scale)) + 1
    return cv2.copyMakeBorder(grey, border, border, border, border, cv2.BORDER_REFLECT_101), border


@compiled
def responses(image: Array, border: int, filters: Array, scales: Array) -> Array:
    """(axes, height, width), with the filters varying fastest."""
    height, pitch = len(image) - 2 * border, image.shape[1]
    maps = np.empty((len(scales) * len(filters), height * pitch), np.float32)
    for number, scale in enumerate(scales):
        smooth = _smoothed(image, border, scale)
        for offset, kind in enumerate(filters):
            _differentiate(smooth, pitch, kind, scale, maps[number * len(filters) + offset])
    return maps.reshape(len(maps), height, pitch)[:, :, border : pitch - border]


@compiled
def joint_cells(image: Array, border: int, filters: Array, scales: Array, edges: Array) -> Array:
    """Each pixel's cell in the joint histogram, row after row."""
    height, pitch = len(image) - 2 * border, image.shape[1]
    cells, response = np.zeros(height * pitch, np.uint32), np.empty(_RUN, np.float32)
    for number, scale in enumerate(scales):
        smooth = _smoothed(image, border, scale)
        for offset, kind in enumerate(filters):
            for start in range(0, len(cells), _RUN):
                some = cells[start : start + _RUN]
                _differentiate(smooth[start:], pitch, kind, scale, response[: len(some)])
                _append_bins(some, response, edges[number * len(filters) + offset])
    width = pitch - 2 * border
    kept = np.empty(height * width, np.uint32)
    for y in range(height):
        source, target = cells[y * pitch + border :], kept[y * width :]
        for x in range(width):
            target[x] = source[x]
    return kept


@compiled
def _smoothed(image: Array, border: int, scale: float) -> Array:
    """The image's own rows and one more on each side, under a Gaussian that is cut off at four times its width."""
    taps = np.zeros(_TAPS_AT_ONCE * int(np.ceil(scale)) + 1, np.float32)
    total = 0.0
    for k in range(min(int(4 * scale + 0.5) + 1, len(taps))):
        taps[k] = np.exp(-0.5 * (k / scale) ** 2)
        total += 2 * taps[k] if k else taps[k]
    for k in range(len(taps)):
        taps[k] /= total
    pitch, flat = image.shape[1], image.reshape(-1)
    smooth = np.empty((len(image) - 2 * border + 2) * pitch, np.float32)
    rows_at_once = max(_RUN // pitch, 1)
    columns = np.zeros(rows_at_once * pitch + 2 * border, np.float32)
    for start in range(0, len(smooth), rows_at_once * pitch):
        out = smooth[start : start + rows_at_once * pitch]
        _convolve(flat, (border - 1) * pitch + start, pitch, taps, columns[border : border + len(out)])
        _convolve(columns, np.int64(border), np.int64(1), taps, out)
    return smooth


@compiled
def _convolve(values: Array, start: Any, step: Any, taps: Array, out: Array) -> None:
    """`out[i]` is the symmetric filter `taps` centred on `values[start + i]`."""
    for first in range(1, len(taps), _TAPS_AT_ONCE):
        centre = taps[0] if first == 1 else np.float32(0)
        a, b, c, d = taps[first], taps[first + 1], taps[first + 2], taps[first + 3]
        here, reach = values[start:], first * step
        before, after = values[start - reach - 3 * step :], values[start + reach :]
        one, two, three = np.uint64(step), np.uint64(2 * step), np.uint64(3 * step)
        for i in range(np.uint64(len(out))):
            near = a * (before[i + three] + after[i]) + b * (before[i + two] + after[i + one])
            far = c * (before[i + one] + after[i + two]) + d * (before[i] + after[i + three])
            out[i] = near + far + (centre * here[i] if first == 1 else out[i])


@compiled
def _differentiate(smooth: Array, pitch: int, kind: Any, scale: float, out: Array) -> None:
    """Central differences, normalised by the scale."""
    left, here, right, below = smooth[pitch - 1 :], smooth[pitch:], smooth[pitch + 1 :], smooth[2 * pitch :]
    half, square = np.float32(scale / 2), np.float32(scale * scale)
    for i in range(len(out)):
        dx, dy = half * (right[i] - left[i]), half * (below[i] - smooth[i])
        if kind == 0:
            out[i] = dx
        elif kind == 1:
            out[i] = dy
        elif kind == 2:
            out[i] = np.sqrt(dx * dx + dy * dy)
        else:
            out[i] = square * (left[i] + right[i] + smooth[i] + below[i] - np.float32(4) * here[i])


@compiled
def _append_bins(cells: Array, response: Array, edges: Array) -> None:
    """Counting the edges below a value vectorises, where a search would not."""
    some = np.empty(_EDGES_AT_ONCE, np.float32)
    for first in range(0, len(edges), _EDGES_AT_ONCE):
        for k in range(_EDGES_AT_ONCE):
            some[k] = edges[first + k] if first + k < len(edges) else np.inf
        shift = np.uint32(1 if first else len(edges) + 1)
        for pixel in range(len(cells)):
            number, value = cells[pixel] * shift, response[pixel]
            for k in range(_EDGES_AT_ONCE):
                number += np.uint32(value > some[k])
            cells[pixel] = number
