"""Maps of the pixels' own values."""

import attrs
import cv2
import numpy as np

from cuefusion.api import Array, Cue, Image

_OPPONENTS = np.array([[1, -1, 0], [0.5, 0.5, -1]], dtype=np.float32).T


@attrs.frozen
class GreyMap(Cue):
    """The square root of each pixel's grey level, which keeps detail in shadows.

    Parameters
    ----------
    contrast : bool
        Add a channel for how far each pixel is from its neighbours. That is alike for a dark object on a bright
        ground and for the reverse.

    Examples
    --------
    >>> GreyMap(contrast=False).extract(Image(np.full((1, 2), 0.25, dtype=np.float32))).tolist()
    [[[0.5], [0.5]]]
    """

    contrast: bool = attrs.field(default=True, validator=attrs.validators.instance_of(bool))

    gives, use_mask = "map", False

    def extract(self, sample: Image) -> Array:
        level = np.sqrt(np.maximum(sample.grey, 0))
        if not self.contrast:
            return level[..., None]
        return cv2.merge([level, np.sqrt(np.abs(level - cv2.GaussianBlur(level, (0, 0), 1.5)))])


@attrs.frozen
class ColorMap(Cue):
    """Each pixel's opponent colours, R - G and (R + G) / 2 - B, over its brightness. Grey gives zeros."""

    gives, use_mask, use_color = "map", False, True

    def extract(self, sample: Image) -> Array:
        # The constant keeps the noise in dark pixels from passing for colour.
        return sample.rgb @ _OPPONENTS / (np.abs(sample.grey[..., None]) + np.float32(0.1))
