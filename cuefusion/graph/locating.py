"""What locating gives, and how the integrators that can do it are found in a trained graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, runtime_checkable

import attrs

from cuefusion.arrays import Array
from cuefusion.components.integrator import Integrator
from cuefusion.errors import GraphError
from cuefusion.graph.samples import Samples
from cuefusion.graph.walk import find_all

if TYPE_CHECKING:
    from cuefusion.graph.model import Model

Box: TypeAlias = tuple[float, float, float, float]


@attrs.frozen
class Part:
    """A square patch of one cue, in pixels."""

    cue: str
    """The name of its branch."""
    x: float
    y: float
    size: float
    score: float
    """The log-likelihood ratio of its appearance, object against background."""
    visible: bool
    """False if it is judged hidden. It then lies where the other parts expect it."""
    covariance: tuple[tuple[float, float], tuple[float, float]]
    """The uncertainty of its (x, y), given its parent's."""
    parent: int | None
    """The position among the object's parts of the one that it hangs from. None for the root."""


@attrs.frozen
class Detection:
    """One object in a scene."""

    label: Any
    score: float
    """The log-odds that an image of the training size with this match holds the object."""
    box: Box
    """(x0, y0, x1, y1), in the scene's pixels."""
    parts: tuple[Part, ...] = attrs.field(repr=False)
    scale: float = 1.0
    """Its size, as a multiple of the usual size in the training images."""
    mirrored: bool = False
    """Whether it faces the other way than the model does."""

    @property
    def accepted(self) -> bool:
        return self.score > 0


@attrs.frozen(eq=False)
class Portrait:
    """What was learned of one class: each part at its mean place, with the score that it can expect."""

    label: Any
    box: Box
    parts: tuple[Part, ...]
    appearances: tuple[Array, ...]
    """For each part, a (height, width) picture of it."""


@runtime_checkable
class Locator(Protocol):
    """A fitted integrator that can say where objects are."""

    def locate(self, samples: Samples) -> list[list[Detection]]:
        """For each sample, its accepted detections or else its best candidate; none if it lacks the cues."""

    def portraits(self) -> list[Portrait]: ...


def locators(model: Model) -> list[Locator]:
    """The fitted integrators that can locate, however deep in the graph."""
    found = [each for each in find_all(Integrator, model.integrator) if isinstance(each, Locator)]
    if not found:
        raise GraphError(
            f"This model cannot locate objects: its integrator is {model.integrator}, and no branch is a spatial "
            "fusion. Train one with the recipe 'spatial'."
        )
    return list(found)


def locate(model: Model, scenes: Any) -> list[list[Detection]]:
    """For each scene, the accepted detections, best first, or else the best candidate."""
    finders = locators(model)

    def search(samples: Samples) -> list[list[Detection]]:
        found = zip(*(finder.locate(samples) for finder in finders), strict=True)
        return [_best_first([detection for some in scene for detection in some]) for scene in found]

    return [scene for block in model.stream(scenes, search, rows_at_once=1) for scene in block]


def _best_first(detections: list[Detection]) -> list[Detection]:
    """Those that are accepted and do not lie mostly on a better one, or else the best alone."""
    kept: list[Detection] = []
    for detection in sorted(detections, key=lambda detection: -detection.score):
        if not kept or (detection.accepted and all(overlap(detection.box, other.box) < 0.5 for other in kept)):
            kept.append(detection)
    return kept


def overlap(first: Box, second: Box) -> float:
    """The share of the smaller box that lies in the other."""
    width = min(first[2], second[2]) - max(first[0], second[0])
    height = min(first[3], second[3]) - max(first[1], second[1])
    smaller = min((box[2] - box[0]) * (box[3] - box[1]) for box in (first, second))
    return max(width, 0) * max(height, 0) / smaller if smaller > 0 else 0.0
