"""A trained graph. It predicts without scikit-learn, and it is what a model file holds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

import attrs
import numpy as np

from cuefusion import progress
from cuefusion.arrays import Array, blocks
from cuefusion.components.faults import blaming
from cuefusion.components.integrator import Integrator
from cuefusion.data.layouts import Input, Layout
from cuefusion.data.sources import as_views, read_sources
from cuefusion.errors import DataError, PluginError, listing
from cuefusion.graph.branch import Fusion
from cuefusion.graph.calibration import Calibration
from cuefusion.graph.checks import check_missing
from cuefusion.graph.fits import Fits
from cuefusion.graph.handles import FusionHandle
from cuefusion.graph.probes import Comparisons, Features
from cuefusion.graph.samples import Samples
from cuefusion.graph.store import Store
from cuefusion.graph.task import Task
from cuefusion.graph.walk import find_all
from cuefusion.threads import parallel_map

Result = TypeVar("Result")

_ROWS_AT_ONCE = 256


@attrs.frozen(eq=False)
class Prediction:
    """Margins and probabilities, with a column for each class. Both are largest for the predicted one."""

    margins: Array
    probabilities: Array
    coverage: Array
    """The share of the evidence that each sample has."""


@attrs.frozen(eq=False)
class HeldOut:
    """How each training sample fared out of fold. It is a little optimistic, since the folds also chose settings."""

    confidence: Array
    correct: Array
    coverage: Array

    @property
    def error(self) -> float:
        return float(1 - self.correct.mean())


@attrs.frozen(eq=False)
class Model:
    graph: Fusion
    layouts: dict[Input, Layout]
    classes: Array
    integrator: Integrator
    calibration: Calibration
    held_out: HeldOut
    n_landmarks: int | None
    """None if training took the exact path."""

    @classmethod
    def train(cls, graph: Fusion, layouts: dict[Input, Layout], classes: Array, task: Task) -> Model:
        handle = FusionHandle("", graph, Fits(task))
        task.samples.fetch(handle.first_needs())
        model = cls.of(handle, layouts, classes, task)
        forget_unused_samples(model.integrator)
        return model

    @classmethod
    def of(cls, handle: FusionHandle, layouts: dict[Input, Layout], classes: Array, task: Task) -> Model:
        """Train a handle and calibrate it, leaving what it shares with other handles as it is."""
        trained = handle.train(task)
        coverage = _coverage(handle.node, trained.predictor, task.samples)
        voters = trained.predictor.members()
        members = [branch.held_out(voters[name], task) for name, branch in handle.branches.items() if name in voters]
        calibration = Calibration.fit(trained.held_out, coverage, task, members)
        probabilities = calibration.probabilities(np.nan_to_num(trained.held_out, nan=-1e6), coverage)
        correct = probabilities.argmax(axis=1) == task.labels
        held_out = HeldOut(probabilities.max(axis=1).astype(np.float32), correct, coverage.astype(np.float32))
        n_landmarks = None if task.landmarks is None else len(task.columns)
        return cls(handle.node, layouts, classes, trained.predictor, calibration, held_out, n_landmarks)

    @property
    def weights(self) -> dict[str, float]:
        return branch_weights(self.graph, self.integrator)

    def predict(self, data: Any, keep: Callable[[Prediction], Array]) -> Array:
        """What `keep` takes from the predictions. The rest is dropped block by block."""
        return np.concatenate(self.stream(data, lambda samples: keep(self.predict_samples(samples))))

    def predict_samples(self, samples: Samples) -> Prediction:
        with blaming(self.integrator):
            margins = np.asarray(self.integrator.margins(samples), dtype=np.float64)
        if margins.shape != (len(samples), len(self.classes)) or np.isinf(margins).any():
            raise PluginError(f"The integrator {self.integrator} gave margins that are infinite or of the wrong shape.")
        if (unknown := np.isnan(margins)).any():
            if unknown.all(axis=1).any():
                rows = listing(samples.rows[unknown.all(axis=1)])
                raise DataError(f"The integrator {self.integrator} has no margins for rows {rows}.")
            # A class that none of a sample's cues was trained on comes last.
            margins = np.where(unknown, np.nanmin(margins, axis=1, keepdims=True) - 1, margins)
        coverage = _coverage(self.graph, self.integrator, samples)
        return Prediction(margins, self.calibration.probabilities(margins, coverage), coverage)

    def stream(
        self, data: Any, function: Callable[[Samples], Result], rows_at_once: int = _ROWS_AT_ONCE
    ) -> list[Result]:
        return stream(self.graph, self.layouts, self.integrator, data, function, rows_at_once)


def stream(
    graph: Fusion,
    layouts: dict[Input, Layout],
    fitted: object,
    data: Any,
    function: Callable[[Samples], Result],
    rows_at_once: int = _ROWS_AT_ONCE,
) -> list[Result]:
    """Apply `function` to new data a block at a time, so that memory does not grow with the number of samples."""
    views = as_views(data)
    sources = read_sources(views, layouts)
    everything = Samples(Store(sources), np.arange(len(views)))
    if not (present := graph.present(everything)).all():
        raise DataError(
            f"Rows {listing(everything.rows[~present])} have no cue at all, so nothing can be said of them."
        )
    check_missing(graph, everything)
    needs = list(find_all(Features, fitted, always_consulted=True))

    def run(block: slice) -> Result:
        samples = Samples(Store(sources), everything.rows[block])
        with progress.watching(None):
            samples.fetch(needs)
            result = function(samples)
        advance(len(samples))
        return result

    with progress.stage("Predicting", len(views)) as advance:
        return parallel_map(run, blocks(len(views), rows_at_once))


def forget_unused_samples(fitted: object) -> None:
    """Cut each reference down to the samples that some machine compares with: for SVMs, the support vectors."""
    used = defaultdict(list)
    for probe in find_all(Comparisons, fitted):
        used[probe.reference].append(probe.rows)
    for reference, rows in used.items():
        reference.retain(np.unique(np.concatenate(rows)))


def branch_weights(graph: Fusion, integrator: Integrator) -> dict[str, float]:
    shares = integrator.shares()
    total = sum(shares.values())
    return {name: float(shares.get(name, 0) / total) if total else 1 / len(graph.branches) for name in graph.branches}


def _coverage(graph: Fusion, integrator: Integrator, samples: Samples) -> Array:
    """The share of the evidence that each sample has. A light branch still counts when it is all there is."""
    weights, members, coverage = branch_weights(graph, integrator), integrator.members(), np.zeros(len(samples))
    for name, node in graph.branches.items():
        if isinstance(node, Fusion) and isinstance(member := members.get(name), Integrator):
            share = _coverage(node, member, samples)
        else:
            share = node.present(samples)
        coverage += share * (weights[name] + 1 / len(weights)) / 2
    return coverage
