"""Which values are black and white in images of more than 8 bits, whose type alone does not say."""

from collections.abc import Mapping
from typing import TypeAlias

import cv2
import numpy as np

from cuefusion.api import Array, DataError, listing

ValueRange: TypeAlias = tuple[float, float]
Ranges: TypeAlias = Mapping[str, ValueRange]
"""A range for each of the `FAMILIES` that has been settled."""

FAMILIES = ("integer", "float")

_WHITES = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
# Filtering and resampling overshoot a range by about this share of it.
_OVERSHOOT = 0.02


def family(values: Array) -> str:
    return "float" if values.dtype.kind == "f" else "integer"


def range_covering(extremes: Mapping[str, ValueRange]) -> ValueRange:
    """The usual range, such as 0 to 1 or 0 to 4095, that these values fill a fair part of; failing that, their own."""
    _check_one_scale(extremes)
    lows, highs = zip(*extremes.values(), strict=True)
    low, high = min(lows), max(highs)
    if low < -_OVERSHOOT * high:
        return low, max(high, 0.0)
    usual = (white for white in _WHITES if white / 8 <= high <= white * (1 + _OVERSHOOT))
    return 0.0, float(next(usual, high or 1))


def _check_one_scale(extremes: Mapping[str, ValueRange]) -> None:
    """Refuse a few images so far beyond the others that a range which covered them would flatten the rest."""
    reach = sorted((max(-low, high), name) for name, (low, high) in extremes.items())
    for rest in range(max(3, len(reach) // 2), len(reach)):
        # Dark and bright classes can be far apart, so the more images lie beyond a gap, the wider it must be.
        gap = 10 if rest >= 0.75 * len(reach) else 100
        if 0 < gap * reach[rest - 1][0] < reach[rest][0]:
            beyond = listing("{} ({:g} to {:g})".format(name, *extremes[name]) for _, name in reach[rest:])
            raise DataError(
                f"The values of {rest} images stay within {reach[rest - 1][0]:g}, and would be flattened by those of "
                f"{beyond}. Rescale these, or say what black and white are, with value_range= on Views or with "
                "--value-range."
            )


def scaled(values: Array, ranges: Ranges, white: int | None) -> Array:
    """Values as float32 from 0 to 1, or as uint8 where that loses nothing. `white` is what their file stated."""
    by_type = 65535 if values.dtype.kind == "u" and values.itemsize == 2 else 1 if values.dtype.kind == "f" else 255
    low, high = (0, white) if white else ranges.get(family(values), (0, by_type))
    shares = ((values - np.float32(low)) / np.float32(high - low)).astype(np.float32, copy=False)
    if not np.isfinite(shares).all():
        raise DataError("some of its values are NaN or infinite")
    colors = without_alpha(shares)
    if np.count_nonzero((colors < -0.25) | (colors > 1.25)) > colors.size / 10:
        raise DataError(
            f"its values run from {values.min():g} to {values.max():g}, but black and white are {low:g} and {high:g}. "
            "Say what they should be, with value_range= on Views or with --value-range"
        )
    np.clip(shares, 0, 1, out=shares)
    # An 8-bit picture then has the very same features, whatever type it was converted to.
    levels = np.rint(shares * 255)
    return levels.astype(np.uint8) if abs(shares * 255 - levels).max() < 1e-3 else shares


def without_alpha(values: Array) -> Array:
    return values[..., :-1] if has_alpha(values) else values


def has_alpha(values: Array) -> bool:
    return values.ndim == 3 and values.shape[2] in (2, 4)


def over_white(pixels: Array) -> Array:
    """What a viewer shows of scaled pixels. The colour stored under a transparent one is often arbitrary."""
    white = 255 if pixels.dtype == np.uint8 else 1
    colors = np.ascontiguousarray(without_alpha(pixels))
    if (alpha := pixels[..., -1]).min() == white:
        return colors
    opacity = np.multiply(alpha, 1 / white, dtype=np.float32)
    return cv2.blendLinear(colors, np.full_like(colors, white), opacity, 1 - opacity)
