"""Recipes: graphs as TOML, read and written without loss."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import tomli_w

from cuefusion.components.component import Component, changed_settings, settings
from cuefusion.errors import GraphError, PluginError, suggestion
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.registry import registry

OPTIONS = ("cv", "class_weight", "random_state")


@attrs.frozen
class Recipe:
    graph: Fusion
    options: dict[str, Any] = attrs.Factory(dict)
    """Any of the estimator's `OPTIONS`."""


def read_recipe(recipe: str | PathLike[str]) -> Recipe:
    """The recipe with this registered name, or in this TOML file."""
    try:
        table = _without_empty_tables(tomllib.loads(recipe_text(recipe)))
        options = {key: table.pop(key) for key in OPTIONS if key in table}
        return Recipe(_fusion(table, (), OPTIONS), options)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise GraphError(f"The recipe {recipe} is not valid TOML: {error}") from error


def recipe_text(recipe: str | PathLike[str]) -> str:
    path = Path(recipe)
    if isinstance(recipe, str) and not path.suffix and len(path.parts) == 1:
        entry = registry().find("recipe", recipe)
        package, _, resource = entry.target.partition(":")
        try:
            return files(package).joinpath(resource).read_text("utf-8")
        except (Exception, SystemExit) as error:
            raise PluginError(f"The recipe {entry.qualified_name!r} failed to load: {error}") from error
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise GraphError(f"The recipe {recipe} cannot be read: {error.strerror}.") from error


def write_recipe(recipe: Recipe) -> str:
    return tomli_w.dumps(_as_toml(recipe.options) | _as_toml(recipe.graph))


def _fusion(table: Mapping[str, Any], path: tuple[str, ...], also_known: tuple[str, ...] = ()) -> Fusion:
    _refuse_unknown_keys(table, ("branches", "integrator", *also_known), path)
    if not isinstance(branches := table.get("branches"), dict):
        raise GraphError(f"{_place(path)} needs at least one [{'.'.join((*path, 'branches'))}.NAME] table.")
    nodes = {name: _node(node or {}, (*path, "branches", name)) for name, node in branches.items()}
    return _made(Fusion, {**table, "branches": nodes}, path)


def _node(table: object, path: tuple[str, ...]) -> Branch | Fusion:
    if not isinstance(table, dict):
        raise GraphError(f"{_place(path)} must be a table, with keys such as cue and kernel.")
    if "branches" in table or "integrator" in table:
        return _fusion(table, path)
    _refuse_unknown_keys(table, (*attrs.fields_dict(Branch), "branches"), path)
    return _made(Branch, table, path)


def _made(cls: type, table: Mapping[str, Any], path: tuple[str, ...]) -> Any:
    try:
        return cls(**{key: value for key, value in table.items() if value is not None})
    except (GraphError, TypeError) as error:
        raise GraphError(f"{_place(path)}: {error.args[0]}") from error


def _refuse_unknown_keys(table: Mapping[str, Any], known: tuple[str, ...], path: tuple[str, ...]) -> None:
    for key in table:
        if key not in known:
            raise GraphError(f"{_place(path)} has the unknown key {key!r}. {suggestion(key, known)}")


def _place(path: tuple[str, ...]) -> str:
    return f"[{'.'.join(path)}] in the recipe" if path else "The recipe"


def _without_empty_tables(table: dict[str, Any]) -> dict[str, Any]:
    """TOML has no null, so an empty table stands for None."""
    return {
        key: (_without_empty_tables(value) or None) if isinstance(value, dict) else value
        for key, value in table.items()
    }


def _as_toml(value: Any) -> Any:
    if isinstance(value, Component):
        if (entry := registry().entry_of(type(value))) is None or value.refusal_to_save():
            raise GraphError(f"The {value.kind} {value} cannot go into a recipe: {value.refusal_to_save()}.")
        changed = _as_toml(changed_settings(value))
        return {"name": entry.qualified_name, **changed} if changed else entry.qualified_name
    if isinstance(value, Branch | Fusion):
        return _as_toml({key: item for key, item in settings(value).items() if item is not None})
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            raise GraphError(f"A recipe's keys are text, so it cannot hold {value!r}.")
        return {key: _as_toml(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_as_toml(item) for item in value]
    if isinstance(value, PathLike):
        return str(value)
    return {} if value is None else value
