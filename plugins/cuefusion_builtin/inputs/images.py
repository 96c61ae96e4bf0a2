"""Images, in files or in memory."""

from itertools import compress
from os import PathLike
from typing import Any, Self

import attrs
import numpy as np

from cuefusion.api import Cue, DataError, Image, InputKind, Source, View, learned
from cuefusion_builtin.inputs.bands import count_bands, measure_bands, read_bands
from cuefusion_builtin.inputs.cells import Claim
from cuefusion_builtin.inputs.decoding import measure_extents, read_image
from cuefusion_builtin.inputs.forms import (
    all_grey,
    all_in_color,
    check_color,
    check_masks,
    check_no_bands,
    check_not_brighter,
    check_not_dimmer,
    had_masks,
    peak_levels,
)
from cuefusion_builtin.inputs.ranges import FAMILIES, ValueRange, settled_ranges
from cuefusion_builtin.inputs.recognising import are_pictures, claim_on_files, spread_over

_DECODED = ".jpg .jpeg .jpe .jfif .png .apng .tif .tiff .bmp .dib .webp .gif .pgm .ppm .pbm .pnm .pam .pfm .avif .jp2"
# These are listed as samples too, so that each is reported as unreadable and no class shrinks unnoticed.
_NOT_DECODED = ".heic .heif .jxl .psd .svg .eps .ico .tga .pcx .exr .dcm .raw .dng .cr2 .cr3 .nef .arw .orf .raf .rw2"


@attrs.frozen
class Images(InputKind):
    """Image files, PIL images and arrays of pixels, each of which may be `Masked`. Cues get an `Image`."""

    ranges_: dict[str, ValueRange] = learned()
    """Black and white in images of more than 8 bits, for each family of types that the training images had."""
    peaks_: dict[str, ValueRange] | None = learned()
    """For the same families, the peaks of the dimmest and the brightest image. None if new images are not checked."""
    masked_: bool | None = learned()
    """Whether the training images had masks. None if they were mixed, or if no cue uses masks."""
    in_color_: bool | None = learned()
    """Whether every training image was in colour, and a cue uses it."""
    grey_: bool | None = learned()
    """Whether the training images were grey."""
    levels_: tuple[int, int] | None = learned()
    """The least and the greatest peak once decoded, from 0 to 255. None if new images are not checked."""
    bands_: tuple[ValueRange, ...] | None = learned()
    """Black and white in each band. None for grey and colour images."""
    dimmest_: tuple[float, ...] | None = learned()
    """The least peak that each band had, where it was not blank."""
    format_1_: bool | None = learned()
    """Whether it was saved in format 1, whose models read only first pages and knew no bands."""

    holds, noun, default_branches = "image", "images", "cuefusion:images"
    self_contained = True
    suffixes = tuple(f"{_DECODED} {_NOT_DECODED}".split())

    def recognises(self, view: View) -> float:
        if (samples := spread_over(view)) and isinstance(samples[0], str | PathLike):
            # Files are decoded by their content, so any that no other kind claims is worth a try.
            claim = claim_on_files(samples, self.suffixes)
        else:
            claim = bool(samples) and are_pictures(samples, view.value_range is not None)
        stated = isinstance(view.first, str | np.ndarray) and any(cue.takes == self.holds for cue in view.cues)
        return min(claim, Claim.PLAIN) or Claim.FILES * (stated and getattr(view.first, "ndim", 2) > 1)

    def fit(self, view: View) -> Self:
        """This may read every image."""
        source = self.read(view)
        known = [sample if present else None for sample, present in zip(source.data, source.present, strict=True)]
        samples = [sample for sample in known if sample is not None]
        masked = had_masks(samples) if any(getattr(cue, "use_mask", True) for cue in view.cues) else None
        as_given = isinstance(view.first, np.ndarray) and {cue.takes for cue in view.cues} == {"any"}
        if not as_given and (count := count_bands(samples)):
            return attrs.evolve(self._with_bands(known, count, view), masked_=masked)
        extents = measure_extents(known)
        peaks = {name: [each.peak for each in own.values() if each.low < each.high] for name, own in extents.items()}
        ranges = settled_ranges(extents) if view.value_range is None else self._with_range(view.value_range).ranges_
        kind = attrs.evolve(
            self, ranges_=ranges, peaks_={name: (min(own), max(own)) for name, own in peaks.items() if own}
        )
        uses_color = any(getattr(cue, "use_color", False) for cue in view.cues)
        in_color = uses_color and all_in_color(samples, ranges)
        grey = not in_color and all_grey(samples, ranges)
        return attrs.evolve(kind, masked_=masked, in_color_=in_color, grey_=grey, levels_=peak_levels(samples, ranges))

    def for_one_class(self) -> Self:
        """A grey, bright or dark image may be the very anomaly."""
        return attrs.evolve(self, in_color_=None, levels_=None, peaks_=None if self.bands_ else self.peaks_)

    def split(self, cue: Cue) -> dict[str, Cue]:
        """A cue that knows only grey and colour is given the bands in turn."""
        if not self.bands_:
            return {}
        from cuefusion_builtin.cues.bands import for_each_band

        return for_each_band(cue, len(self.bands_))

    def read(self, view: View) -> Source:
        shape = () if self.columns_ and hasattr(view.values, "columns") else getattr(view.values, "shape", ())
        if len(shape) == 2 or shape[2:] in ([(len(self.bands_),)] if self.bands_ else [(1,), (3,), (4,)]):
            raise DataError(
                f"{view.title} should hold images, but has the shape of one, {shape}. Put a single image in a list."
            )
        source = super().read(view)
        kind = self if view.value_range is None else self._with_range(view.value_range)
        check_masks(source, self.masked_, view.title)
        if kind.levels_ is not None:
            check_not_dimmer(list(compress(source.data, source.present)), kind.ranges_, kind.levels_[0], view.title)
        return attrs.evolve(source, kind=kind)

    def decode(self, sample: Any, max_side: int | None) -> Image:
        if self.bands_:
            return read_bands(sample, self.bands_, self.ranges_, self.peaks_, self.dimmest_ or ())
        image = read_image(sample, max_side, self.ranges_, self.peaks_, bool(self.format_1_))
        if self.grey_ and image.pixels.ndim == 3:
            check_no_bands(sample)
        if self.in_color_:
            check_color(image.rgb8)
        if self.levels_ is not None and self.levels_[1] < 255:
            check_not_brighter(image.rgb8, self.levels_[1])
        return image

    def _with_bands(self, samples: list[Any], count: int, view: View) -> Self:
        if view.value_range is not None:
            return attrs.evolve(self, bands_=((0, 1),) * count)._with_range(view.value_range)
        bands, peaks, dimmest = measure_bands(samples, count)
        ranges = dict.fromkeys(FAMILIES, (0.0, peaks[1]))
        return attrs.evolve(self, bands_=bands, dimmest_=dimmest, ranges_=ranges, peaks_=dict.fromkeys(FAMILIES, peaks))

    def _with_range(self, value_range: ValueRange) -> Self:
        if self.bands_ and len(set(self.bands_)) > 1:
            raise DataError("The model has a range for each band, so no one value range can be stated for them all.")
        ranges = dict.fromkeys(FAMILIES, (float(value_range[0]), float(value_range[1])))
        # No stated range rescales 8-bit images, so only their own can vouch for them.
        levels = None if tuple(value_range) == (0, 255) else self.levels_
        bands = self.bands_ and (ranges["float"],) * len(self.bands_)
        return attrs.evolve(self, ranges_=ranges, peaks_=None, levels_=levels, bands_=bands)
