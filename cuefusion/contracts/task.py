"""A labelling problem on some of the training samples, with its folds."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, Protocol

import attrs
import numpy as np

from cuefusion.arrays import Array, evenly_by_weight
from cuefusion.contracts.cue import Cue
from cuefusion.contracts.samples import Samples
from cuefusion.runtime.threads import parallel_map

_FEWEST_OF_A_CLASS = 5


class Target(Protocol):
    """What is to be predicted, as far as training must know."""

    supervised: ClassVar[bool]
    """Whether the labels tell better margins from worse. If not, nothing can be chosen or weighed by a loss."""
    fewest_classes: ClassVar[int]
    """How many classes a fit must see."""
    narrower_by: ClassVar[int]
    """The search for a kernel width starts this many steps past the middle one."""

    def loss(self, held_out: Array, task: Task) -> float:
        """How bad these (samples, classes) out-of-fold margins are."""

    def chance_loss(self, task: Task) -> float:
        """The loss of knowing nothing about any sample."""

    def shares_fit(self, cue: Cue) -> bool:
        """Whether one fit of this cue may serve every fold."""


class Gram(Protocol):
    """How kernel values and distances are laid out: exactly, or at low rank by Nyström's method."""

    def columns(self, samples: Samples) -> Samples:
        """What these training samples are compared with."""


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
    target: Target
    gram: Gram
    weights_given: bool = False
    """Whether the user weighed the samples or the classes. If not, `weights` only even out imbalanced classes."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def columns(self) -> Samples:
        """What pairwise transforms compare with: the task's own samples, or its landmarks."""
        return self.gram.columns(self.samples)

    @property
    def landmarks(self) -> Samples | None:
        """On the low-rank path, the samples that stand for all the others as columns."""
        return None if (columns := self.columns) is self.samples else columns

    @property
    def cache_key(self) -> Hashable:
        """Equal for tasks that pose the same problem."""
        arrays = self.samples.rows, self.labels, self.weights, self.folds
        return self.n_classes, self.seed, *(array.tobytes() for array in arrays)

    def splits(self) -> list[tuple[Array, Array]]:
        """The (train, test) positions of each fold."""
        held = [self.folds == fold for fold in np.unique(self.folds) if fold >= 0]
        return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in held if not test.all()]

    def out_of_fold(self, predict: Callable[[Array, Array], Array]) -> Array:
        """Each sample's margins by `predict(train, test)` for its fold, on all threads. NaN if it is in no fold."""
        held_out, splits = np.full((len(self), self.n_classes), np.nan), self.splits()
        for (_, test), margins in zip(splits, parallel_map(lambda split: predict(*split), splits), strict=True):
            held_out[test] = margins
        return held_out

    def resampled(self) -> Array:
        """For a learner that takes no weights: ascending positions, each about as often as its weight says.

        Without `weights_given` that is each sample once, since offsets restore the priors of imbalanced classes.
        """
        if not self.weights_given:
            return np.arange(len(self))
        rng, drawn = np.random.default_rng(self.seed), []
        for label in np.unique(self.labels):
            own = rng.permutation(np.flatnonzero(self.labels == label))
            count = max(round(self.weights[own].sum() / self.weights.mean()), min(len(own), _FEWEST_OF_A_CLASS))
            drawn.append(own[evenly_by_weight(self.weights[own], count)])
        return np.sort(np.concatenate(drawn))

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
