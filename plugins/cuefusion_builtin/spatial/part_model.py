"""A star of parts for one cue (Filipovych and Ribeiro 2007, section 3.2)."""

from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, BaseLearner, Batch, Branch, Cue, Example, Task, learned, nested, parallel_map, warn
from cuefusion_builtin.spatial.maps import GreyMap
from cuefusion_builtin.spatial.pyramid import Scene
from cuefusion_builtin.spatial.recogniser import Recogniser, margins_of
from cuefusion_builtin.spatial.region_patches import check_detector
from cuefusion_builtin.spatial.settings import SearchSettings
from cuefusion_builtin.spatial.validation import Choices, train_recognisers
from cuefusion_builtin.spatial.working import SIDE, WorkingMap, WorkingRegions, regions_on
from cuefusion_builtin.validators import as_tuple, whole


@attrs.frozen
class PartModel(SearchSettings, BaseLearner):
    """Learns each class as parts of a map, with Gaussian appearance and Gaussian offsets from a landmark part.

    It needs only a label for each image. First parts come from k-means on the detector's regions, and are those
    that are rare in the background. A margin is the log-odds of the best match, at any position, scale and facing.

    Parameters
    ----------
    parts : int or sequence of int
        The most parts for a class. Of several numbers, validation picks one.
    detector : Cue
        It gives points, as rows that start with x, y and, if it has one, a radius.
    side : int
        Images are resized by the factor that gives the usual training image the area of a square of this side.
        A part is then 32 pixels wide, so raise this for objects that are small in their training images.
    background, scales, mirror, occlusion, appearance_weight, positions
        As for `bayesian-spatial`. Under that integrator, set them there.
    """

    parts: tuple[int, ...] = attrs.field(
        default=(1, 2, 4, 8),
        converter=as_tuple,
        validator=[attrs.validators.min_len(1), attrs.validators.deep_iterable(whole(1, 64))],
    )
    detector: Cue = nested("cue", "cuefusion:salient-regions")
    side: int = attrs.field(default=SIDE, validator=whole(32))

    recognisers_: list[Recogniser] = learned()
    n_classes_: int = learned()

    accepts = ("map",)

    def __attrs_post_init__(self) -> None:
        check_detector(self.detector)

    @classmethod
    def examples(cls) -> list[Example]:
        quick = cls(parts=2, side=32, background=None, scales=(1, 1), mirror=False, appearance_weight=0.3)
        return [Example(quick, branches={"grey": Branch(GreyMap(), learner=quick)})]

    def cues(self, cue: Cue) -> tuple[Cue, ...]:
        return WorkingMap(cue=cue, side=self.side), WorkingRegions(cue=self.detector, side=self.side)

    def fit(self, data: Batch, task: Task) -> Self:
        return self._train(data, task)[0]

    def held_out(self, data: Batch, task: Task) -> Array:
        return self._train(data, task)[1]

    def margins(self, data: Batch) -> Array:
        return np.array(parallel_map(lambda row: margins_of(self.recognisers_, self.n_classes_, _scene(row)), data))

    def _train(self, data: Batch, task: Task) -> tuple[Self, Array]:
        scenes, choices = list(map(_scene, data)), Choices([self.parts], self.appearance_weight, [0])
        sides = np.array([np.sqrt(scene.size.prod()) for scene in scenes])
        objects = sides[[task.classes[label] != self.background for label in task.labels]]
        if len(objects) and not 0.5 < np.median(objects) / np.median(sides) < 2:
            warn(
                "The images of the objects and of the background differ much in size, and a part model alone resizes "
                "to suit the commoner. Put it under the integrator bayesian-spatial, which suits the objects."
            )
        recognisers, held_out = train_recognisers(lambda _: scenes, task, self.background, self.search, choices)
        return attrs.evolve(self, recognisers_=recognisers, n_classes_=task.n_classes), held_out


def _scene(row: tuple[Array, Array]) -> Scene:
    return Scene(row[:1], [regions_on(*row)])
