"""A trained graph. It predicts without scikit-learn, and it is what a model file holds."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar

import attrs
import numpy as np

from cuefusion.arrays import Array, blocks
from cuefusion.contracts.abilities import SkipsCues, able, members_of
from cuefusion.contracts.faults import blaming
from cuefusion.contracts.input_kind import Input, InputKind
from cuefusion.contracts.integrator import Integrator
from cuefusion.contracts.reading import read_sources
from cuefusion.contracts.samples import Samples
from cuefusion.contracts.walk import find_all, parts_of
from cuefusion.engine.calibration import Calibration
from cuefusion.engine.column_names import ColumnNames, named_as_trained
from cuefusion.engine.features import Features, extract_together
from cuefusion.errors import DataError, PluginError, listing
from cuefusion.graph.branch import Fusion
from cuefusion.graph.checks import check_missing
from cuefusion.runtime import progress
from cuefusion.runtime.threads import parallel_map
from cuefusion.samples.views import as_views

Result = TypeVar("Result")

_ROWS_AT_ONCE = 256


@attrs.frozen(eq=False)
class Prediction:
    margins: Array
    """With a column for each class, and largest for the predicted one."""
    calibrated: Array
    """A classifier's probabilities, or a detector's scores less its threshold."""
    coverage: Array
    """The share of the evidence that each sample has."""


@attrs.frozen(eq=False)
class Model:
    graph: Fusion
    kinds: dict[Input, InputKind]
    classes: Array
    integrator: Integrator
    calibration: Calibration
    rank: int | None
    """Of the Gram matrices on the low-rank path. None if training took the exact path."""
    column_names: ColumnNames | None = None
    """All that each DataFrame had in training, read or not. Files of format 1 have no record of them."""

    saved_as = "model"

    @property
    def held_out(self) -> Any:
        """What the calibration kept of the training samples' out-of-fold answers."""
        return self.calibration.held_out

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
        if self.calibration.priors is not None:
            margins = self.calibration.priors(margins)
        if (unknown := np.isnan(margins)).any():
            if unknown.all(axis=1).any():
                rows = listing(samples.rows[unknown.all(axis=1)])
                raise DataError(f"The integrator {self.integrator} has no margins for rows {rows}.")
            # A class that none of a sample's cues was trained on comes last.
            margins = np.where(unknown, np.nanmin(margins, axis=1, keepdims=True) - 1, margins)
        coverage = coverage_of(self.graph, self.integrator, samples)
        return Prediction(margins, self.calibration(margins, coverage), coverage)

    def stream(
        self, data: Any, function: Callable[[Samples], Result], rows_at_once: int = _ROWS_AT_ONCE
    ) -> list[Result]:
        """Apply `function` to new data a block at a time, so that memory does not grow with the number of samples."""
        views = named_as_trained(as_views(data), self.kinds, self.column_names)
        everything = Samples(read_sources(views, self.kinds), np.arange(len(views)))
        if not (present := self.graph.present(everything)).all():
            rows = listing(everything.rows[~present])
            raise DataError(f"Rows {rows} have no cue at all, so nothing can be said of them.")
        check_missing(self.graph, everything)

        def run(block: slice) -> Result:
            samples = Samples(everything.sources, everything.rows[block])
            with progress.watching(None):
                extract_together(self._always_needed, samples)
                result = function(samples)
            advance(len(samples))
            return result

        with progress.stage("Predicting", len(views)) as advance:
            return parallel_map(run, blocks(len(views), rows_at_once))

    @cached_property
    def _always_needed(self) -> list[Features]:
        def consulted(value: Any) -> Iterable[Any]:
            return value.always_consulted() if able(value, SkipsCues) else parts_of(value)

        return list(find_all(Features, self.integrator, consulted))


def branch_weights(graph: Fusion, integrator: Integrator) -> dict[str, float]:
    shares = integrator.shares()
    total = sum(shares.values())
    return {name: float(shares.get(name, 0) / total) if total else 1 / len(graph.branches) for name in graph.branches}


def coverage_of(graph: Fusion, integrator: Integrator, samples: Samples) -> Array:
    """The share of the evidence that each sample has. A light branch still counts when it is all there is."""
    weights, members, coverage = branch_weights(graph, integrator), members_of(integrator), np.zeros(len(samples))
    for name, node in graph.branches.items():
        if isinstance(node, Fusion) and isinstance(member := members.get(name), Integrator):
            share = coverage_of(node, member, samples)
        else:
            share = node.present(samples)
        coverage += share * (weights[name] + 1 / len(weights)) / 2
    return coverage
