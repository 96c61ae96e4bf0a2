"""The Bayesian integration of cues by their places on the object (Filipovych and Ribeiro 2007)."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, Self, TypeVar, cast

import attrs
import numpy as np

from cuefusion.api import (
    Array,
    Branch,
    Bundle,
    Detection,
    Example,
    Features,
    Handle,
    Integrator,
    Portrait,
    Samples,
    Task,
    Trained,
    extract_together,
    learned,
    listing,
    parallel_map,
    suggestion,
)
from cuefusion_builtin.spatial.edges import EdgeMap
from cuefusion_builtin.spatial.maps import GreyMap
from cuefusion_builtin.spatial.part_model import PartModel
from cuefusion_builtin.spatial.pyramid import Scene
from cuefusion_builtin.spatial.recogniser import Recogniser, margins_of
from cuefusion_builtin.spatial.settings import SearchSettings
from cuefusion_builtin.spatial.validation import Choices, train_recognisers
from cuefusion_builtin.spatial.working import MAP_STEP, WorkingMap, regions_on
from cuefusion_builtin.validators import one_of, optional

Result = TypeVar("Result")

_OBJECTS_MEASURED = 32
_ZOOM_TOLERANCE = 1.25
_SCENES_AT_ONCE = 8
_MOST_BYTES_KEPT = 200_000_000


@attrs.frozen
class BayesianSpatial(SearchSettings, Integrator):
    """Joins the branches' part models into one tree, which recognises and locates (Filipovych and Ribeiro 2007).

    Each cue's parts hang from its landmark, and each landmark from that of the root, the most reliable cue:

        score = max over places x of sum over parts j of t_j (beta log p(a_j | x_j) / p(a_j | background)
                                                              + log N(x_j - x_parent; m_j, S_j))

    Validation gives each cue a trust t of 1, 1/2 or 1/4, which scales all its terms but the link to the root.
    Every class but the background has a tree. Its margin is the log-odds of its best score, and the background's is 0.

    Parameters
    ----------
    root : str, optional
        The branch whose landmark the others hang from. By default validation picks one for each class.
    inference : {"exact", "cue-by-cue"}
        Max-sum over the whole tree, or the paper's approximation, which places each cue alone and then links them.
    background : label, optional
        The label of the images without an object. With None, each class is learned against the others.
    scales : (float, float)
        The least and the most size to look for, as multiples of the usual size in the training images.
    mirror : bool
        Whether objects may face either way, in training too.
    occlusion : float
        The probability that a part is hidden.
    appearance_weight : float or sequence of float
        beta. Of several, validation picks one.
    positions : {"dense", "points"}
        Parts lie anywhere, or only at their branch's detector's points, as in the paper.
    """

    root: str | None = attrs.field(default=None, validator=optional(attrs.validators.instance_of(str)))
    inference: str = attrs.field(
        default="exact", validator=[attrs.validators.instance_of(str), one_of("exact", "cue-by-cue")]
    )

    maps_: dict[str, Features] = learned()
    detectors_: list[Features] = learned()
    """Empty for a dense search, which needs them only to learn."""
    recognisers_: list[Recogniser] = learned()
    unseen_: Array = learned()
    """For each class, whether training had no sample of it."""

    reads = "features"

    @classmethod
    def examples(cls) -> list[Example]:
        learner = PartModel(parts=2, side=32)
        branches = {"grey": Branch(GreyMap(), learner=learner), "edges": Branch(EdgeMap(), learner=learner)}
        return [Example(cls(background=None, scales=(1, 1), mirror=False, appearance_weight=0.3), branches=branches)]

    def refusal_to_fuse(self, branches: Mapping[str, Any]) -> str | None:
        if others := [repr(name) for name, branch in branches.items() if not isinstance(branch.learner, PartModel)]:
            return f"it needs a map cue and the learner part-model in every branch, unlike {listing(others)}."
        if len(sides := {branch.learner.side for branch in branches.values()}) > 1:
            return f"their part models must have one `side`, but have {listing(sorted(sides))}."
        for name, branch in branches.items():
            for field in attrs.fields(SearchSettings):
                if (value := getattr(branch.learner, field.name)) not in (field.default, getattr(self, field.name)):
                    return f"the part model of {name!r} has {field.name}={value!r}. Set that on the integrator."
        if self.root is not None and self.root not in branches:
            return f"its root, {self.root!r}, is not one of them. {suggestion(self.root, branches)}"
        return None

    def fit(self, branches: Mapping[str, Handle], task: Task) -> Trained[Self]:
        evidence = [handle.features() for handle in branches.values()]

        zoom = self._zoom(cast(Bundle, evidence[0].fit(task)).parts[0], task)

        def zoomed(features: Features) -> Features:
            cue = cast(WorkingMap, features.cue)
            return features if cue.zoom_ == zoom else Features(features.input, attrs.evolve(cue, zoom_=zoom))

        def fitted_cues(training: Task) -> tuple[list[Features], list[Features]]:
            bundles = [cast(Bundle, each.fit(training)) for each in evidence]
            return [zoomed(bundle.parts[0]) for bundle in bundles], [zoomed(bundle.parts[1]) for bundle in bundles]

        def scenes(maps: list[Features], detectors: list[Features]) -> list[Scene]:
            return [Scene(*row) for row in _rows(task.samples, maps, detectors)]

        maps, detectors = fitted_cues(task)
        shared = scenes(maps, detectors) if all(each.shared for each in evidence) else None
        counts = [cast(PartModel, cast(Branch, handle.node).learner).parts for handle in branches.values()]
        roots = [number for number, name in enumerate(branches) if self.root in (None, name)]
        recognisers, held_out = train_recognisers(
            lambda training: shared or scenes(*fitted_cues(training)),
            task,
            self.background,
            attrs.evolve(self.search, cue_by_cue=self.inference == "cue-by-cue"),
            Choices(counts, self.appearance_weight, roots),
        )
        fitted = attrs.evolve(
            self,
            maps_=dict(zip(branches, maps, strict=True)),
            detectors_=detectors if self.positions == "points" else [],
            recognisers_=recognisers,
            unseen_=np.bincount(task.labels, minlength=task.n_classes) == 0,
        )
        return Trained(fitted, held_out)

    def margins(self, samples: Samples) -> Array:
        margins = np.full((len(samples), len(self.unseen_)), np.nan)
        for row, values in self._each(samples, partial(margins_of, self.recognisers_, margins.shape[1])).items():
            margins[row] = np.where(self.unseen_, np.nan, values)
        return margins

    def locate(self, samples: Samples) -> list[list[Detection]]:
        def search(scene: Scene) -> list[Detection]:
            names = list(self.maps_)
            return [found for each in self.recognisers_ for found in each.detections(scene, names, self._pixels)]

        rows = self._each(samples, search)
        return [rows.get(row, []) for row in range(len(samples))]

    def portraits(self) -> list[Portrait]:
        return [each.portrait(list(self.maps_), self._pixels) for each in self.recognisers_]

    def shares(self) -> dict[str, float]:
        """How far each cue's parts stand out from the background, times its trust, averaged over the classes."""
        trees = [each.tree for each in self.recognisers_]
        strengths = np.array([[star.appearance.strengths.sum() + 1e-6 for star in tree.stars] for tree in trees])
        strengths *= [tree.trusts for tree in trees]
        return dict(zip(self.maps_, (strengths.T / strengths.sum(axis=1)).mean(axis=1).tolist(), strict=True))

    def details(self, classes: Sequence[str]) -> list[str]:
        names = list(self.maps_)
        return [
            f"{classes[each.column]}: root {names[each.tree.root]}, appearance weight {each.tree.weight:g}, parts "
            + ", ".join(f"{name} {len(star.appearance)}" for name, star in zip(names, each.tree.stars, strict=True))
            + ", trust "
            + ", ".join(f"{name} {trust:g}" for name, trust in zip(names, each.tree.trusts, strict=True))
            for each in self.recognisers_
        ]

    def always_consulted(self) -> list[object]:
        """Nothing, since the maps of a whole block of large scenes would not fit in memory."""
        return []

    def _zoom(self, maps: Features, task: Task) -> float:
        """One zoom for all the cues. Each learned its own without labels, so large backgrounds may have misled it."""
        cue = cast(WorkingMap, maps.cue)
        is_object = np.array([label != self.background for label in task.classes])[task.labels]
        rows = np.flatnonzero(is_object & maps.present(task.samples))
        if not len(rows):
            return cue.zoom_
        objects = task.samples.take(rows[:: -(-len(rows) // _OBJECTS_MEASURED)])
        wanted = cue.zoom_for(Features(maps.input, WorkingMap(cue=cue.cue, side=cue.side)).extracted(objects))
        # Another zoom costs another extraction.
        return cue.zoom_ if 1 / _ZOOM_TOLERANCE < wanted / cue.zoom_ < _ZOOM_TOLERANCE else wanted

    @property
    def _pixels(self) -> float:
        """The side of a working map's pixel, in the user's."""
        return MAP_STEP / cast(WorkingMap, next(iter(self.maps_.values())).cue).zoom_

    def _each(self, samples: Samples, function: Callable[[Scene], Result]) -> dict[int, Result]:
        """`function` of each sample that has the cues, by its position."""
        present = np.flatnonzero(np.all([each.present(samples) for each in self.maps_.values()], axis=0))
        cached_bytes = 0

        def run(start: int) -> list[Result]:
            nonlocal cached_bytes
            some = samples.take(present[start : start + _SCENES_AT_ONCE])
            # Maps stay cached for other graphs that may want them, until they would take too much memory.
            rows = _rows(
                some.scoped() if cached_bytes > _MOST_BYTES_KEPT else some, [*self.maps_.values()], self.detectors_
            )
            cached_bytes += sum(values.nbytes for maps, _ in rows for values in maps)
            return parallel_map(lambda row: function(Scene(*row)), rows)

        results = parallel_map(run, range(0, len(present), _SCENES_AT_ONCE))
        return dict(zip(present.tolist(), chain.from_iterable(results), strict=True))


def _rows(samples: Samples, maps: list[Features], detectors: list[Features]) -> list[tuple[list[Array], list[Array]]]:
    """For each sample, its maps and its regions."""
    extract_together(maps + detectors, samples)
    rows = zip(*(features(samples) for features in maps + detectors), strict=True)
    return [(list(row[: len(maps)]), [regions_on(row[0], each) for each in row[len(maps) :]]) for row in rows]
