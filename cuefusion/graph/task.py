"""A labelling problem on some of the training samples, with its folds."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from cuefusion.arrays import Array

if TYPE_CHECKING:
    from cuefusion.graph.landmarks import Landmarks
    from cuefusion.graph.samples import Samples


@attrs.frozen(eq=False)
class Task:
    """What a learner or an integrator is asked to learn. Each array has an item for each sample."""

    samples: Samples
    labels: Array
    """Positions in `classes`."""
    classes: tuple[Any, ...]
    weights: Array
    folds: Array
    """The fold that each sample is held out in, or -1 for none. A group never spans two."""
    groups: Array
    """Equal for samples that belong together. Where the user gave none, each sample is its own group."""
    seed: int
    landmarks: Landmarks | None = None
    """Set where Gram matrices would not fit in memory. Pairwise probes then have a column for each landmark."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def fewest_classes(self) -> int:
        """How many classes a fit must see: two, unless the task is to describe one."""
        return min(self.n_classes, 2)

    @property
    def columns(self) -> Samples:
        """What pairwise probes compare with: the task's own samples, or its landmarks."""
        return self.samples if self.landmarks is None else self.landmarks.samples

    @property
    def key(self) -> Hashable:
        """Equal for tasks that pose the same problem."""
        return self.n_classes, *(part.tobytes() for part in (self.samples.rows, self.labels, self.weights, self.folds))

    def splits(self) -> list[tuple[Array, Array]]:
        """The (train, test) positions of each fold."""
        held = [self.folds == fold for fold in np.unique(self.folds) if fold >= 0]
        return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in held if not test.all()]

    def holding_out(self, wanted: Array) -> Task:
        """The same problem, in which only the samples of this mask are ever held out."""
        return attrs.evolve(self, folds=np.where(wanted, self.folds, -1))

    def take(self, rows: Array) -> Task:
        """The same problem on some samples, given as a mask or as ascending positions."""
        arrays = {name: getattr(self, name)[rows] for name in ("labels", "weights", "folds", "groups")}
        return attrs.evolve(self, samples=self.samples.take(rows), **arrays)

    def regroup(self, sides: Sequence[Sequence[int]]) -> Task:
        """The problem of telling apart these sets of classes. Samples of other classes are left out."""
        side_of = np.full(self.n_classes, -1)
        for side, members in enumerate(sides):
            side_of[list(members)] = side
        names = [tuple(self.classes[member] for member in members) for members in sides]
        classes = tuple(name[0] if len(name) == 1 else name for name in names)
        return attrs.evolve(self, labels=side_of[self.labels], classes=classes).take(side_of[self.labels] >= 0)

    def condensed(self) -> tuple[Task, Array]:
        """This task without the classes that have no sample, and the positions of those that remain."""
        seen, labels = np.unique(self.labels, return_inverse=True)
        return attrs.evolve(self, labels=labels, classes=tuple(self.classes[position] for position in seen)), seen
