"""The checks that an image cue heeds masks. Each function's name is the name of its check."""

from contextlib import suppress

import attrs
import numpy as np

from cuefusion.arrays import Batch, take
from cuefusion.errors import DataError
from cuefusion.testing.comparing import identical
from cuefusion.testing.outcomes import only_if, require
from cuefusion.testing.subjects import CueSubject


def masks(subject: CueSubject) -> None:
    only_if(getattr(subject.cue, "use_mask", False))
    _check_masks(subject)


def undeclared_masks(subject: CueSubject) -> None:
    only_if(not hasattr(subject.cue, "use_mask"))
    _check_masks(subject)


def _check_masks(subject: CueSubject) -> None:
    only_if(subject.cue.takes == "image")

    def features(is_left: bool) -> Batch:
        images = take(subject.inputs(), np.arange(3))
        lefts = [np.indices(image.shape)[1] < image.shape[1] // 3 for image in images]
        masked = [attrs.evolve(image, mask=left == is_left) for image, left in zip(images, lefts, strict=True)]
        return subject.apply(subject.fitted, masked)

    with suppress(DataError):
        require(
            not identical(features(True), features(False)),
            "It gives the same features whatever the mask. Count only the pixels in `sample.mask` where there is one, "
            "or declare `use_mask = False`.",
        )
