"""What the estimators have in common: a graph as parameters that scikit-learn can get, set and clone."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from numbers import Integral
from os import PathLike
from typing import Any, ClassVar, Self

import attrs
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cuefusion.contracts.component import resolve
from cuefusion.engine.labels import checked_weights
from cuefusion.engine.model import Model
from cuefusion.engine.problem import Problem
from cuefusion.engine.target import BaseTarget
from cuefusion.errors import GraphError, suggestion
from cuefusion.estimators.diagram import diagram
from cuefusion.estimators.outline import headline, outline
from cuefusion.estimators.parameters import nested_parameters, with_parameter
from cuefusion.graph.branch import DEFAULT_INTEGRATOR, Fusion, as_node, as_nodes
from cuefusion.graph.defaults import default_graph
from cuefusion.graph.recipes import OPTIONS, Recipe, read_recipe, write_recipe
from cuefusion.persistence.model_file import write_model
from cuefusion.persistence.schema import Saved
from cuefusion.runtime.execution import executing
from cuefusion.samples.views import Views, as_views

_OF_THIS_MACHINE = ("n_jobs", "memory", "cache", "scheduler")


@attrs.define(slots=False, eq=False, repr=False)
class GraphEstimator(BaseEstimator):  # type: ignore[misc]
    branches: Mapping[str, Any] | None = None
    integrator: Any = None
    recipes: Sequence[str | PathLike[str]] | str | None = attrs.field(default=None, kw_only=True)
    kinds: Mapping[str, str] | None = attrs.field(default=None, kw_only=True)
    cv: int = attrs.field(default=5, kw_only=True)
    random_state: Any = attrs.field(default=0, kw_only=True)
    n_jobs: int | None = attrs.field(default=None, kw_only=True)
    memory: float | None = attrs.field(default=None, kw_only=True)
    cache: str | PathLike[str] | None = attrs.field(default=None, kw_only=True)
    scheduler: str | None = attrs.field(default=None, kw_only=True)

    _default_integrator: ClassVar[str] = DEFAULT_INTEGRATOR
    _saved_as: ClassVar[str]

    @classmethod
    def from_recipe(cls, recipe: str | PathLike[str], **parameters: Any) -> Self:
        """The estimator of a registered recipe or a TOML file. `parameters` are as for `set_params`."""
        read = read_recipe(recipe)
        return cls(read.graph.branches, read.graph.integrator, **read.options).set_params(**parameters)

    def to_recipe(self) -> str:
        """This estimator's graph and options as TOML."""
        graph = self.model_.graph if self.branches is None and hasattr(self, "model_") else self.as_fusion()
        defaults = attrs.fields_dict(type(self))
        options = {
            name: getattr(self, name)
            for name in OPTIONS
            if name in defaults and getattr(self, name) != defaults[name].default
        }
        return write_recipe(Recipe(graph, options))

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file for `cuefusion.load`. An existing file is replaced only by a whole new one."""
        check_is_fitted(self)
        parameters = {
            name: value for name, value in self.get_params(deep=False).items() if name not in _OF_THIS_MACHINE
        }
        parameters["branches"] = None if self.branches is None else as_nodes(self.branches)
        if self.recipes:  # A recipe's file need not be where the model is opened.
            graph = self.model_.graph
            parameters |= {"recipes": None, "branches": graph.branches, "integrator": graph.integrator}
        if not isinstance(self.random_state, Integral):
            parameters["random_state"] = None
        write_model(Saved(self._saved_as, parameters, self.model_), path)

    def as_fusion(self, views: Views | None = None) -> Fusion:
        """The graph that the parameters describe. Without branches, it is the one that suits `views`."""
        if self.branches is None and views is not None:
            graph = default_graph(views, self._recipes)
            return graph if self.integrator is None else graph.fused_by(self.integrator)
        if self.recipes:
            raise GraphError("`recipes` replace the default branches for some data, so they cannot go with `branches`.")
        graph = Fusion(self.branches, self.integrator or self._default_integrator)
        if clashes := set(graph.branches) & set(self._get_param_names()):
            raise GraphError(f"A branch cannot be named {clashes.pop()!r}, which is a parameter of the estimator.")
        return graph

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, also each branch and every setting below it, such as `color__kernel__gamma`."""
        parameters = super().get_params(deep=False)
        if deep:
            for name, value in self._components().items():
                parameters.setdefault(name, value)
                parameters.update(nested_parameters(value, name))
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        own = self._get_param_names()
        # Whole values go first, so that the settings below them apply to the new ones.
        for key in sorted(parameters, key=lambda key: (key not in own, key.count("__"))):
            if key in own:
                setattr(self, key, parameters[key])
                continue
            name, _, path = key.partition("__")
            if name not in (components := self._components(strict=True)):
                raise GraphError(
                    f"Invalid parameter {name!r} for {type(self).__name__}. {suggestion(name, [*own, *components])}"
                )
            value = with_parameter(components[name], path, parameters[key]) if path else as_node(parameters[key])
            if name == "integrator":
                self.integrator = value
            else:
                self.branches = {**(self.branches or {}), name: value}
        return self

    def _adopt(self, model: Model) -> Self:
        """Become fitted."""
        self.model_, self.integrator_, self.weights_ = model, model.integrator, model.weights
        tables = {input.view: kind.n_features for input, kind in model.kinds.items() if kind.n_features}
        names = model.column_names or {}
        widths = tables or {view: len(columns) for view, columns in names.items()}
        for stale in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        if len(widths) == 1:
            view, self.n_features_in_ = widths.popitem()
            if view in names:
                self.feature_names_in_ = np.array(names[view], dtype=object)
        return self

    def _problem(self, target: BaseTarget, views: Views, y: Any, groups: Any, sample_weight: Any = None) -> Problem:
        """The checked arguments of `fit`. A sample of weight 0 has no say in the default graph either."""
        counted = checked_weights(sample_weight, len(views)) > 0
        graph = self._graph(views if counted.all() else views[counted])
        return Problem.pose(graph, target, views, y, groups, sample_weight, is_default=self.branches is None)

    def _graph(self, views: Views) -> Fusion:
        return self.as_fusion(views)

    @property
    def _recipes(self) -> list[str | PathLike[str]]:
        return [self.recipes] if isinstance(self.recipes, str | PathLike) else list(self.recipes or ())

    def _views(self, X: Any) -> Views:
        """The training data, with the kinds that were stated for it."""
        return as_views(X).stating(self.kinds)

    def _working(self) -> AbstractContextManager[None]:
        """The context for any heavy work."""
        return executing(self.n_jobs, self.memory, self.cache, self.scheduler)

    def _components(self, strict: bool = False) -> dict[str, Any]:
        try:
            integrator = resolve("integrator", self._default_integrator if self.integrator is None else self.integrator)
            return {**({} if self.branches is None else as_nodes(self.branches)), "integrator": integrator}
        except GraphError:
            # scikit-learn lists the parameters of invalid estimators too, and expects `fit` to complain.
            if strict:
                raise
            return {}

    def _repr_html_inner(self) -> str:
        """In a notebook, a fitted model draws its graph."""
        if not hasattr(self, "model_"):
            return super()._repr_html_inner()
        return diagram(outline(self.model_), headline(self.model_))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        drawn = {"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {}
        return {"text/plain": repr(self), **drawn}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.three_d_array = True
        return tags
