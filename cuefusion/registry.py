"""Finds the installed plugins, keeps a broken one from harming the rest, and looks components up by name."""

import os
import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import NamedTuple

import entrypoints
import pluggy

from cuefusion.errors import GraphError, PluginError, suggestion
from cuefusion.hookspecs import Entry, Hooks

KINDS = ("cue", "kernel", "learner", "integrator", "recipe")
BLOCK_VARIABLE = "CUEFUSION_BLOCK"


class Registered(NamedTuple):
    """An entry, with where it came from."""

    kind: str
    name: str
    summary: str
    target: str
    distribution: str
    version: str

    @property
    def qualified_name(self) -> str:
        return f"{self.distribution}:{self.name}"

    def load(self) -> object:
        """Import the class that this entry names."""
        module, _, attribute = self.target.partition(":")
        try:
            return getattr(import_module(module), attribute)
        except (Exception, SystemExit) as error:
            raise PluginError(f"The {self.kind} {self.qualified_name!r} failed to load: {_reason(error)}") from error


class Unavailable(NamedTuple):
    """A plugin that is installed but broken or blocked."""

    distribution: str
    version: str
    reason: str


class Registry:
    """Every entry of every plugin, read once."""

    def __init__(self, points: Iterable[entrypoints.EntryPoint], blocked: Iterable[str] = ()) -> None:
        self.entries: list[Registered] = []
        self.unavailable: list[Unavailable] = []
        blocked = {_canonical(name) for name in blocked}
        seen = set()
        for point in points:
            distribution, version = _canonical(point.distro.name), point.distro.version or ""
            # A distribution is listed once for each time that its folder is on the path.
            if (distribution, point.name) in seen:
                continue
            seen.add((distribution, point.name))
            if distribution in blocked:
                self.unavailable.append(Unavailable(distribution, version, f"blocked by {BLOCK_VARIABLE}"))
                continue
            try:
                self.entries += _read_plugin(point, distribution, version)
            except (Exception, SystemExit) as error:
                self.unavailable.append(Unavailable(distribution, version, _reason(error)))

    def find(self, kind: str, name: str) -> Registered:
        """The one entry called `name` or `distribution:name`."""
        distribution, _, bare_name = name.rpartition(":")
        distribution = _canonical(distribution)
        found = [
            entry
            for entry in self.entries
            if (entry.kind, entry.name) == (kind, bare_name) and distribution in ("", entry.distribution)
        ]
        if len(found) > 1:
            choices = " or ".join(repr(entry.qualified_name) for entry in found)
            raise GraphError(f"More than one plugin provides a {kind} named {name!r}. Use {choices}.")
        if not found:
            raise self._not_found(kind, distribution, bare_name)
        return found[0]

    def entry_of(self, cls: type) -> Registered | None:
        """The entry that registers `cls`, if there is one."""
        package = cls.__module__.partition(".")[0]
        nearby = (
            entry
            for entry in self.entries
            if entry.target.endswith(f":{cls.__name__}") and re.split("[.:]", entry.target)[0] == package
        )
        return next((entry for entry in nearby if entry.load() is cls), None)

    def _not_found(self, kind: str, distribution: str, name: str) -> GraphError | PluginError:
        for plugin in self.unavailable:
            if plugin.distribution == distribution:
                return PluginError(f"The {kind} {name!r} needs {distribution}, which did not load: {plugin.reason}")
        if distribution and all(entry.distribution != distribution for entry in self.entries):
            return PluginError(f"The {kind} {name!r} needs the distribution {distribution}, which is not installed.")
        hint = suggestion(name, (entry.name for entry in self.entries if entry.kind == kind))
        suspects = "".join(f"\n{plugin.distribution} did not load: {plugin.reason}" for plugin in self.unavailable)
        return GraphError(f"No {kind} is named {name!r}. {hint}{suspects}")


def registry() -> Registry:
    """The registry of this environment, less the distributions named in `CUEFUSION_BLOCK`."""
    return discover(os.environ.get(BLOCK_VARIABLE, ""))


@cache
def discover(blocked: str) -> Registry:
    # `get_group_named` would hide one of two entry points that share a name.
    return Registry(entrypoints.get_group_all("cuefusion"), blocked.replace(",", " ").split())


def _read_plugin(point: entrypoints.EntryPoint, distribution: str, version: str) -> list[Registered]:
    """Call one plugin's hooks on a manager of its own, so that any failure is known to be this plugin's."""
    plugin = point.load()
    manager = pluggy.PluginManager("cuefusion")
    manager.add_hookspecs(Hooks)
    manager.register(plugin)
    manager.check_pending()
    entries = [
        Registered(kind, *Entry(*entry), distribution, version)
        for kind in KINDS
        for provided in getattr(manager.hook, f"cuefusion_{kind}s")()
        for entry in provided
    ]
    if not entries:
        raise PluginError(f"{point.module_name} provides nothing; is each hook marked with @cuefusion.hookimpl?")
    return entries


def _canonical(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()


def _reason(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
