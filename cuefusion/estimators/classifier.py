"""The scikit-learn classifier around a graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import attrs
import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from cuefusion.arrays import Array
from cuefusion.contracts.detections import Detection
from cuefusion.engine.classes import Classes
from cuefusion.engine.labels import checked_labels, checked_weights, refusing_weights_as_groups
from cuefusion.engine.model import Model, Prediction
from cuefusion.engine.unseen import seen_labels
from cuefusion.estimators.abstention import abstains
from cuefusion.estimators.estimator import GraphEstimator
from cuefusion.estimators.explanation import Explanation, decision_scores, explain
from cuefusion.estimators.locating import locate
from cuefusion.samples.views import as_views


@attrs.define(slots=False, eq=False, repr=False)
class FusionClassifier(ClassifierMixin, GraphEstimator):  # type: ignore[misc]
    """Classify by fusing several cues.

    Parameters
    ----------
    branches : dict of Branch or FusionClassifier, optional
        Without it, each view or column of the data gets the branches that suit its kind. A nested classifier
        gives its branches and its integrator; folds, class weights and seed are the outermost one's.
    integrator : Integrator or registered name, optional
    recipes : list of names or paths, optional
        In place of `branches`: each replaces the default for the kind of input that its cues take.
    kinds : dict, optional
        What some columns or views are, where the guess is wrong, such as {"zip": "categories", "serial": "id"}.
    cv : int
        The number of inner folds, on which weights, kernel widths and calibration are fitted.
    class_weight : dict or "balanced", optional
    random_state : int
        The same seed gives the same model on any number of threads.
    n_jobs : int, optional
        The number of threads. By default, one for each core.
    memory : float, optional
        Gigabytes for Gram matrices: 3, or half of the machine's or container's memory if that is less. Past that,
        training takes the low-rank path.
    cache : path, optional
        A folder that keeps image features between runs.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the heavy work.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from cuefusion import Branch
    >>> X, y = load_wine(return_X_y=True)
    >>> model = FusionClassifier({"first": Branch(columns=slice(6)), "rest": Branch(columns=slice(6, None))})
    >>> model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    class_weight: dict[Any, float] | str | None = attrs.field(default=None, kw_only=True)

    _saved_as = "classifier"
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    @refusing_weights_as_groups
    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Train on images (paths, PIL images or arrays), a table, or `Views`.

        No inner split parts a group, or samples that are copies of each other. Only the ratios of the weights count,
        and a sample of weight 0 is left out.
        """
        views = self._views(X)
        with self._working():
            problem = self._problem(Classes(self.class_weight), views, y, groups, sample_weight)
            return self._adopt(problem.train(self.cv, self.random_state))

    def predict(self, X: Any) -> Array:
        best = self._predict(X, lambda prediction: prediction.margins.argmax(axis=1))
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Array:
        """Calibrated probabilities, with a column for each of `classes_`."""
        return self._predict(X, lambda prediction: prediction.calibrated)

    def decision_function(self, X: Any) -> Array:
        """Fused margins, with a column for each class; for two classes, one value that is positive for the second."""
        return self._predict(X, lambda prediction: decision_scores(prediction.margins))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the samples that `predict` gets right. Labels that training never saw are named."""
        check_is_fitted(self)
        views = as_views(X)
        views.check_order(labels=y, weights=sample_weight)
        labels, weights = checked_labels(y, len(views)), checked_weights(sample_weight, len(views))
        if not (counted := weights > 0).all():
            views, labels, weights = views[counted], labels[counted], weights[counted]
        seen_labels(labels, self.classes_)
        return float(np.average(self.predict(views) == labels, weights=weights))

    def predict_or_abstain(self, X: Any, error_rate: float) -> np.ma.MaskedArray[Any, Any]:
        """The labels of `predict`, with the doubtful ones masked so that at most `error_rate` of the rest are wrong.

        The threshold comes from the inner folds, so it holds for samples that are like the training ones.
        A sample that lacks more cues than those did needs a higher confidence.
        """
        columns = self._predict(X, lambda each: np.column_stack([each.calibrated, each.coverage]))
        probabilities, coverage = columns[:, :-1], columns[:, -1]
        doubtful = abstains(self.model_, probabilities.max(axis=1), coverage, error_rate)
        return np.ma.MaskedArray(self.classes_[probabilities.argmax(axis=1)], doubtful)

    def explain(self, X: Any, abstain: float | None = None) -> Explanation:
        """Each cue's contribution and own vote. `abstain` is an error rate, as for `predict_or_abstain`."""
        check_is_fitted(self)
        with self._working():
            return explain(self.model_, X, abstain)

    def locate(self, X: Any) -> list[list[Detection]]:
        """For each scene, the objects found in it, best first. The best candidate is there even if not `accepted`.

        The graph needs an integrator that can locate, such as that of the `spatial` recipe.
        """
        check_is_fitted(self)
        with self._working():
            return locate(self.model_, X)

    def _predict(self, X: Any, keep: Callable[[Prediction], Array]) -> Array:
        check_is_fitted(self)
        with self._working():
            return self.model_.predict(X, keep)

    def _adopt(self, model: Model) -> Self:
        self.classes_, self.n_landmarks_ = model.classes, model.rank
        return super()._adopt(model)
