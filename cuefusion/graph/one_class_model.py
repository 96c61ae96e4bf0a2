"""A graph trained on one class. Like `Model`, it predicts without scikit-learn and is what a model file holds."""

from __future__ import annotations

import warnings
from typing import Any

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.components.integrator import Integrator
from cuefusion.components.kernel import DistanceKernel
from cuefusion.data.layouts import Input, Layout
from cuefusion.errors import DataError, GraphError, listing
from cuefusion.graph.branch import Fusion
from cuefusion.graph.fits import Fits
from cuefusion.graph.handles import FusionHandle
from cuefusion.graph.model import branch_weights, forget_unused_samples, stream
from cuefusion.graph.probes import Comparisons
from cuefusion.graph.samples import Samples
from cuefusion.graph.task import Task
from cuefusion.graph.walk import find_all


@attrs.frozen(eq=False)
class OneClassModel:
    graph: Fusion
    layouts: dict[Input, Layout]
    integrator: Integrator
    held_out: Array
    """The training samples' scores, each from a fit that left out its fold."""
    false_alarm_rate: float

    @classmethod
    def train(cls, graph: Fusion, layouts: dict[Input, Layout], task: Task, false_alarm_rate: float) -> OneClassModel:
        handle = FusionHandle("", graph, Fits(task))
        task.samples.fetch(handle.first_needs())
        trained = handle.train(task)
        _check_diagonals(trained.predictor, task.samples)
        forget_unused_samples(trained.predictor)
        held_out = trained.held_out[~np.isnan(trained.held_out)]
        if not len(held_out):
            raise DataError("No cue has training samples in two folds, so none can be held out to set the threshold.")
        if (lowest := 1 / (len(held_out) + 1)) > false_alarm_rate:
            warnings.warn(
                f"{len(held_out)} good samples cannot show a false-alarm rate of {false_alarm_rate:.2%}. "
                f"Expect about {lowest:.2%}.",
                stacklevel=3,
            )
        return cls(graph, layouts, trained.predictor, held_out, false_alarm_rate)

    @property
    def threshold(self) -> float:
        # A new score falls below the k-th of n with probability k / (n + 1), which is this method's definition.
        return float(np.quantile(self.held_out, self.false_alarm_rate, method="weibull"))

    @property
    def weights(self) -> dict[str, float]:
        return branch_weights(self.graph, self.integrator)

    def scores(self, data: Any) -> Array:
        """Higher for samples that are more like the training samples."""
        return np.concatenate(stream(self.graph, self.layouts, self.integrator, data, self._score_samples))

    def decisions(self, data: Any) -> Array:
        """Scores less the threshold: a negative one is an alarm."""
        return self.scores(data) - self.threshold

    def _score_samples(self, samples: Samples) -> Array:
        scores = self.integrator.margins(samples)[:, 0]
        if np.isnan(scores).any():
            rows = listing(samples.rows[np.isnan(scores)])
            raise DataError(f"The integrator {self.integrator} has no score for rows {rows}.")
        return scores


def _check_diagonals(fitted: object, samples: Samples) -> None:
    """Refuse a kernel whose K(x, x) varies, under which a large sample is more similar to the class than its own."""
    for probe in find_all(Comparisons, fitted):
        if probe.kernel is None or isinstance(probe.kernel, DistanceKernel) or not probe.kernel.definite:
            continue
        compared = samples.take(probe.present(samples)).compared(probe.reference)
        own = probe.kernel.similarity(compared.diagonal()[None])
        # An empty sample is similar to nothing, which does no harm.
        if own.any() and np.ptp(own[own != 0]) > 0.01 * own.max():
            raise GraphError(
                f"The kernel {probe.kernel} cannot outline one class on the cue {probe.reference.features.cue}: "
                "K(x, x) varies, so far outliers would pass as good. Use a kernel of distances, such as rbf or chi2."
            )
