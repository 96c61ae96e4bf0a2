"""Images, in files or in memory."""

from os import PathLike
from typing import Any, Self

import attrs

from cuefusion import Masked
from cuefusion.api import DataError, Image, InputKind, Source, View, learned
from cuefusion_builtin.inputs.decoding import read_image, settle_ranges
from cuefusion_builtin.inputs.ranges import FAMILIES, ValueRange

_DECODED = ".jpg .jpeg .jpe .jfif .png .apng .tif .tiff .bmp .dib .webp .gif .pgm .ppm .pbm .pnm .pam .pfm .avif .jp2"
# These are listed as samples too, so that each is reported as unreadable and no class shrinks unnoticed.
_NOT_DECODED = ".heic .heif .jxl .psd .svg .eps .ico .tga .pcx .exr .dcm .raw .dng .cr2 .cr3 .nef .arw .orf .raf .rw2"


@attrs.frozen
class Images(InputKind):
    """Image files, PIL images and arrays of pixels, each of which may be `Masked`. Cues get an `Image`."""

    ranges_: dict[str, ValueRange] = learned()
    """Black and white in images of more than 8 bits, for each family of types that the training images had."""

    holds, noun, default_branches = "image", "images", "cuefusion:images"
    self_contained = True
    suffixes = tuple(f"{_DECODED} {_NOT_DECODED}".split())

    def recognises(self, view: View) -> float:
        first = view.first
        if isinstance(first, str | PathLike):
            # Files are decoded by their content, so any path that no other kind claims is worth a try.
            return super().recognises(view) or 0.1
        return isinstance(first, Masked) or hasattr(first, "getbands") or getattr(first, "ndim", 0) > 1

    def fit(self, view: View) -> Self:
        """This may read every image."""
        if view.value_range is not None:
            return self._with_range(view.value_range)
        source = self.read(view)
        known = [sample if present else None for sample, present in zip(source.data, source.present, strict=True)]
        return attrs.evolve(self, ranges_=settle_ranges(known))

    def read(self, view: View) -> Source:
        shape = () if self.columns_ and hasattr(view.values, "columns") else getattr(view.values, "shape", ())
        if len(shape) == 2 or shape[2:] in ((1,), (3,), (4,)):
            raise DataError(
                f"{view.title} should hold images, but has the shape of one, {shape}. Put a single image in a list."
            )
        source = super().read(view)
        return source if view.value_range is None else attrs.evolve(source, kind=self._with_range(view.value_range))

    def decode(self, sample: Any, max_side: int | None) -> Image:
        return read_image(sample, max_side, self.ranges_)

    def _with_range(self, value_range: ValueRange) -> Self:
        return attrs.evolve(self, ranges_=dict.fromkeys(FAMILIES, (float(value_range[0]), float(value_range[1]))))
