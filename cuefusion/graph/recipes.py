"""Recipes: graphs as TOML, read and written without loss."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import tomli_w

from cuefusion.contracts.component import Component, changed_settings, settings
from cuefusion.contracts.registry import registry
from cuefusion.errors import GraphError, PluginError, suggestion
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.runtime.inputs import protect

_OPTION_VALUES = {
    "cv": "the number of inner folds, at least 2",
    "class_weight": '"balanced" or a table of positive weights',
    "random_state": "a whole number from 0 to 2**32 - 1",
}
OPTIONS = tuple(_OPTION_VALUES)

MAX_NESTING = 16
MAX_CHARACTERS = 1_000_000
_MAX_TOML_DEPTH = 4 * MAX_NESTING
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_ENDLESS_KEY = re.compile(rf"(?:\.[ \t]*+{_KEY_PART}[ \t]*+){{{_MAX_TOML_DEPTH}}}")


@attrs.frozen
class Recipe:
    graph: Fusion
    options: dict[str, Any] = attrs.Factory(dict)
    """Any of the estimator's `OPTIONS`."""


def read_recipe(recipe: str | PathLike[str]) -> Recipe:
    """The recipe with this registered name, or in this TOML file."""
    try:
        table = _from_toml(tomllib.loads(recipe_text(recipe))) or {}
        options = {key: _option(key, table.pop(key)) for key in OPTIONS if key in table}
        return Recipe(_fusion(table, (), OPTIONS), options)
    except RecursionError as error:
        raise _too_deep() from error
    except UnicodeDecodeError as error:
        raise GraphError(f"The recipe {recipe} is not in UTF-8, as TOML must be.") from error
    except tomllib.TOMLDecodeError as error:
        raise GraphError(f"The recipe {recipe} is not valid TOML: {error}") from error


def recipe_text(recipe: str | PathLike[str]) -> str:
    if isinstance(recipe, str) and re.fullmatch(r"([\w.-]{2,}:)?[\w-]+", recipe):
        entry = registry().find("recipe", recipe)
        package, _, resource = entry.target.partition(":")
        try:
            return files(package).joinpath(resource).read_text("utf-8")
        except (Exception, SystemExit) as error:
            raise PluginError(f"The recipe {entry.qualified_name!r} failed to load: {error}") from error
    protect([recipe])
    try:
        with Path(recipe).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise GraphError(f"The recipe {recipe} cannot be read: {error.strerror}.") from error
    if len(text) > MAX_CHARACTERS:
        raise GraphError(f"The recipe {recipe} is over the limit of {MAX_CHARACTERS:,} characters.")
    # tomllib's time and memory grow with the square of a key's length.
    if _ENDLESS_KEY.search(text):
        raise _too_deep()
    return text


def write_recipe(recipe: Recipe) -> str:
    options = dict(recipe.options)
    if isinstance(weights := options.get("class_weight"), dict) and not all(isinstance(key, str) for key in weights):
        options["class_weight"] = list(weights.items())  # TOML's keys are text, so other labels go in pairs.
    return tomli_w.dumps(_as_toml(options) | _as_toml(recipe.graph))


def _option(name: str, value: Any) -> Any:
    match name, value:
        case ("cv", int()) if value >= 2:
            return value
        case ("random_state", None | int()) if 0 <= (value or 0) < 2**32:
            return value
        case ("class_weight", None | "balanced"):
            return value
        case ("class_weight", dict() | list()):
            with suppress(TypeError, ValueError):
                if all(0 < weight < np.inf for weight in dict(value).values()):
                    return dict(value)
    raise GraphError(f"In a recipe, {name} is {_OPTION_VALUES[name]}, and cannot be {value!r}.")


def _too_deep() -> GraphError:
    return GraphError(f"The recipe is nested beyond the limit of {MAX_NESTING} levels.")


def _fusion(table: Mapping[str, Any], path: tuple[str, ...], also_known: tuple[str, ...] = ()) -> Fusion:
    if len(path) >= 2 * MAX_NESTING:
        raise _too_deep()
    _refuse_unknown_keys(table, ("branches", "integrator", *also_known), path)
    if not isinstance(branches := table.get("branches"), dict):
        raise GraphError(f"{_place(path)} needs at least one [{'.'.join((*path, 'branches'))}.NAME] table.")
    nodes = {name: _node({} if node is None else node, (*path, "branches", name)) for name, node in branches.items()}
    return _made(Fusion, {**table, "branches": nodes}, path)


def _node(table: object, path: tuple[str, ...]) -> Branch | Fusion:
    if not isinstance(table, dict):
        raise GraphError(f"{_place(path)} must be a table, with keys such as cue and kernel.")
    if "branches" in table or table.keys() == {"integrator"}:
        return _fusion(table, path)
    _refuse_unknown_keys(table, (*attrs.fields_dict(Branch), "branches"), path)
    return _made(Branch, table, path)


def _made(cls: type, table: Mapping[str, Any], path: tuple[str, ...]) -> Any:
    try:
        return cls(**{key: value for key, value in table.items() if value is not None})
    except PluginError:
        raise
    except Exception as error:  # A plugin's converters may fail in any way on a value of the wrong type.
        raise GraphError(f"{_place(path)}: {next(iter(error.args), error)}") from error


def _refuse_unknown_keys(table: Mapping[str, Any], known: tuple[str, ...], path: tuple[str, ...]) -> None:
    for key in table:
        if key not in known:
            raise GraphError(f"{_place(path)} has the unknown key {key!r}. {suggestion(key, known)}")


def _place(path: tuple[str, ...]) -> str:
    return f"[{'.'.join(path)}] in the recipe" if path else "The recipe"


def _from_toml(value: Any, depth: int = 0) -> Any:
    """TOML has no null, so an empty table stands for None."""
    if depth > _MAX_TOML_DEPTH:
        raise _too_deep()
    if isinstance(value, dict):
        return {key: _from_toml(item, depth + 1) for key, item in value.items()} or None
    return [_from_toml(item, depth + 1) for item in value] if isinstance(value, list) else value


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
    if isinstance(value, list | tuple | range):
        return [_as_toml(item) for item in value]
    if isinstance(value, PathLike):
        return str(value)
    if not isinstance(value, str | int | float | None):
        raise GraphError(f"A recipe holds text, numbers, lists and components, so it cannot hold {value!r}.")
    return {} if value is None else value
