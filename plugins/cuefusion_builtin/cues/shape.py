"""The shape of an image's mask, or of whatever stands out from its border."""

import attrs
import cv2
import numpy as np

from cuefusion.api import Array, Cue, Image
from cuefusion_builtin.cues.grids import WORKING_SIDE
from cuefusion_builtin.cues.hog import PyramidHOG

_SEGMENTED_SIDE = 128
_FRAME_SIDE = 64
_FRAME_IN_DEVIATIONS = 5
_COLOR_NOISE = 0.02
_SURELY_FOREGROUND = 10


@attrs.frozen
class MaskShape(Cue):
    """The outline of an object, whatever its position, height and width.

    The silhouette is the image's mask. Without one, it is the pixels whose Mahalanobis distance from the border's
    colour passes Otsu's threshold, which suits an object on a plain background. It is centred and stretched to equal
    second moments, and described by a pyramid of histograms of its edge directions.

    Parameters
    ----------
    mirror : bool
        Give a shape and its left-right reflection the same features.
    use_mask : bool
        If false, the silhouette is estimated even where the image has a mask.
    """

    mirror: bool = attrs.field(default=True, validator=attrs.validators.instance_of(bool))
    use_mask: bool = attrs.field(default=True, validator=attrs.validators.instance_of(bool))

    gives = "histogram"
    max_side = WORKING_SIDE
    bands_at_once = None

    def extract(self, sample: Image) -> Array:
        framed = _framed(silhouette(sample, self.use_mask).grey)
        return PyramidHOG(side=_FRAME_SIDE, mirror=self.mirror).extract(Image(framed))


def silhouette(image: Image, use_mask: bool) -> Image:
    """The object in white on black: the mask if there is one to use, and otherwise an estimate."""
    if use_mask and image.mask is not None:
        return Image(image.mask.astype(np.float32))
    return image.shared("silhouette", lambda: Image(_unlike_border(image.within(_SEGMENTED_SIDE).rgb)))


def _unlike_border(rgb: Array) -> Array:
    border = np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]])
    whitening = np.linalg.inv(np.linalg.cholesky(np.cov(border.T) + np.eye(3) * _COLOR_NOISE**2))
    offsets = cv2.transform(rgb, np.column_stack([whitening, -whitening @ np.median(border, axis=0)]))
    distances = np.minimum(np.sqrt(cv2.transform(offsets * offsets, np.ones((1, 3)))), _SURELY_FOREGROUND)
    # The cap and the root keep the threshold from falling between the object's own light and dark parts.
    levels = cv2.convertScaleAbs(np.sqrt(distances / _SURELY_FOREGROUND), alpha=255)
    return cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1].astype(np.float32)


def _framed(shape: Array) -> Array:
    moments = cv2.moments(shape)
    if not (area := moments["m00"]):
        return np.zeros((_FRAME_SIDE, _FRAME_SIDE), np.float32)
    centre = np.array([moments["m10"], moments["m01"]]) / area
    # A pixel is a unit square, whose own variance is 1/12.
    steps = np.sqrt(np.array([moments["mu20"], moments["mu02"]]) / area + 1 / 12) * _FRAME_IN_DEVIATIONS / _FRAME_SIDE
    to_source = np.column_stack([np.diag(steps), centre - steps * (_FRAME_SIDE - 1) / 2])
    smooth = cv2.GaussianBlur(shape, (0, 0), max(steps[0], 1) / 2, sigmaY=max(steps[1], 1) / 2)
    return cv2.warpAffine(smooth, to_source, (_FRAME_SIDE, _FRAME_SIDE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
