"""A second machine on the branches' margins."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

import attrs
import numpy as np

from cuefusion.api import (
    Array,
    BaseLearner,
    Branch,
    ChoosesCues,
    DistanceKernel,
    Evidence,
    Fusion,
    Handle,
    Integrator,
    Kernel,
    Machine,
    Predictor,
    Samples,
    Task,
    Trained,
    able,
    best_trial,
    fill_missing,
    learned,
    nested,
    parallel_map,
    take,
)
from cuefusion_builtin.cues.vector import Vector

_MOST_ROWS_SAMPLED = 500


@attrs.frozen(eq=False)
class Stacked:
    """All the members' margins side by side, standardised. A missing cue's are at their training means."""

    members: dict[str, Predictor]
    nodes: tuple[Branch | Fusion, ...]
    centre: Array
    spread: Array
    training: tuple[Array, Array] | None
    """Until training ends: the training rows, and their out-of-fold margins, which stand in for the members'."""
    muted: int | None = None
    """A member to treat as missing."""

    saved_as = "stacked"

    @classmethod
    def of(cls, branches: Mapping[str, Handle], task: Task) -> Self:
        trained = parallel_map(lambda branch: branch.train(task), branches.values())
        margins = np.stack([member.held_out for member in trained])
        known = np.ma.masked_invalid(margins)
        centre, spread = known.mean(axis=1, keepdims=True).filled(0), known.std(axis=1, keepdims=True).filled(0)
        members = {name: member.predictor for name, member in zip(branches, trained, strict=True)}
        nodes = tuple(branch.node for branch in branches.values())
        return cls(members, nodes, centre, np.where(spread > 1e-9, spread, np.inf), (task.samples.rows, margins))

    def present(self, samples: Samples) -> Array:
        if self.training is not None:
            return np.isin(samples.rows, self.training[0])
        return np.any([node.present(samples) for node in self.nodes], axis=0)

    def __call__(self, samples: Samples) -> Array:
        if self.training is None:
            margins = np.stack([member.margins(samples) for member in self.members.values()])
        else:
            margins = self.training[1][:, np.searchsorted(self.training[0], samples.rows)]
        scores = (fill_missing(margins) - self.centre) / self.spread
        scores[np.isnan(margins).all(axis=2)] = 0
        if self.muted is not None:
            scores[self.muted] = 0
        return np.hstack(list(scores))


@attrs.frozen(eq=False)
class StackedTransform:
    """What the second machine reads: the stacked margins, or their comparisons with some training samples'."""

    features: Stacked
    reads: str
    kernel: Kernel
    rows: Array
    columns: Array | None

    saved_as = "stacked-transform"

    @classmethod
    def of(cls, features: Stacked, reads: str, kernel: Kernel, task: Task) -> Self:
        columns = task.columns.take(features.present(task.columns))
        return cls(features, reads, kernel, columns.rows, None if reads == "features" else features(columns))

    def present(self, samples: Samples) -> Array:
        return self.features.present(samples)

    def __call__(self, samples: Samples) -> Array:
        if self.columns is None:
            return self.features(samples)
        compared = self.kernel.compare(self.features(samples), self.kernel.prepare(self.columns)).astype(np.float32)
        return self.kernel.similarity(compared) if self.reads == "kernel" else compared

    def keep(self, columns: Array) -> Self:
        return attrs.evolve(self, rows=self.rows[columns], columns=take(self.columns, columns))


@attrs.frozen
class Stacking(Integrator):
    """SVM-DAS: a second machine on all the cues' standardised out-of-fold margins (Pronobis, Mozos and Caputo 2008).

    It can learn rules that no weighted sum can, such as an exclusive or of two cues. A branch's share is how far the
    fused margins move when that branch is withheld.

    Parameters
    ----------
    learner : BaseLearner
    kernel : Kernel
        For a learner that reads one. It must take vectors with negative values.
    """

    learner: BaseLearner = nested("learner", "cuefusion:svm")
    kernel: Kernel = nested("kernel", "cuefusion:rbf")

    machine_: Machine[StackedTransform] = learned()
    shares_: dict[str, float] = learned()

    handles_missing = handles_landmarks = True

    def refusal_to_fuse(self, branches: Mapping[str, Any]) -> str | None:
        reader = self.learner if self.learner.reads == "features" else self.kernel
        if "vector" not in reader.accepts or (able(self.learner, ChoosesCues) and len(self.learner.cues(Vector())) > 1):
            return f"its {reader.kind} {reader} cannot read a vector of margins."
        if self.learner.reads == "distance" and not isinstance(self.kernel, DistanceKernel):
            return f"its learner {self.learner} reads distances, but its kernel {self.kernel} has none."
        return None

    def fit(self, branches: Mapping[str, Handle], task: Task) -> Trained[Self]:
        features = Stacked.of(branches, task)
        some = task.samples.take(np.sort(np.random.default_rng(task.seed).permutation(len(task))[:_MOST_ROWS_SAMPLED]))
        evidence = [
            Evidence(partial(StackedTransform.of, features, self.learner.reads, kernel))
            for kernel in self._widths(features(some))
        ]
        second = best_trial(self.learner, evidence, task).finish(task)

        def altered(**changes: Any) -> Machine[StackedTransform]:
            transform = attrs.evolve(second.predictor.transform, features=attrs.evolve(features, **changes))
            return attrs.evolve(second.predictor, transform=transform)

        full = second.predictor.margins(some)
        moves = [fill_missing(altered(muted=position).margins(some) - full) for position in range(len(branches))]
        shares = {name: float(move.std(axis=1).mean()) for name, move in zip(branches, moves, strict=True)}
        return Trained(attrs.evolve(self, machine_=altered(training=None), shares_=shares), second.held_out)

    def margins(self, samples: Samples) -> Array:
        return self.machine_.margins(samples)

    def members(self) -> Mapping[str, Predictor]:
        return self.machine_.transform.features.members

    def shares(self) -> dict[str, float]:
        return self.shares_

    def _widths(self, features: Array) -> Sequence[Kernel]:
        if self.learner.reads != "kernel":
            return [self.kernel]
        return self.kernel.widths(self.kernel.compare(features, self.kernel.prepare(features)))
