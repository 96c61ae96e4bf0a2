"""The hooks that a plugin implements. A plugin is a module named in the `cuefusion` entry-point group."""

from collections.abc import Iterable
from typing import NamedTuple

import pluggy

hookspec = pluggy.HookspecMarker("cuefusion")
hookimpl = pluggy.HookimplMarker("cuefusion")


class Entry(NamedTuple):
    """A component, recipe or command, described without importing it.

    `target` is ``"module:Class"`` for a component, ``"package:file.toml"`` for a recipe, and ``"module:name"`` for a
    command.
    """

    name: str
    summary: str
    target: str


class Hooks:
    """Each hook returns the entries of one kind. Implement only those you need."""

    @hookspec
    def cuefusion_inputs(self) -> Iterable[Entry]:
        """Subclasses of `InputKind`, which recognise and read a kind of sample."""
        return ()

    @hookspec
    def cuefusion_cues(self) -> Iterable[Entry]:
        """Subclasses of `Cue`, which turn a sample into features."""
        return ()

    @hookspec
    def cuefusion_kernels(self) -> Iterable[Entry]:
        """Subclasses of `Kernel`, which compare the features of two samples."""
        return ()

    @hookspec
    def cuefusion_learners(self) -> Iterable[Entry]:
        """Subclasses of `BaseLearner`, which turn one cue's evidence into margins."""
        return ()

    @hookspec
    def cuefusion_integrators(self) -> Iterable[Entry]:
        """Subclasses of `Integrator`, which turn several branches' evidence into one decision."""
        return ()

    @hookspec
    def cuefusion_recipes(self) -> Iterable[Entry]:
        """TOML files that each describe a whole graph."""
        return ()

    @hookspec
    def cuefusion_commands(self) -> Iterable[Entry]:
        """`click` commands, which become subcommands of `cuefusion`."""
        return ()
