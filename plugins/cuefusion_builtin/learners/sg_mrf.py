"""Spin glass-Markov random fields (Caputo and Dorko 2002), for one cue and for several."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, BaseLearner, Task, learned
from cuefusion_builtin.validators import optional, positive

# Values of rho, in units of one over the median distance to the nearest other sample.
_GRID = 2 ** np.arange(-2, 6.1, 0.5)
_MOST_LEFT_OUT = 1500
_NEVER = -1e30


@attrs.frozen
class SGMRF(BaseLearner):
    """The class of least energy, E = -sum K(x, g)^2 over its training samples g, with K = exp(-rho d).

    d is the distance behind the branch's kernel (Caputo and Dorko 2002). A margin is log(-E), since E itself
    underflows. As rho grows, this becomes the nearest-neighbour rule.

    Parameters
    ----------
    rho : float, optional
        Unless given, it is chosen by leaving out each sample, or each group, in turn.
    average : bool
        Take the mean over a class's samples in place of the sum, which favours large classes.
    """

    rho: float | None = attrs.field(default=None, validator=optional(positive))
    average: bool = attrs.field(default=False, validator=attrs.validators.instance_of(bool))

    labels_: Array = learned()
    strengths_: Array = learned()
    """What each training sample counts: its class weight, over its class's size if `average`."""

    reads = "distance"

    def fit(self, data: Array, task: Task) -> Self:
        rho = self.rho or choose_rhos([self], [data], [np.ones(len(task), dtype=bool)], task)[0]
        return attrs.evolve(self, rho=rho, labels_=task.labels, strengths_=self.strengths(task))

    def margins(self, data: Array) -> Array:
        assert self.rho is not None
        return next(log_energies(data, self.labels_, self.strengths_, [self.rho]))

    def strengths(self, task: Task) -> Array:
        return task.weights / np.bincount(task.labels)[task.labels] if self.average else task.weights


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


def choose_rhos(
    learners: Sequence[SGMRF], distances: Sequence[Array], present: Sequence[Array], task: Task
) -> list[float]:
    """A rho for each cue, such that their summed energies best classify samples whose group is left out.

    Each cue has the distances among the samples that its `present` marks.
    """
    judged = np.zeros(len(task), dtype=bool)
    judged[np.random.default_rng(task.seed).permutation(len(task))[:_MOST_LEFT_OUT]] = True
    grids, tables = zip(
        *(_left_out_energies(*cue, task, judged) for cue in zip(learners, distances, present, strict=True)), strict=True
    )
    labels, weights = task.labels[judged], task.weights[judged]
    losses: dict[tuple[int, ...], float] = {}

    def loss(choice: tuple[int, ...]) -> float:
        if choice not in losses:
            chosen = (table[position] for table, position in zip(tables, choice, strict=True))
            losses[choice] = _soft_errors(reduce(np.logaddexp, chosen), labels) @ weights
        return losses[choice]

    # The rhos' ratios weigh the cues and their common size smooths, so the search moves one rho, or all together.
    last = np.array([len(grid) - 1 for grid in grids])
    directions = np.unique(np.vstack([np.eye(len(grids), dtype=int), np.ones(len(grids), dtype=int)]), axis=0)
    moves = [step * direction for direction in directions for step in range(-len(_GRID), len(_GRID))]
    best, previous = tuple((last // 2).tolist()), None
    while best != previous:
        previous, best = best, min([best, *(tuple(np.clip(best + move, 0, last).tolist()) for move in moves)], key=loss)
    return [grid[position] for grid, position in zip(grids, best, strict=True)]


def _left_out_energies(
    learner: SGMRF, distances: Array, present: Array, task: Task, judged: Array
) -> tuple[list[float], Array]:
    """One cue's candidates for rho and, under each, the judged samples' log energies without their own group."""
    own, rows = task.take(present), judged[present]
    same_group = own.groups[rows, None] == own.groups
    if same_group.all():
        return [learner.rho or 1.0], np.full((1, judged.sum(), task.n_classes), _NEVER)
    distances = np.where(same_group, np.float32(-_NEVER), distances[rows])
    apart = np.where(distances > 0, distances, -_NEVER).min(axis=1)
    unit = float(np.median(apart[apart < -_NEVER / 2])) if apart.min() < -_NEVER / 2 else 1.0
    grid = [learner.rho] if learner.rho else (_GRID / unit).tolist()
    table = np.full((len(grid), judged.sum(), task.n_classes), _NEVER)
    cells = np.ix_(present[judged], np.unique(own.labels))
    for position, energies in enumerate(log_energies(distances, own.labels, learner.strengths(own), grid)):
        table[position][cells] = energies
    return grid, table


def _soft_errors(scores: Array, labels: Array) -> Array:
    """Near 1 where another class leads and near 0 where the true one does. A plain count has too many ties."""
    true = np.arange(scores.shape[1]) == labels[:, None]
    leads = scores[true] - np.where(true, _NEVER, scores).max(axis=1)
    return (1 - np.tanh(10 * leads / (np.median(np.abs(leads)) + 1e-12))) / 2
