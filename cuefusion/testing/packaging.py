"""The checks of how a plugin is installed. Each function's name is the name of its check."""

import os
import subprocess
import sys
from functools import cache

import click

from cuefusion.contracts.component import component_class
from cuefusion.contracts.registry import BLOCK_VARIABLE, Registered, Registry, registry
from cuefusion.errors import listing
from cuefusion.graph.checks import check_graph
from cuefusion.graph.recipes import read_recipe
from cuefusion.testing.outcomes import require

_SLOW_IMPORTS = {"cv2", "jax", "numba", "numpy", "pandas", "scipy", "sklearn", "tensorflow", "torch"}
_DISCOVERY = "import sys; from cuefusion.contracts.registry import registry; registry(); print(*sys.modules)"


def light_import(distribution: str) -> None:
    slow = _SLOW_IMPORTS & _imported_on_discovery(registry(), distribution)
    require(
        not slow,
        f"Listing it imports {listing(sorted(slow))}, which slows every command. Keep the hooks in a module that "
        "imports only Entry and hookimpl from cuefusion, and name each class there as 'module:Class'.",
    )


@cache
def _imported_on_discovery(installed: Registry, distribution: str) -> set[str]:
    """The modules of a fresh interpreter that has read this plugin alone."""
    names = {entry.distribution for entry in installed.entries} | {each.distribution for each in installed.unavailable}
    blocked = ",".join(names - {distribution})
    environment = os.environ | {BLOCK_VARIABLE: blocked, "PYTHONPATH": os.pathsep.join(sys.path)}
    return set(subprocess.check_output([sys.executable, "-c", _DISCOVERY], env=environment, text=True).split())


def registration(entry: Registered) -> None:
    cls = component_class(entry.kind, entry.qualified_name)
    require(
        registry().entry_of(cls),
        f"A model that uses it could not be saved. Name the class as '{cls.__module__}:{cls.__name__}'.",
    )


def recipe(entry: Registered) -> None:
    check_graph(read_recipe(entry.qualified_name).graph)


def command(entry: Registered) -> None:
    require(isinstance(entry.load(), click.Command), f"{entry.target} must be made with @click.command.")
