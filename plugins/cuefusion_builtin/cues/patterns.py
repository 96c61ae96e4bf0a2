"""Local binary patterns at several scales."""

from functools import cache

import attrs
import cv2
import numpy as np

from cuefusion.api import Array, Cue, Image, compiled
from cuefusion_builtin.cues.grids import WORKING_SIDE
from cuefusion_builtin.cues.histograms import histogram
from cuefusion_builtin.validators import one_of, optional, whole

# Keeps rounding noise from making patterns in a flat region.
_NOISE = 1e-5


@attrs.frozen
class LocalBinaryPatterns(Cue):
    """Histograms of micro-texture (Ojala, Pietikainen and Maenpaa 2002), in the ternary form of Tan and Triggs 2010.

    Each pixel has two 8-bit patterns: which neighbours are brighter than it by more than `threshold`, and which are
    darker. A pattern whose set bits form one arc has a bin of its own, and all the others share one.

    Parameters
    ----------
    scales : int
        Levels of a Gaussian pyramid, each half the size of the one before.
    threshold : float
        As a share of the range from black to white. With 0, the first pattern is the plain binary one.
    invariance : {"none", "mirror", "rotation"}
        Which patterns share a bin. Under "rotation" only an arc's length is left, and the two patterns are counted
        jointly.
    use_mask : bool
        Count only the pixels inside the image's mask, where it has one.
    max_side : int, optional
        Shrink larger images to this many pixels a side first.
    """

    scales: int = attrs.field(default=3, validator=whole(1, 8))
    threshold: float = attrs.field(default=0.02, validator=[attrs.validators.ge(0), attrs.validators.lt(1)])
    invariance: str = attrs.field(default="none", validator=one_of("none", "mirror", "rotation"))
    use_mask: bool = attrs.field(default=True, validator=attrs.validators.instance_of(bool))
    max_side: int | None = attrs.field(default=WORKING_SIDE, validator=optional(whole(1)))

    gives = "histogram"

    def extract(self, sample: Image) -> Array:
        bin_of = _bins(self.invariance)
        count = int(bin_of.max()) + 1
        histograms = []
        for scale in range(self.scales):
            brighter, darker = (cv2.LUT(codes, bin_of).astype(np.uint32) for codes in self._codes(sample, scale))
            mask = sample.mask[:: 2**scale, :: 2**scale] if self.use_mask and sample.mask is not None else None
            if self.invariance == "rotation":
                histograms.append(histogram(brighter * count + darker, mask, count * count))
            else:
                histograms += [histogram(brighter, mask, count), histogram(darker, mask, count)]
        return np.concatenate(histograms) / len(histograms)

    def _codes(self, image: Image, scale: int) -> Array:
        def derive() -> Array:
            padded = cv2.copyMakeBorder(_halved(image, scale), 1, 1, 1, 1, cv2.BORDER_REFLECT_101)
            return _ternary_codes(padded, np.float32(self.threshold + _NOISE))

        return image.shared(("ternary codes", scale, self.threshold), derive)


def _halved(image: Image, times: int) -> Array:
    return image.shared(("halved", times), lambda: cv2.pyrDown(_halved(image, times - 1))) if times else image.grey


@cache
def _bins(invariance: str) -> Array:
    """The bin of each of the 256 patterns."""
    places = np.arange(8)
    bits = np.arange(256)[:, None] >> places & 1
    names = bits.sum(axis=1) if invariance == "rotation" else bits @ 2**places
    if invariance == "mirror":
        names = np.minimum(names, bits[:, (4 - places) % 8] @ 2**places)
    one_arc = (bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2
    return np.unique(np.where(one_arc, names, 256), return_inverse=True)[1].astype(np.uint8)


# Clockwise from the right, within the 3 x 3 block.
_ROWS, _COLUMNS = (1, 2, 2, 2, 1, 0, 0, 0), (2, 2, 1, 0, 0, 0, 1, 2)


@compiled
def _ternary_codes(padded: Array, threshold: np.float32) -> Array:
    height, width = padded.shape[0] - 2, padded.shape[1] - 2
    codes = np.zeros((2, height, width), np.uint8)
    for y in range(height):
        centres, brighter, darker = padded[y + 1, 1:], codes[0, y], codes[1, y]
        for place in range(8):
            neighbours, bit = padded[y + _ROWS[place], _COLUMNS[place] :], np.uint8(1 << place)
            for x in range(width):
                difference = neighbours[x] - centres[x]
                brighter[x] |= bit * np.uint8(difference > threshold)
                darker[x] |= bit * np.uint8(difference < -threshold)
    return codes
