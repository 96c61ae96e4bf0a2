"""Which values are black and white in images of more than 8 bits, whose type alone does not say."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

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
_HOW_TO_STATE = "say what black and white are, with value_range= on Views or with --value-range"
_FLATTENING = 10


class Extent(NamedTuple):
    """An image's extremes, and the same without a single value that lies far from all its others."""

    low: float
    high: float
    usual_low: float
    usual_high: float
    whole: bool

    @classmethod
    def of(cls, values: Array) -> "Extent":
        low, high = float(values.min()), float(values.max())
        some = values[:: len(values) // 128 + 1, :: values.shape[1] // 128 + 1]
        inner = some[(some > low) & (some < high)]
        least, most = (float(inner.min()), float(inner.max())) if inner.size else (low, high)
        gap = _FLATTENING * (most - least) or np.inf
        usual = least if low < 0 and least - low > gap else low, most if high - most > gap else high
        return cls(low, high, *usual, whole=bool((some == some.round()).all()) if family(values) == "float" else True)

    @property
    def peak(self) -> float:
        return max(-self.low, self.high)


def family(values: Array) -> str:
    return "float" if values.dtype.kind == "f" else "integer"


def settled_ranges(extents: Mapping[str, Mapping[str, Extent]]) -> dict[str, ValueRange]:
    """One range for all the training images of each family of types."""
    ranges = {name: _range_covering(own) for name, own in extents.items()}
    # Floats on a scale of whole numbers mean the same when they are stored as such.
    return {"integer": ranges["float"]} | ranges if ranges.get("float", (0, 1))[1] >= _FLATTENING else ranges


def _range_covering(extents: Mapping[str, Extent]) -> ValueRange:
    """The usual range, such as 0 to 1 or 0 to 4095, that these values fill a fair part of; failing that, their own."""
    lows, highs, usual_lows, usual_highs, _ = zip(*extents.values(), strict=True)
    low, high, least, most = min(lows), max(highs), min(usual_lows), max(usual_highs)
    if high - low > _FLATTENING * (most - least):
        code = low if least - low > high - most else high
        names = listing(name for name, extent in extents.items() if code in extent[:2])
        raise DataError(
            f"The images' values run from {least:g} to {most:g}, and would be flattened by pixels of {code:g} in "
            f"{names}. Replace these, or {_HOW_TO_STATE}."
        )
    check_one_scale(extents)
    if low < -_OVERSHOOT * high:
        return low, max(high, 0.0)
    usual = (white for white in _WHITES if white / 8 <= high <= white * (1 + _OVERSHOOT))
    return 0.0, float(next(usual, high or 1))


def check_one_scale(extents: Mapping[str, Extent]) -> None:
    """Refuse images so far apart that a range which covered the brighter ones would flatten the rest."""
    # A blank frame is at home on any scale.
    peaks = sorted((each.peak, name) for name, each in extents.items() if each.low < each.high)

    def named(some: list[tuple[float, str]]) -> str:
        return listing(f"{name} ({extents[name].low:g} to {extents[name].high:g})" for _, name in some)

    for rest in range(1, len(peaks)):
        below, above = peaks[rest - 1][0], peaks[rest][0]
        # Dark and bright classes can be far apart, so the more images lie beyond a gap, the wider it must be.
        if rest >= max(3, len(peaks) // 2) and below * (_FLATTENING if rest >= 0.75 * len(peaks) else 100) < above:
            raise DataError(
                f"The values of {rest} images stay within {below:g}, and would be flattened by those of "
                f"{named(peaks[rest:])}. Rescale these, or {_HOW_TO_STATE}."
            )
        in_shares = below <= 1 + _OVERSHOOT and above > _FLATTENING and not extents[peaks[rest - 1][1]].whole
        if in_shares or (below <= 255 and above > max(100 * below, 1023)):
            raise DataError(
                f"The values of {len(peaks) - rest} images reach {above:g} or more, so these seem to be on another "
                f"scale: {named(peaks[:rest])}. Rescale them, or {_HOW_TO_STATE}."
            )


def _range_of(values: Array, ranges: Ranges) -> ValueRange:
    by_type = 65535 if values.dtype.kind == "u" and values.itemsize == 2 else 1 if values.dtype.kind == "f" else 255
    return ranges.get(family(values), (0, by_type))


def _out_of_range(values: Array, low: float, high: float) -> DataError:
    return DataError(
        f"its values run from {values.min():g} to {values.max():g}, but black and white are {low:g} and {high:g}. "
        f"Rescale it, or {_HOW_TO_STATE}"
    )


def check_like_training(values: Array, ranges: Ranges, peaks: Ranges) -> None:
    if is_unlike(without_alpha(values), ranges, peaks):
        raise _out_of_range(values, *_range_of(values, ranges))


def is_unlike(values: Array, ranges: Ranges, peaks: Ranges) -> bool:
    """Whether an image is on another scale than the training images, whose least and greatest peak are in `peaks`."""
    low, high = _range_of(values, ranges)
    white, least, most = max(-low, high), float(values.min()), float(values.max())
    dimmest, brightest = peaks.get(family(values), (white / 4, white))
    smaller_white = max((each for each in (1 / 255, *_WHITES) if each <= white / 4), default=white / 255)
    too_dim = least < most and max(-least, most) <= min(smaller_white * (1 + _OVERSHOOT), dimmest / 3)
    # Thin strokes on black are too few for `scaled` to notice, but more than stray pixels.
    limit = 4 * max(white, brightest)
    return too_dim or (most > limit and int(np.count_nonzero(values > limit)) > max(values.size / 100, 3))


def scaled(values: Array, ranges: Ranges, white: int | None) -> Array:
    """Values as float32 from 0 to 1, or as uint8 where that loses nothing. `white` is what their file stated."""
    low, high = (0, white) if white else _range_of(values, ranges)
    shares = ((values - np.float32(low)) / np.float32(high - low)).astype(np.float32, copy=False)
    if not 0 <= shares.min() <= shares.max() <= 1:
        if not np.isfinite(shares).all():
            raise DataError("some of its values are NaN or infinite")
        colors = without_alpha(shares)
        if np.count_nonzero((colors < -0.25) | (colors > 1.25)) > colors.size / 10:
            raise _out_of_range(values, low, high)
        np.clip(shares, 0, 1, out=shares)
    # An 8-bit picture then has the very same features, whatever type it was converted to.
    row_then_all = (some * 255 for some in (shares[len(shares) // 2], shares))
    is_8_bits = all(abs(levels - np.rint(levels)).max() < 1e-3 for levels in row_then_all)
    return np.rint(shares * 255).astype(np.uint8) if is_8_bits else shares


def without_alpha(values: Array) -> Array:
    return values[..., :-1] if has_alpha(values) else values


def has_alpha(values: Array) -> bool:
    return values.ndim == 3 and values.shape[2] in (2, 4)


def opaque_level(values: Array) -> float:
    """What alpha would be where these values are opaque: the first usual white that they do not pass."""
    whites = _WHITES if values.dtype != np.uint8 else (255,)
    top = values.max() / (1 + _OVERSHOOT)
    return next((white for white in whites if top <= white), np.inf)


def over_white(pixels: Array) -> Array:
    """What a viewer shows of scaled pixels. The colour stored under a transparent one is often arbitrary."""
    white = 255 if pixels.dtype == np.uint8 else 1
    colors = np.ascontiguousarray(without_alpha(pixels))
    if (alpha := pixels[..., -1]).min() == white:
        return colors
    opacity = np.multiply(alpha, 1 / white, dtype=np.float32)
    return cv2.blendLinear(colors, np.full_like(colors, white), opacity, 1 - opacity)
