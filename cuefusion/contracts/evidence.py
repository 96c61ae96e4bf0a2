"""What an integrator holds of each branch during training, and what it can get from it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Generic, Protocol, Self, TypeVar

import attrs

from cuefusion.arrays import Array, Batch
from cuefusion.contracts.samples import Samples
from cuefusion.contracts.task import Task
from cuefusion.errors import GraphError


class Predictor(Protocol):
    """A fitted branch or fusion."""

    def margins(self, samples: Samples) -> Array:
        """(samples, classes) scores. NaN marks what it cannot judge: a sample without its cue, or an unseen class."""


class Transform(Protocol):
    """A fitted function from samples to the data that a learner reads, alike in training and in prediction."""

    def present(self, samples: Samples) -> Array:
        """Which samples it can be applied to."""

    def __call__(self, samples: Samples) -> Batch:
        """A row for each sample. All of them must be present."""


class PairwiseTransform(Transform, Protocol):
    """A transform with a column for each of some training samples: kernel values or distances."""

    @property
    def rows(self) -> Array:
        """Those samples, as ascending positions in the training data."""

    def keep(self, columns: Array) -> Self:
        """The same transform with only these columns."""


Fitted = TypeVar("Fitted", bound=Predictor, covariant=True)
SomeTransform = TypeVar("SomeTransform", bound=Transform, covariant=True)


@attrs.frozen(eq=False)
class Trained(Generic[Fitted]):
    """A predictor, and the margins of each of its training samples from a fit that left out that sample's fold."""

    predictor: Fitted
    held_out: Array
    members: Mapping[str, Array] = attrs.Factory(dict)
    """For a fusion, optionally, the same margins of each branch. They calibrate it for samples that lack cues."""


@attrs.frozen(eq=False)
class Evidence(Generic[SomeTransform]):
    """A transform that is not fitted yet. A pairwise one's columns are those of the task's that have its input."""

    fit: Callable[[Task], SomeTransform]
    shared: bool = True
    """Whether one fit may serve all folds. It may not if it reads labels."""


@attrs.frozen(eq=False)
class Handle:
    """A branch or a nested fusion, during training. Every method takes any subset or regrouping of the task."""

    name: str
    node: Any
    """The `Branch` or `Fusion`."""

    def present(self, samples: Samples) -> Array:
        """Which samples have its cue."""
        return self.node.present(samples)

    @property
    def cost(self) -> float:
        """Measured seconds of extraction for each sample."""
        raise NotImplementedError

    @property
    def branches(self) -> Mapping[str, Handle]:
        """Those of a fusion. A branch has none."""
        return {}

    def within(self, task: Task) -> Handle:
        """The same branch as if `task` were the whole training set, so that a trial on few samples costs little."""
        raise NotImplementedError

    def train(self, task: Task, retune: bool = False) -> Trained[Any]:
        """Fit on `task`, with settings chosen once on the whole training set, or with `retune` on `task` itself.

        The whole training set with other weights gets settings of its own.
        """
        raise NotImplementedError

    def features(self) -> Evidence[Transform]:
        """The features of the cues that the learner asks for, as a tuple for each sample if there are several."""
        raise self._only_margins()

    def distances(self) -> Evidence[PairwiseTransform]:
        raise self._only_margins()

    def kernel(self) -> Evidence[PairwiseTransform]:
        """The kernel at the width that serves this branch best alone."""
        raise self._only_margins()

    def widths(self, task: Task | None = None) -> list[Evidence[PairwiseTransform]]:
        """The kernel at every width, from the widest to the narrowest, with the settings that `train` has on `task`."""
        raise self._only_margins()

    def _only_margins(self) -> GraphError:
        return GraphError(f"The branch {self.name!r} is a fusion, which gives only margins.")
