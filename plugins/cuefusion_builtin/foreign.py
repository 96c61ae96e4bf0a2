"""What the adapters need to know about a scikit-learn estimator, most of all about one that is already fitted."""

import copy
from typing import Any

import attrs
import numpy as np

from cuefusion.api import Array, DataError, listing

# Forests and neighbours give probabilities of exactly 0, whose logarithm would let one cue veto a class.
_LEAST_PROBABILITY = 1e-3


@attrs.frozen
class Scores:
    """A frozen classifier or outlier detector as a transformer, which gives its scores in its own order of classes."""

    frozen: Any

    def transform(self, data: Any) -> Array:
        return scores_of(self.frozen, data)


def scores_of(machine: Any, data: Any) -> Array:
    """A column for each class. Two classes, and one, may have a single score."""
    last = machine.steps[-1][1] if hasattr(machine, "steps") else machine
    in_pairs = getattr(last, "decision_function_shape", None) == "ovo" and len(machine.classes_) > 2
    if hasattr(machine, "decision_function") and not in_pairs:
        return machine.decision_function(data)
    if not hasattr(machine, "classes_"):
        return machine.score_samples(data) if hasattr(machine, "score_samples") else machine.predict(data)
    if hasattr(machine, "predict_proba"):
        return np.log(machine.predict_proba(data) + _LEAST_PROBABILITY)
    return machine.predict(data)[:, None] == machine.classes_


def is_frozen(estimator: Any) -> bool:
    return _is_a(estimator, "FrozenEstimator") or isinstance(estimator, Scores)


def is_search(estimator: Any) -> bool:
    return _is_a(estimator, "BaseSearchCV")


def thawed(estimator: Any) -> Any:
    """What a frozen estimator wraps, to look at and never to fit."""
    if isinstance(estimator, Scores):
        return thawed(estimator.frozen)
    return thawed(estimator.estimator) if is_frozen(estimator) else estimator


def parts_of(estimator: Any) -> list[Any]:
    """The estimator and all those within it, but for those within a frozen one."""
    if isinstance(estimator, list | tuple):
        return [part for item in estimator for part in parts_of(item)]
    if is_frozen(estimator):
        return [estimator]
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        return []
    settings = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
    return [estimator, *parts_of(list(settings.values()))]


def cloned(estimator: Any) -> Any:
    """A clone that another thread may fit. scikit-learn's would share frozen steps, to which pipelines write."""
    from sklearn.base import clone

    fresh = clone(estimator, safe=False)
    wrappers = {id(part): type(part)(part.estimator) for part in parts_of(fresh) if _is_a(part, "FrozenEstimator")}
    return copy.deepcopy(fresh, wrappers) if wrappers else fresh


def first_step(estimator: Any) -> Any:
    """What reads the data first. A frozen pipeline is one step."""
    if is_search(estimator):
        return first_step(estimator.estimator)
    return first_step(estimator.steps[0][1]) if _is_a(estimator, "Pipeline") else estimator


def selections(estimator: Any) -> list[Any]:
    """The columns that any `ColumnTransformer` within it picks: names, positions or functions."""
    pickers = [part for part in parts_of(estimator) if _is_a(part, "ColumnTransformer")]
    return [columns for picker in pickers for _, _, columns in picker.transformers]


def picks_by_name(estimator: Any) -> bool:
    def are_names(columns: Any) -> bool:
        ends = [columns.start, columns.stop] if isinstance(columns, slice) else np.ravel(columns).tolist()
        return callable(columns) or any(isinstance(end, str) for end in ends)

    return any(map(are_names, selections(estimator))) or any(map(fitted_names, parts_of(estimator)))


def knows_its_columns(estimator: Any) -> bool:
    """Whether it would go wrong if columns were dropped, moved, encoded or scaled on their way to it."""
    return bool(selections(estimator)) or any(map(is_frozen, parts_of(estimator)))


def own_columns(estimator: Any) -> tuple[str, ...] | None:
    """The only columns of a DataFrame that it reads, if it names them."""
    if not _is_a(first := first_step(estimator), "ColumnTransformer"):
        return fitted_names(estimator)
    names = [name for _, _, columns in first.transformers for name in np.ravel(columns).tolist()]
    are_all = first.remainder == "drop" and all(isinstance(name, str) for name in names)
    return tuple(dict.fromkeys(names)) if are_all and names else None


def needs_table(estimator: Any) -> bool:
    """Whether even a single column is a table to it, and not a list of texts or photos."""
    if is_frozen(first := first_step(estimator)):
        return getattr(thawed(first), "n_features_in_", None) == 1 or bool(fitted_names(first))
    return bool(selections(estimator))


def table_for(estimator: Any, frame: Any) -> Any:
    """A DataFrame as it was fitted on one, or would be: by name, or else as an array where positions are all it has."""
    if names := own_columns(estimator):
        if absent := [name for name in names if name not in frame.columns]:
            title = type(thawed(estimator)).__name__
            raise DataError(f"The {title} reads columns that its branch lacks: {listing(absent)}.")
        return frame[list(names)]
    if picks_by_name(estimator):
        return frame
    if all(dtype.kind in "biuf" for dtype in frame.dtypes):
        return frame.to_numpy(np.float64, copy=True, na_value=np.nan)
    return frame.to_numpy(object) if is_frozen(first_step(estimator)) else frame


def fitted_names(estimator: Any) -> tuple[str, ...] | None:
    """The columns of the DataFrame that a frozen estimator, or the frozen start of a pipeline, was fitted on."""
    names = getattr(thawed(first), "feature_names_in_", ()) if is_frozen(first := first_step(estimator)) else ()
    return tuple(map(str, names)) or None


def _is_a(estimator: Any, name: str) -> bool:
    """By the class's name, since scikit-learn is slow to import and a model of other cues does not need it."""
    return any(cls.__name__ == name and cls.__module__.startswith("sklearn.") for cls in type(estimator).__mro__)
