"""Salient regions as a set of descriptors."""

import attrs
import cv2
import numpy as np

from cuefusion.api import Array, Cue, Image, nested
from cuefusion_builtin.validators import optional, whole


def check_detector(cue: Cue | None) -> None:
    if cue is None or cue.gives != "points" or cue.takes not in ("image", "any"):
        raise ValueError(f"'detector' must be a cue that takes images and gives points, not {cue}")


@attrs.frozen
class RegionPatches(Cue):
    """A grey patch for each of a detector's regions, with zero mean and unit length, for the `match` kernel.

    Each is sampled from the level of a Gaussian pyramid that suits its size, and an ellipse is stretched to a circle.

    Parameters
    ----------
    detector : Cue
        It gives rows of x, y, radius and, for ellipses, the ratio of the axes and the angle of the longer one.
    side : int
        A patch has this many samples a side.
    max_side : int, optional
        Shrink larger images to this many pixels a side first.
    """

    detector: Cue = nested("cue", "cuefusion:salient-regions")
    side: int = attrs.field(default=11, validator=whole(2, 64))
    max_side: int | None = attrs.field(default=256, validator=optional(whole(1)))

    gives = "points"

    def __attrs_post_init__(self) -> None:
        check_detector(self.detector)

    def extract(self, sample: Image) -> Array:
        regions = self.detector.extract_batch([sample if self.detector.takes == "image" else sample.rgb8])[0]
        patches = np.array([self._patch(sample, *region[:5]) for region in regions], dtype=np.float32)
        patches = patches.reshape(len(regions), self.side**2)
        patches -= patches.mean(axis=1, keepdims=True)
        return patches / np.maximum(np.linalg.norm(patches, axis=1, keepdims=True), 1e-6)

    def _patch(self, image: Image, x: float, y: float, radius: float, ratio: float = 1, angle: float = 0) -> Array:
        step = 2 * radius / self.side
        octave = round(np.log2(max(step, 1)))
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        stretch = step * turn @ np.diag([ratio**-0.5, ratio**0.5]) @ turn.T
        corner = np.array([x, y]) - stretch.sum(axis=1) * (self.side - 1) / 2
        return cv2.warpAffine(
            _octave(image, octave),
            np.column_stack([stretch, corner]) / 2**octave,
            (self.side, self.side),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REFLECT,
        )


def _octave(image: Image, number: int) -> Array:
    return image.shared(("octave", number), lambda: cv2.pyrDown(_octave(image, number - 1))) if number else image.grey
