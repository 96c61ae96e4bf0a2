"""Any scikit-learn classifier as a learner."""

from typing import Any, Self

import attrs
import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import has_fit_parameter

from cuefusion.api import Array, BaseLearner, Batch, GraphError, Reads, Task, learned

# Forests and neighbours give probabilities of exactly 0, whose logarithm would let one cue veto a class.
_LEAST_PROBABILITY = 1e-3


@attrs.frozen
class SklearnLearner(BaseLearner):
    """A scikit-learn classifier. Giving one as a branch's learner wraps it in this (Nilsback and Caputo, section 2.3).

    Margins are its `decision_function`, or else the logarithm of its `predict_proba`, or else 1 for the predicted
    class. A one-against-one machine such as `SVC` is trained for each class against the rest, since its own scores
    are counts of votes. With kernel="precomputed" it reads the branch's kernel, and with metric="precomputed" the
    distances. A model that has one can be pickled, but not saved.

    Parameters
    ----------
    estimator : scikit-learn classifier, optional
        Logistic regression by default. It is cloned for each fit, and gets the model's seed unless it has its own.
    """

    estimator: Any = None

    machines_: list[Any] = learned()
    """One for all the classes, or one for each."""

    @property
    def reads(self) -> Reads:
        if getattr(self.estimator, "kernel", None) == "precomputed":
            return "kernel"
        return "distance" if getattr(self.estimator, "metric", None) == "precomputed" else "features"

    def refusal_to_save(self) -> str:
        return "a model file holds no scikit-learn objects, since they change between versions; pickle the model"

    def fit(self, data: Batch, task: Task) -> Self:
        estimator = LogisticRegression(max_iter=1000) if self.estimator is None else clone(self.estimator)
        parameters = estimator.get_params()
        unseeded = [name for name, value in parameters.items() if name.endswith("random_state") and value is None]
        estimator.set_params(**dict.fromkeys(unseeded, task.seed))
        options = {"sample_weight": task.weights} if np.ptp(task.weights) else {}
        if options and not has_fit_parameter(estimator, "sample_weight"):
            raise GraphError(f"class_weight cannot reach {estimator}, whose fit takes no sample_weight.")
        votes = task.n_classes > 2 and any(name.endswith("decision_function_shape") for name in parameters)
        targets = [task.labels == label for label in range(task.n_classes)] if votes else [task.labels]
        return attrs.evolve(self, machines_=[clone(estimator).fit(data, target, **options) for target in targets])

    def margins(self, data: Batch) -> Array:
        return np.column_stack([_scores(machine, data) for machine in self.machines_])


def _scores(machine: Any, data: Batch) -> Array:
    if hasattr(machine, "decision_function"):
        return machine.decision_function(data)
    if hasattr(machine, "predict_proba"):
        return np.log(machine.predict_proba(data) + _LEAST_PROBABILITY)
    return machine.predict(data)[:, None] == machine.classes_
