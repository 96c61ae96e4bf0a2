"""What an integrator that can locate objects gives."""

from typing import Any, TypeAlias

import attrs

from cuefusion.arrays import Array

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
    """What was learned of a class: each part at its mean place, with the score that it can expect."""

    label: Any
    box: Box
    parts: tuple[Part, ...]
    appearances: tuple[Array, ...]
    """For each part, a (height, width) picture of it."""
