"""Finds the installed plugins, keeps a broken one from harming the rest, and looks components up by name."""

import configparser
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import redirect_stdout
from functools import cache
from importlib import import_module
from typing import NamedTuple

import entrypoints
import pluggy

from cuefusion.contracts.hooks import Entry, Hooks
from cuefusion.errors import GraphError, PluginError, suggestion

COMPONENTS = ("input", "cue", "kernel", "learner", "integrator")
KINDS = (*COMPONENTS, "recipe", "command")
BLOCK_VARIABLE = "CUEFUSION_BLOCK"

_HOOKS = {kind: f"cuefusion_{kind}s" for kind in KINDS}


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
        """Import the class or command that this entry names."""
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

    def __str__(self) -> str:
        return f"{self.distribution} {self.version} did not load: {self.reason}"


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
                # What a plugin prints must not end up in a command's CSV or JSON.
                with redirect_stdout(sys.stderr):
                    provided = _read_plugin(point)
                self.entries += [Registered(kind, *entry, distribution, version) for kind, entry in provided]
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

    def named(self, name: str) -> list[Registered]:
        """The entries of any kind that have this name, or that come from the distribution of this name."""
        distribution, _, bare_name = name.rpartition(":")
        distribution = _canonical(distribution or name)
        for plugin in self.unavailable:
            if plugin.distribution == distribution:
                raise PluginError(str(plugin))
        found = [
            entry
            for entry in self.entries
            if name in (entry.name, entry.qualified_name) or _canonical(name) == entry.distribution
        ]
        if not found:
            known = (known for entry in self.entries for known in (entry.name, entry.distribution))
            raise GraphError(f"Nothing installed is named {name!r}. {suggestion(bare_name, known)}{self._suspects()}")
        return found

    def clashes(self) -> list[list[Registered]]:
        """The groups of entries that share a kind and a name."""
        claims = defaultdict(list)
        for entry in self.entries:
            claims[entry.kind, entry.name].append(entry)
        return [entries for entries in claims.values() if len(entries) > 1]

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
        return GraphError(f"No {kind} is named {name!r}. {hint}{self._suspects()}")

    def _suspects(self) -> str:
        return "".join(f"\n{plugin}" for plugin in self.unavailable)


def registry() -> Registry:
    """The registry of this environment, less the distributions named in `CUEFUSION_BLOCK`."""
    return discover(os.environ.get(BLOCK_VARIABLE, ""))


@cache
def discover(blocked: str) -> Registry:
    try:
        # `get_group_named` would hide one of two entry points that share a name.
        # Entries that are not text would stop `entrypoints`, and `import` skips them too.
        points = entrypoints.get_group_all("cuefusion", [entry for entry in sys.path if isinstance(entry, str)])
    except configparser.Error as error:
        raise PluginError(f"An installed package has damaged metadata. Reinstall or remove it.\n{error}") from error
    return Registry(points, blocked.replace(",", " ").split())


def _read_plugin(point: entrypoints.EntryPoint) -> list[tuple[str, Entry]]:
    """Call one plugin's hooks on a manager of its own, so that any failure is known to be this plugin's."""
    plugin = point.load()
    manager = pluggy.PluginManager("cuefusion")
    manager.add_hookspecs(Hooks)
    manager.register(plugin)
    marked = [hook.name for hook in manager.get_hookcallers(plugin) or ()]
    for name in marked:
        if name not in _HOOKS.values():
            raise PluginError(f"There is no hook named {name!r}. {suggestion(name, _HOOKS.values())}")
    for name in _HOOKS.values():
        if hasattr(plugin, name) and name not in marked:
            raise PluginError(f"{name} must be marked with @cuefusion.hookimpl.")
    entries = [
        (kind, entry)
        for kind, hook in _HOOKS.items()
        for returned in getattr(manager.hook, hook)()
        for entry in _checked_entries(returned, hook)
    ]
    if not entries:
        raise PluginError(f"{point.module_name} provides nothing. Does each hook return a list of cuefusion.Entry?")
    return entries


def _checked_entries(returned: object, hook: str) -> list[Entry]:
    if isinstance(returned, Entry | str | dict) or not isinstance(returned, Iterable):
        raise PluginError(f"{hook} must return a list of cuefusion.Entry, not {returned!r}.")
    entries: dict[str, Entry] = {}
    for entry in returned:
        if not isinstance(entry, Entry) or not all(isinstance(field, str) for field in entry):
            raise PluginError(f"{hook} must list Entry(name, summary, target) with three strings, not {entry!r}.")
        if not re.fullmatch(r"[\w-]+", entry.name):
            raise PluginError(f"{hook} lists {entry.name!r}, but a name has only letters, digits, - and _.")
        if not re.fullmatch(r"[\w.]+:.+", entry.target):
            raise PluginError(f"{hook} lists the target {entry.target!r}, not 'module:Class' or 'package:file.toml'.")
        if entry.name in entries:
            raise PluginError(f"{hook} lists {entry.name!r} twice.")
        entries[entry.name] = entry
    return list(entries.values())


def _canonical(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()


def _reason(error: BaseException) -> str:
    return str(error) if isinstance(error, PluginError) else f"{type(error).__name__}: {error}"
