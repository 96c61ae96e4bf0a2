"""Imbalanced classes: machines learn with their costs evened out, and offsets then restore the classes' priors."""

from collections.abc import Mapping, Sequence
from typing import Self

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.contracts.task import Task
from cuefusion.engine.softmax import fill_missing, fit_softmax
from cuefusion.errors import listing

_MOST_BALANCED_RATIO = 1.5
_PULL_TO_PRIORS = 10.0
_LEAST_SCALE = 1e-3


def is_imbalanced(task: Task) -> bool:
    """Whether some class outweighs another by half, and by a sample more than that."""
    totals = np.bincount(task.labels, task.weights)
    return bool(totals.max() - task.weights.mean() > _MOST_BALANCED_RATIO * totals[totals > 0].min())


def evened(task: Task) -> Task:
    """The task with its classes' weights halfway to equal, on a log scale. Going all the way overfits rare classes."""
    weights = task.weights / np.sqrt(np.bincount(task.labels, task.weights)[task.labels])
    return attrs.evolve(task, weights=weights * task.weights.sum() / weights.sum())


@attrs.frozen(eq=False)
class Priors:
    """scale * margins + offsets, which are log-probabilities up to a constant."""

    scale: float
    offsets: Array

    saved_as = "priors"

    @classmethod
    def fit(cls, held_out: Array, task: Task) -> Self:
        """Those of least log-loss, with the offsets shrunk towards a multiple of the classes' log-frequencies."""
        logs = np.log(np.bincount(task.labels, task.weights / task.weights.mean(), task.n_classes) + 0.5)
        logs -= logs.mean()
        ones = np.where(np.isnan(held_out), np.nan, 1.0)
        # The coefficients are the scale, the multiple of the log-frequencies, and each class's own offset.
        mean, precision = np.r_[0, 1, np.zeros(task.n_classes)], np.r_[0, 1, np.full(task.n_classes, _PULL_TO_PRIORS)]
        terms, signed = np.stack([held_out, ones * logs, ones]), np.arange(len(mean)) > 0
        (scale, power, *own), loss = fit_softmax(terms, task, 1, mean, precision, signed)
        if np.isinf(loss):
            return cls(1.0, np.zeros(task.n_classes))
        spread = np.sqrt(fill_missing(held_out).var(axis=1).mean()) or 1.0
        return cls(float(max(scale, _LEAST_SCALE / spread)), power * logs + own)

    def shared_out(self, terms: Mapping[str, Array], shares: Mapping[str, Array]) -> dict[str, Array]:
        """Terms that sum to the corrected margins. Each cue takes its share, sample by sample, of the offsets."""
        total = np.maximum(sum(shares[name] for name in terms), np.finfo(float).tiny)
        return {
            name: self.scale * term + (shares[name] / total)[:, None] * self.offsets for name, term in terms.items()
        }

    def describe(self, classes: Sequence[str]) -> str:
        offsets = (f"{name} {offset:+.2f}" for name, offset in zip(classes, self.offsets, strict=True))
        return f"score = {self.scale:.3g} margin + the class's offset: {listing(offsets)}"

    def __call__(self, margins: Array) -> Array:
        return self.scale * margins + self.offsets
