"""Logistic regression."""

from typing import NamedTuple, Self

import attrs
import numpy as np
from scipy import sparse

from cuefusion.api import Array, BaseLearner, Batch, Task, calibrated_loss, learned, parallel_map
from cuefusion_builtin.learners.dual_ascent import DualAscent
from cuefusion_builtin.learners.screening import significant_columns
from cuefusion_builtin.validators import as_tuple, positive

_FEWEST_COLUMNS_SCREENED = 1000
_ROWS_TO_CHOOSE_BY = 2000
# A higher cost takes longer to solve, so it must cut the loss by this share, and by more in all than luck would.
_WORTHWHILE_GAIN, _LUCKY_NATS = 0.003, 0.5
_TOLERANCE = 3e-3


@attrs.frozen
class Logistic(BaseLearner):
    """Multinomial logistic regression with a ridge penalty. Margins are log-probabilities up to a constant.

    With 1,000 columns or more it also tries only those that differ significantly between the classes, which it finds
    anew in each fold.

    Parameters
    ----------
    C : float or sequence of float
        The inverse of the penalty, for rows scaled to a mean squared length of 1. Of several, it goes up from the
        least for as long as the out-of-fold loss falls.
    """

    C: tuple[float, ...] = attrs.field(default=(0.25, 1, 4, 16, 64, 256), converter=as_tuple, validator=positive)

    coefficients_: Array = learned()
    """(features, classes)."""
    biases_: Array = learned()

    def fit(self, data: Batch, task: Task) -> Self:
        return self.fit_with_folds(data, task)[0]

    def fit_with_folds(self, data: Batch, task: Task) -> tuple[Self, Array]:
        data = sparse.csr_array(data, dtype=np.float32) if sparse.issparse(data) else np.asarray(data, np.float32, "C")
        splits = task.splits()
        enough = np.searchsorted(np.cumsum([len(test) for _, test in splits]), _ROWS_TO_CHOOSE_BY) + 1
        forms = (False, True) if data.shape[1] >= _FEWEST_COLUMNS_SCREENED else (False,)
        best = min((self._walk(data, task, splits[:enough], form) for form in forms), key=lambda found: found.loss)
        remaining = [*splits[enough:], (np.arange(len(task)), np.arange(0))]
        fits = parallel_map(lambda split: _Fit(data, task, *split, best.screened).at(best.cost), remaining)
        for fit in fits:
            best.held_out[fit.test] = fit.margins
        coefficients = np.zeros((data.shape[1], task.n_classes), np.float32)
        coefficients[fits[-1].columns] = fits[-1].coefficients
        return attrs.evolve(self, C=best.cost, coefficients_=coefficients, biases_=fits[-1].biases), best.held_out

    def margins(self, data: Batch) -> Array:
        # Double precision keeps a row's result independent of its batch.
        return (data if sparse.issparse(data) else np.asarray(data, np.float64)) @ self.coefficients_ + self.biases_

    def _walk(self, data: Batch, task: Task, splits: list[tuple[Array, Array]], screened: bool) -> "_Choice":
        fits, best = parallel_map(lambda split: _Fit(data, task, *split, screened), splits), None
        for cost in sorted(self.C):
            held_out = np.full((len(task), task.n_classes), np.nan)
            for fit in parallel_map(lambda fit, cost=cost: fit.at(cost), fits):  # type: ignore[misc]
                held_out[fit.test] = fit.margins
            loss = min(calibrated_loss(held_out, task), 1e9)  # It is infinite if nothing was held out.
            if best is not None and best.loss - loss < max(best.loss * _WORTHWHILE_GAIN, _LUCKY_NATS / len(task)):
                break
            best = _Choice(loss, cost, screened, held_out)
        assert best is not None
        return best


class _Choice(NamedTuple):
    loss: float
    cost: float
    screened: bool
    held_out: Array


class _Fit:
    """The model of one split, and its margins for the rows held out."""

    def __init__(self, data: Batch, task: Task, train: Array, test: Array, screened: bool) -> None:
        self.columns: Array | slice = slice(None)
        if screened:
            self.columns = significant_columns(data[train], task.take(train).condensed()[0])
            data = data[:, self.columns]
        self.solver = DualAscent(data, task.labels, task.weights, train, task.n_classes, task.seed)
        self.data, self.test = data, test
        seen = np.bincount(task.labels[train], minlength=task.n_classes) > 0
        self.judged = seen & (seen.sum() > 1)

    def at(self, cost: float) -> Self:
        self.coefficients, self.biases = self.solver.solve(cost, _TOLERANCE)
        self.margins = np.where(self.judged, self.data[self.test] @ self.coefficients + self.biases, np.nan)
        return self
