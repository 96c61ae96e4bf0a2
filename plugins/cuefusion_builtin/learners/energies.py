"""Spin-glass energies in logarithms, and the search for their kernel widths by leaving out one group at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from cuefusion.api import Array, Task, fill_missing

# Values of rho, in units of one over the median distance to the nearest other sample.
_GRID = 2 ** np.arange(-2, 6.1, 0.5)
_MOST_JUDGED = 1500
FAR = np.float32(1e30)


def log_energies(distances: Array, labels: Array, strengths: Array, rhos: Sequence[float]) -> Iterator[Array]:
    """For each rho, log sum strength exp(-2 rho d) over the columns of each class that has any."""
    order = np.argsort(labels, kind="stable")
    _, starts, sizes = np.unique(labels[order], return_index=True, return_counts=True)
    excess, strengths = distances.take(order, axis=1), strengths[order].astype(np.float32)
    nearest = np.minimum.reduceat(excess, starts, axis=1)
    excess -= np.repeat(nearest, sizes, axis=1)
    for rho in rhos:
        # The floor keeps out subnormal numbers, on which arithmetic is slow.
        terms = np.exp(np.maximum(excess * np.float32(-2 * rho), np.float32(-40))) * strengths
        yield np.log(np.add.reduceat(terms, starts, axis=1), dtype=np.float64) - 2 * rho * nearest.astype(np.float64)


def accumulate(energies: Array, rule: str) -> Array:
    """The "sum" or the "product" of (cues, samples, classes) energies, in logarithms. NaN is a missing one."""
    missing = np.isnan(energies)
    if rule == "product":
        total = fill_missing(energies).sum(axis=0)
    else:
        known = np.where(missing, -FAR, energies)
        largest = known.max(axis=0)
        total = largest + np.log(np.exp(np.maximum(known - largest, -40)).sum(axis=0))
    return np.where(missing.all(axis=0), np.nan, total)


@attrs.frozen(eq=False)
class LeftOut:
    """One cue's candidates for rho and, under each, some samples' log energies without their own group."""

    rhos: list[float]
    energies: Array
    """(rhos, judged samples, classes)."""

    @classmethod
    def of(cls, distances: Array, present: Array, strengths: Array, rho: float | None, task: Task) -> "LeftOut":
        judged, labels, groups = _judged(task), task.labels[present], task.groups[present]
        rows = judged[present]
        distances = np.where(groups[rows, None] == groups, FAR, distances[rows]) if rows.any() else np.empty((0, 0))
        nearest = np.where(distances > 0, distances, FAR).min(axis=1, initial=FAR)
        unit = float(np.median(nearest[nearest < FAR])) if (nearest < FAR).any() else 1.0
        rhos = [rho] if rho else (_GRID / unit).tolist()
        table = np.full((len(rhos), judged.sum(), task.n_classes), np.nan)
        if rows.any():
            for own, energies in zip(table, log_energies(distances, labels, strengths, rhos), strict=True):
                own[np.ix_(present[judged], np.unique(labels))] = energies
        return cls(rhos, table)


class Choice(NamedTuple):
    loss: float
    rule: str
    rhos: list[float]


class Search:
    """Finds a rule, and a rho for each cue, under which the energies best classify the samples that were left out."""

    def __init__(self, cues: Sequence[LeftOut], rules: Sequence[str], task: Task) -> None:
        self._cues, self._rules, self._judged = cues, rules, _judged(task)
        self._labels = task.labels[self._judged]
        self._errors: dict[tuple[str, tuple[int, ...]], Array] = {}

    def best(self, weights: Array) -> Choice:
        """The choice for the task's samples with these weights. Searches for several folds share their work."""
        return min((self._descend(rule, weights[self._judged]) for rule in self._rules), key=lambda choice: choice.loss)

    def _descend(self, rule: str, weights: Array) -> Choice:
        def loss(positions: tuple[int, ...]) -> float:
            if (rule, positions) not in self._errors:
                energies = np.array([cue.energies[at] for cue, at in zip(self._cues, positions, strict=True)])
                self._errors[rule, positions] = _soft_errors(accumulate(energies, rule), self._labels)
            return float(self._errors[rule, positions] @ weights)

        # The rhos' ratios weigh the cues and their common size smooths, so a move changes one rho, or all together.
        last = np.array([len(cue.rhos) - 1 for cue in self._cues])
        best, previous = tuple((last // 2).tolist()), None
        while best != previous:
            previous = best
            for direction in (*np.eye(len(last), dtype=int), 1):
                line = [np.clip(np.add(best, step * direction), 0, last) for step in (0, -1, 1, -2, 2, -4, 4, -8, 8)]
                best = min((tuple(positions.tolist()) for positions in line), key=loss)
        return Choice(loss(best), rule, [cue.rhos[at] for cue, at in zip(self._cues, best, strict=True)])


def _judged(task: Task) -> Array:
    return np.random.default_rng(task.seed).permutation(len(task)) < _MOST_JUDGED


def _soft_errors(scores: Array, labels: Array) -> Array:
    """Near 1 where another class leads and near 0 where the true one does. A plain count has too many ties."""
    true, scores = np.arange(scores.shape[1]) == labels[:, None], np.where(np.isnan(scores), -FAR, scores)
    leads = scores[true] - np.where(true, -FAR, scores).max(axis=1)
    return (1 - np.tanh(10 * leads / (np.median(np.abs(leads)) + 1e-12))) / 2
