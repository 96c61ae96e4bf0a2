"""For plugins that compare graphs of their own choosing, as a paper's tables do."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.engine.classes import Classes
from cuefusion.engine.copies import find_copies
from cuefusion.estimators.classifier import FusionClassifier
from cuefusion.evaluation.trials import Outcome, run_trials
from cuefusion.graph.branch import Fusion


class Experiment:
    """Labelled samples, on which variants of a model's graph are trained and tested. Each cue is extracted once.

    >>> from sklearn.datasets import load_wine
    >>> from cuefusion import Branch
    >>> X, y = load_wine(return_X_y=True)
    >>> first, last = Branch(columns=[0]), Branch(columns=[-1])
    >>> experiment = Experiment(FusionClassifier({"first": first, "last": last}), X, y)
    >>> outcomes = experiment.run({"alone": Fusion({"last": last})}, test=np.arange(len(y)) % 2 == 0)
    >>> bool(np.mean(outcomes["alone"].place == 1) > 0.6)
    True
    """

    def __init__(self, model: FusionClassifier, X: Any, y: Any, groups: Any = None) -> None:
        self._model, views = model, model._views(X)
        self._problem = model._problem(Classes(model.class_weight), views, y, groups)

    def run(self, graphs: Mapping[Any, Fusion], test: Array) -> dict[Any, Outcome]:
        """Each graph's answers for the samples of this mask, after training on the others. Graphs share their work."""
        bound = {key: self._problem.prepared(graph) for key, graph in graphs.items()}
        held = test[self._problem.samples.rows]
        with self._model._working():
            split = np.flatnonzero(~held), np.flatnonzero(held)
            # Copies are sought among the training samples alone, as `fit` would seek them.
            training, groups = self._problem.take(~held), self._problem.groups.copy()
            copies = find_copies(training.graph, training.samples, training.labels)
            groups[~held] = training.with_copies_grouped(copies).groups
            return run_trials(
                attrs.evolve(self._problem, groups=groups), bound, [split], self._model.cv, self._model.random_state
            ).outcomes
