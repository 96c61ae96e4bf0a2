"""Any scikit-learn classifier as a learner."""

from typing import Any, Self

import attrs
import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from cuefusion.api import Array, BaseLearner, Batch, Reads, Task, learned

# Forests and neighbours give probabilities of exactly 0, whose logarithm would let one cue veto a class.
_LEAST_PROBABILITY = 1e-3


@attrs.frozen
class SklearnLearner(BaseLearner):
    """A scikit-learn classifier. Giving one as a branch's learner wraps it in this (Nilsback and Caputo, section 2.3).

    Margins are its `decision_function`, or else the logarithm of its `predict_proba`, or else 1 for the predicted
    class. A one-against-one machine (`SVC`, or what a `OneVsOneClassifier` wraps) is trained for each class against
    the rest, since its own scores are counts of votes. Weights go to the last step of a `Pipeline`, and a classifier
    that takes none is fitted without. With kernel="precomputed" it reads the branch's kernel, and with
    metric="precomputed" the distances. A model that has one can be pickled, but not saved.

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
        path, last = _last_step(estimator)
        if in_pairs := isinstance(last, OneVsOneClassifier):
            last = last.estimator
            estimator = estimator.set_params(**{path.removesuffix("__"): last}) if path else last
            path, last = _last_step(estimator)
        parameters = estimator.get_params()
        unseeded = [name for name, value in parameters.items() if name.endswith("random_state") and value is None]
        estimator.set_params(**dict.fromkeys(unseeded, task.seed))
        options = {f"{path}sample_weight": task.weights} if np.ptp(task.weights) and _takes_weights(last) else {}
        votes = task.n_classes > 2 and (in_pairs or any(key.endswith("decision_function_shape") for key in parameters))
        targets = [task.labels == label for label in range(task.n_classes)] if votes else [task.labels]
        machines = [_for_target(estimator, target, task).fit(data, target, **options) for target in targets]
        return attrs.evolve(self, machines_=machines)

    def margins(self, data: Batch) -> Array:
        return np.column_stack([_scores(machine, data) for machine in self.machines_])


def _last_step(estimator: Any, path: str = "") -> tuple[str, Any]:
    """The classifier at the end of any pipelines, and the prefix of its parameters."""
    if not isinstance(estimator, Pipeline):
        return path, estimator
    name, step = estimator.steps[-1]
    return _last_step(step, f"{path}{name}__")


def _takes_weights(estimator: Any) -> bool:
    """An ensemble hands its weights on, so its members must take them too."""
    members = [
        value for value in estimator.get_params().values() if hasattr(value, "fit") and hasattr(value, "predict")
    ]
    return all(has_fit_parameter(each, "sample_weight") for each in (estimator, *members))


def _for_target(estimator: Any, target: Array, task: Task) -> Any:
    """A clone whose own class weights name the values of `target`, where the user's name labels."""
    machine = clone(estimator)
    # These give labels of their own to what they wrap.
    if isinstance(_last_step(machine)[1], OneVsRestClassifier | OutputCodeClassifier):
        return machine
    for name, given in machine.get_params().items():
        if name.endswith("class_weight") and isinstance(given, dict):
            weights = np.array([_weight_of(label, given) for label in task.classes])[task.labels]
            machine.set_params(**{name: {int(value): weights[target == value].mean() for value in np.unique(target)}})
    return machine


def _weight_of(label: Any, given: dict[Any, float]) -> float:
    """A tree's node has tuples of labels as its classes."""
    if isinstance(label, tuple):
        return float(np.mean([_weight_of(member, given) for member in label]))
    return given.get(label, 1.0)


def _scores(machine: Any, data: Batch) -> Array:
    if hasattr(machine, "decision_function"):
        return machine.decision_function(data)
    if hasattr(machine, "predict_proba"):
        return np.log(machine.predict_proba(data) + _LEAST_PROBABILITY)
    return machine.predict(data)[:, None] == machine.classes_
