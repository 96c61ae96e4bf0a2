"""Nested parameters such as `color__kernel__gamma`, over immutable values that scikit-learn cannot set in place."""

from collections.abc import Iterator
from typing import Any

import attrs
from sklearn.base import clone

from cuefusion.contracts.component import Component, settings
from cuefusion.errors import GraphError, suggestion
from cuefusion.graph.branch import Branch, Fusion


def nested_parameters(value: object, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, child in _children(value).items():
        yield f"{prefix}__{name}", child
        yield from nested_parameters(child, f"{prefix}__{name}")


def with_parameter(value: Any, path: str, new: object) -> Any:
    """A copy of `value` in which the parameter at `path` is `new`."""
    if hasattr(value, "get_params"):
        return clone(value).set_params(**{path: new})
    name, _, rest = path.partition("__")
    if name not in (children := _children(value)):
        raise GraphError(f"Invalid parameter {name!r} for {value}. {suggestion(name, children)}")
    child = with_parameter(children[name], rest, new) if rest else new
    if isinstance(value, Fusion) and name in value.branches:
        return attrs.evolve(value, branches={**value.branches, name: child})
    return attrs.evolve(value, **{name: child})


def _children(value: object) -> dict[str, Any]:
    if hasattr(value, "get_params") and not isinstance(value, type):
        return value.get_params(deep=False)
    if isinstance(value, Fusion):
        return {**value.branches, "integrator": value.integrator}
    if isinstance(value, Branch):
        return settings(value) | ({} if value.learner.reads == "features" else {"kernel": value.effective_kernel})
    return settings(value) if isinstance(value, Component) else {}
