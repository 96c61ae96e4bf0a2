"""The scikit-learn outlier detector around a graph."""

from __future__ import annotations

from numbers import Real
from os import PathLike
from typing import Any, Self, cast

import attrs
import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.validation import check_is_fitted

from cuefusion.arrays import Array
from cuefusion.contracts.abilities import handles_one_class
from cuefusion.contracts.component import resolve, settings
from cuefusion.contracts.fingerprints import fingerprint
from cuefusion.contracts.integrator import Integrator
from cuefusion.contracts.learner import BaseLearner
from cuefusion.engine.calibration import AlarmThreshold
from cuefusion.engine.model import Model
from cuefusion.engine.one_class import OneClass
from cuefusion.errors import GraphError
from cuefusion.estimators.estimator import GraphEstimator
from cuefusion.graph.branch import DEFAULT_INTEGRATOR, DEFAULT_LEARNER, Branch, Fusion
from cuefusion.graph.checks import fitting
from cuefusion.graph.recipes import read_recipe
from cuefusion.samples.views import Views

_DEFAULT_LEARNER = "cuefusion:one-class-svm"


@attrs.define(slots=False, eq=False, repr=False)
class FusionDetector(OutlierMixin, GraphEstimator):  # type: ignore[misc]
    """Learn what good samples look like from those alone, by fusing several cues, and flag the ones that differ.

    Parameters
    ----------
    branches : dict of Branch, optional
        As for `FusionClassifier`. The default learner, `svm`, stands for `one-class-svm`.
    integrator : Integrator or registered name, optional
        `das` sums the margins of a machine for each cue. `kernel-sum` trains one machine on the sum of their kernels.
    false_alarm_rate : float
        The share of new good samples to flag. The threshold is this quantile of the out-of-fold scores.
    cv : int
        The number of inner folds.
    random_state : int
    n_jobs : int, optional
        The number of threads. By default, one for each core.

    Examples
    --------
    >>> good = np.random.default_rng(0).normal(size=(200, 4))
    >>> detector = FusionDetector({"left": Branch(columns=[0, 1]), "right": Branch(columns=[2, 3])}).fit(good)
    >>> detector.predict([[0, 0, 0, 0], [5, 5, 5, 5]]).tolist()
    [1, -1]
    """

    false_alarm_rate: float = attrs.field(default=0.05, kw_only=True)

    _saved_as = "detector"
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    @classmethod
    def from_recipe(cls, recipe: str | PathLike[str], **parameters: Any) -> Self:
        """The detector on a recipe's cues and kernels. What the recipe has for two classes or more is left out."""
        read = read_recipe(recipe)
        graph = _for_one_class(read.graph)
        options = {name: value for name, value in read.options.items() if name in cls._get_param_names()}
        return cls(graph.branches, graph.integrator, **options).set_params(**parameters)

    def fit(self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None) -> Self:
        """Train on good samples: images, a table, or `Views`. `y` is ignored, and no inner split parts a group.

        With weights, `false_alarm_rate` is a share of the weight. A sample of weight 0 is left out.
        """
        if not isinstance(self.false_alarm_rate, Real) or not 0 < self.false_alarm_rate < 1:
            raise GraphError(f"false_alarm_rate lies between 0 and 1, and cannot be {self.false_alarm_rate!r}.")
        views = self._views(X)
        with self._working():
            problem = self._problem(OneClass(float(self.false_alarm_rate)), views, None, groups, sample_weight)
            return self._adopt(problem.train(self.cv, self.random_state))

    def predict(self, X: Any) -> Array:
        """1 for a good sample, and -1 for an alarm."""
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def decision_function(self, X: Any) -> Array:
        """`score_samples` less `offset_`: negative for an alarm."""
        return self.score_samples(X) - self.offset_

    def score_samples(self, X: Any) -> Array:
        """Fused margins, higher for samples that are more like the training samples."""
        check_is_fitted(self)
        with self._working():
            return self.model_.predict(X, lambda prediction: prediction.margins[:, 0])

    def _graph(self, views: Views) -> Fusion:
        graph = self.as_fusion(views).plain() if self.branches is None else self.as_fusion(views)
        if self.branches is not None or self.integrator is not None:
            _refuse_what_needs_classes(
                graph if self.branches is not None else Fusion({"any": Branch()}, self.integrator)
            )
        for path, branch in graph.leaves():
            if branch.cue.reads_labels:
                raise GraphError(
                    f"The branch {'.'.join(path)!r} has the cue {branch.cue}, which needs labels. "
                    "For a transformer that does not, give TransformerCue(transformer, supervised=False)."
                )
        return _for_one_class(graph)

    def _adopt(self, model: Model) -> Self:
        self.offset_ = cast(AlarmThreshold, model.calibration).threshold
        return super()._adopt(model)


def _refuse_what_needs_classes(node: Branch | Fusion) -> None:
    """The default learner is let through, since nobody need have asked for it."""
    parts = [node.learner] if isinstance(node, Branch) else [node.integrator, *settings(node.integrator).values()]
    default = fingerprint(resolve("learner", DEFAULT_LEARNER))
    for part in parts:
        if isinstance(part, BaseLearner | Integrator) and not handles_one_class(part) and fingerprint(part) != default:
            fits = fitting(part.kind, handles_one_class)
            raise GraphError(f"The {part.kind} {part} needs two classes or more. {fits}")
    for child in node.branches.values() if isinstance(node, Fusion) else ():
        _refuse_what_needs_classes(child)


def _for_one_class(graph: Fusion) -> Fusion:
    """The graph with the default in place of each learner and integrator that needs two classes."""
    integrator = graph.integrator if handles_one_class(graph.integrator) else resolve("integrator", DEFAULT_INTEGRATOR)
    branches = {
        name: _with_one_class_learners(node) if isinstance(node, Branch) else _for_one_class(node)
        for name, node in graph.branches.items()
    }
    return Fusion(branches, _with_one_class_learners(integrator))


def _with_one_class_learners(value: Any) -> Any:
    unfit = [
        name
        for name, setting in settings(value).items()
        if isinstance(setting, BaseLearner) and not handles_one_class(setting)
    ]
    return attrs.evolve(value, **dict.fromkeys(unfit, _DEFAULT_LEARNER))
