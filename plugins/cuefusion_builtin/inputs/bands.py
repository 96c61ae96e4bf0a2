"""Images whose channels are not colours: how many they have, and what is black and white in each."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from typing import Any

import numpy as np

from cuefusion import Masked
from cuefusion.api import Array, DataError, Image
from cuefusion_builtin.inputs.decoding import (
    check_bands_last,
    measure_each,
    pictures_of,
    raster_if_any_bands,
    read_raster,
    with_mask,
)
from cuefusion_builtin.inputs.ranges import Extent, Ranges, ValueRange, check_one_scale, is_unlike, opaque_level
from cuefusion_builtin.inputs.raster import Raster
from cuefusion_builtin.inputs.recognising import evenly

_IMAGES_SEEN = 15
_FAR_BEYOND = 10


def count_bands(samples: Sequence[Any]) -> int:
    """How many bands most of these images have, or 0 if most are grey or in colour."""
    counts: Counter[int] = Counter()
    for picture in evenly(list(pictures_of(samples).values()), _IMAGES_SEEN):
        with suppress(DataError):
            counts[0 if (raster := raster_if_any_bands(picture)) is None else _bands_in(raster, picture)] += 1
    return max(counts, key=lambda count: (counts[count], count), default=0)


def _bands_in(raster: Raster, picture: Any) -> int:
    if raster.channels == "colors":
        return 0
    if not isinstance(picture, str | PathLike):
        check_bands_last(raster.values)
    if raster.channels == "bands":
        return raster.depth
    # Alpha is opaque in most of the places where it is not clear. Near infrared is not.
    last = raster.values[..., 3]
    return 0 if 2 * np.count_nonzero(last == opaque_level(raster.values)) > np.count_nonzero(last) else 4


def measure_bands(samples: Sequence[Any], count: int) -> tuple[tuple[ValueRange, ...], ValueRange, tuple[float, ...]]:
    """Each band's range over these images, the peaks of the dimmest and brightest image, and each band's least peak."""

    def measure(picture: Any) -> list[Extent]:
        return [Extent.of(band) for band in _planes(picture, count)]

    found = measure_each(pictures_of(samples), measure)
    wholes = {name: _covering(own) for name, own in found.items()}
    check_one_scale(wholes)
    peaks = [each.peak for each in wholes.values() if each.low < each.high] or [1.0]
    bands = list(zip(*found.values(), strict=True))
    ranges = tuple(_range_of(_covering(band)) for band in bands)
    dimmest = tuple(min((each.peak for each in band if each.low < each.high), default=0.0) for band in bands)
    return ranges or ((0.0, 1.0),) * count, (min(peaks), max(peaks)), dimmest


def _covering(extents: Sequence[Extent]) -> Extent:
    lows, highs, usual_lows, usual_highs, whole = zip(*extents, strict=True)
    return Extent(min(lows), max(highs), min(usual_lows), max(usual_highs), all(whole))


def _range_of(band: Extent) -> ValueRange:
    """Its extremes. A hot pixel or a code such as -9999 is brought near, where it stands out but flattens nothing."""
    span = band.usual_high - band.usual_low
    low, high = max(band.low, band.usual_low - span), min(band.high, band.usual_high + span)
    return low, high if high > low else low + max(abs(low), 1)


def read_bands(
    sample: Any, bands: Sequence[ValueRange], ranges: Ranges, peaks: Ranges | None, dimmest: Sequence[float]
) -> Image:
    """Decode one sample, with each band scaled to its range. With `peaks`, one on another scale is refused."""
    if isinstance(sample, Masked):
        return with_mask(read_bands(sample.image, bands, ranges, peaks, dimmest), sample.mask)
    planes = _planes(sample, len(bands))
    if peaks is not None:
        _check_scale(planes, bands, ranges, peaks, dimmest or [0] * len(bands))
    shares = np.empty(planes.shape, np.float32)
    for share, plane, (low, high) in zip(shares, planes, bands, strict=True):
        np.clip((plane - np.float64(low)) / (high - low), 0, 1, out=share)
    return Image.of_bands(shares)


def _check_scale(
    planes: Array, bands: Sequence[ValueRange], ranges: Ranges, peaks: Ranges, dimmest: Sequence[float]
) -> None:
    lows, highs = planes.min(axis=(1, 2)).astype(float), planes.max(axis=(1, 2)).astype(float)
    is_black = (lows == highs).all() and highs.max() <= np.max(bands)
    if not is_black and is_unlike(planes, ranges, peaks):
        raise _unlike("its values", planes, bands)
    # Beside the other bands, one in other units or in the wrong place passes unnoticed.
    for number, (plane, own) in enumerate(zip(planes, bands, strict=True), 1):
        if 2 * np.count_nonzero(plane > np.float64(_FAR_BEYOND * np.abs(own).max())) > plane.size:
            raise _unlike(f"the values of its band {number}", plane, own)
    own_peaks = np.maximum(-lows, highs)
    # A frame that is dark in most bands is merely dark, and a blank band is at home on any scale.
    if 2 * np.count_nonzero(2 * own_peaks >= dimmest) >= len(planes):
        for at in np.flatnonzero((lows < highs) & (_FAR_BEYOND * own_peaks < dimmest))[:1]:
            raise _unlike(f"the values of its band {at + 1}", planes[at], bands[at])


def _unlike(title: str, values: Array, trained: Any) -> DataError:
    return DataError(
        f"{title} run from {values.min():g} to {values.max():g}, and the training images' from "
        f"{np.min(trained):g} to {np.max(trained):g}. Scale it as they were"
    )


def _planes(picture: Any, count: int) -> Array:
    """(bands, height, width), as stored."""
    if (raster := read_raster(picture)).depth != count:
        check_bands_last(raster.values)
        own = "1 band" if raster.depth == 1 else f"{raster.depth} bands"
        raise DataError(f"it has {own}, but most training images had {count}")
    if raster.values.dtype.kind == "f" and not np.isfinite(raster.values).all():
        raise DataError("some of its values are NaN or infinite")
    return np.moveaxis(raster.values, 2, 0)
