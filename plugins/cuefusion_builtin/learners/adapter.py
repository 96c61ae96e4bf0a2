"""Any scikit-learn classifier as a learner."""

from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from cuefusion.api import Array, BaseLearner, Batch, Branch, GraphError, Reads, Task, learned, take
from cuefusion_builtin.cues.adapters import TransformerCue
from cuefusion_builtin.cues.vector import Vector
from cuefusion_builtin.foreign import (
    Scores,
    cloned,
    first_step,
    is_frozen,
    is_search,
    knows_its_columns,
    parts_of,
    scores_of,
    table_for,
)
from cuefusion_builtin.frame_rows import FrameRow, frame_of
from cuefusion_builtin.learners.as_given import AsGiven
from cuefusion_builtin.learners.frozen import check_frozen, columns_for, margins_from


@attrs.frozen
class SklearnLearner(BaseLearner):
    """A scikit-learn classifier. Giving one as a branch's learner wraps it in this (Nilsback and Caputo, section 2.3).

    Margins are its `decision_function`, or else the logarithm of its `predict_proba`, or else 1 for the predicted
    class. A one-against-one machine (`SVC`, or what a `OneVsOneClassifier` wraps) is trained for each class against
    the rest, since its own scores are counts of votes. Weights go to the last step of a `Pipeline`, and a classifier
    that takes none is fitted on a draw by weight. With kernel="precomputed" it reads the branch's kernel, and with
    metric="precomputed" the distances. A model that has one can be pickled, but not saved.

    In a branch with the default cue, a `FrozenEstimator` gets its own columns untouched. So does a `Pipeline` that
    picks columns, starts with a vectorizer or has a frozen step.

    Parameters
    ----------
    estimator : scikit-learn classifier, optional
        Logistic regression by default. It is cloned for each fit, and gets the model's seed unless it has its own.
    reads_scores : bool
        Whether the cue has applied the frozen estimator already, so that only its classes remain to be matched.
    """

    estimator: Any = None
    reads_scores: bool = attrs.field(default=False, kw_only=True)

    machines_: list[Any] = learned()
    """One for all the classes, or one for each."""
    drawn_: Array | None = learned()
    """The training samples whose columns the machines read, if those were drawn by weight."""
    columns_: list[list[int]] = learned()
    """For each class, where a frozen estimator has its labels."""

    @property
    def reads(self) -> Reads:
        if is_frozen(self.estimator):
            return "features"
        if getattr(self.estimator, "kernel", None) == "precomputed":
            return "kernel"
        return "distance" if getattr(self.estimator, "metric", None) == "precomputed" else "features"

    @property
    def handles_one_class(self) -> bool:
        return is_frozen(self.estimator) and not hasattr(self.estimator, "classes_")

    def refusal_to_save(self) -> str:
        return "a model file holds no scikit-learn objects, since they change between versions; pickle the model"

    def adapted(self, branch: Branch) -> Branch:
        estimator = self.estimator
        if not isinstance(branch.cue, Vector) or branch.cue.scaling not in (("auto",), ("none",)):
            return branch
        if isinstance(estimator, Pipeline) and all(is_frozen(step) for _, step in estimator.steps):
            estimator = FrozenEstimator(estimator)
        if is_frozen(estimator):
            check_frozen(estimator)
            learner = SklearnLearner(estimator, reads_scores=True)
            return attrs.evolve(branch, cue=TransformerCue(Scores(estimator)), learner=learner)
        if any(map(is_frozen, parts_of(_classifier_of(estimator)))):
            raise GraphError(
                f"The learner {type(estimator).__name__} wraps a frozen estimator, which would not get its own columns "
                "and labels. Give the frozen estimator a branch of its own, or fit the whole and freeze that."
            )
        if knows_its_columns(estimator) or _starts_with_a_vectorizer(estimator):
            return attrs.evolve(branch, cue=AsGiven(estimator), learner=_OnSamples(estimator))
        return branch

    def check_classes(self, classes: Sequence[Any]) -> None:
        if is_frozen(self.estimator):
            check_frozen(self.estimator, classes)

    def fit(self, data: Batch, task: Task) -> Self:
        if is_frozen(self.estimator):
            return attrs.evolve(self, columns_=columns_for(self.estimator, task.classes))
        estimator = LogisticRegression(max_iter=1000) if self.estimator is None else clone(self.estimator)
        path, last = _last_step(estimator)
        if in_pairs := isinstance(last, OneVsOneClassifier):
            estimator = estimator.set_params(**{path.removesuffix("__"): last.estimator}) if path else last.estimator
        parameters = estimator.get_params()
        unseeded = [name for name, value in parameters.items() if name.endswith("random_state") and value is None]
        estimator.set_params(**dict.fromkeys(unseeded, task.seed))
        votes = task.n_classes > 2 and (in_pairs or any(key.endswith("decision_function_shape") for key in parameters))
        targets = [task.labels == label for label in range(task.n_classes)] if votes else [task.labels]
        machines = [_for_target(estimator, target, task) for target in targets]
        keys, drawn = _weight_keys(estimator, task.weights_given), None
        if keys is None and task.weights_given:
            rows = task.resampled()
            drawn = None if self.reads == "features" else rows
            data, targets = _columns(take(data, rows), drawn), [target[rows] for target in targets]
        options = dict.fromkeys(keys or (), task.weights) if np.ptp(task.weights) else {}
        # The user's setting holds on one thread only, and the model must not depend on which thread fits it.
        with config_context(enable_metadata_routing=False):
            for machine, target in zip(machines, targets, strict=True):
                machine.fit(self._input(data), target, **options)
        return attrs.evolve(self, machines_=machines, drawn_=drawn)

    def margins(self, data: Batch) -> Array:
        if is_frozen(self.estimator):
            scores = data if self.reads_scores else scores_of(self.estimator, data)
            return margins_from(self.estimator, scores, self.columns_)
        data = _columns(data, self.drawn_)
        return np.column_stack([scores_of(machine, self._input(data)) for machine in self.machines_])

    def _input(self, data: Batch) -> Any:
        return data

    def __str__(self) -> str:
        return "sklearn" if self.estimator is None else f"sklearn(estimator={' '.join(str(self.estimator).split())})"


@attrs.frozen
class _OnSamples(SklearnLearner):
    """One that reads its input itself, behind the cue `AsGiven`."""

    accepts = ("samples",)

    def _input(self, data: Batch) -> Any:
        """A copy, as a step may work in place."""
        if isinstance(data, list) and isinstance(data[0], FrameRow):
            return table_for(self.estimator, frame_of(data))
        return np.array(data) if isinstance(data, list) and isinstance(data[0], np.ndarray) else data.copy()


def _starts_with_a_vectorizer(estimator: Any) -> bool:
    """Those that take no matrix, as for texts or dicts."""
    first = first_step(estimator)
    return (
        type(first).__module__.startswith("sklearn.feature_extraction.") and not get_tags(first).input_tags.two_d_array
    )


def _columns(data: Batch, positions: Array | None) -> Batch:
    return data if positions is None else data[:, positions]


def _last_step(estimator: Any, path: str = "") -> tuple[str, Any]:
    """The classifier at the end of any pipelines, and the prefix of its parameters."""
    if not isinstance(estimator, Pipeline):
        return path, estimator
    name, step = estimator.steps[-1]
    return _last_step(step, f"{path}{name}__")


def _classifier_of(estimator: Any) -> Any:
    last = _last_step(estimator)[1]
    return _classifier_of(last.estimator) if is_search(last) else last


def _weight_keys(estimator: Any, are_given: bool) -> list[str] | None:
    """The arguments of `fit` that take weights, as any `set_fit_request` has it. None if the classifier takes none."""
    if isinstance(estimator, Pipeline):
        *before, (name, last) = estimator.steps
        if (own := _weight_keys(last, are_given)) is None:
            return None
        asking = [f"{name}__sample_weight" for name, step in before if _request(step) is True]
        return asking + [f"{name}__{key}" for key in own]
    if _request(estimator) is False:
        return []
    # A search hands its arguments on. In a draw, it would find copies on both sides of its splits.
    if are_given and is_search(estimator):
        return _weight_keys(estimator.estimator, are_given)
    # An ensemble hands its weights on too, so its members must take them.
    members = [each for each in estimator.get_params().values() if hasattr(each, "fit") and hasattr(each, "predict")]
    return (
        ["sample_weight"] if all(has_fit_parameter(each, "sample_weight") for each in (estimator, *members)) else None
    )


def _request(step: Any) -> object:
    """What the user set with `set_fit_request(sample_weight=...)`, or None."""
    fit = getattr(getattr(step, "_metadata_request", None), "fit", None)
    return getattr(fit, "requests", {}).get("sample_weight")


def _for_target(estimator: Any, target: Array, task: Task) -> Any:
    """A clone whose own class weights name the values of `target`, where the user's name labels."""
    machine = cloned(estimator)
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
