"""The description of a graph: branches, and fusions of branches or of other fusions."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.contracts.abilities import ChoosesCues, able
from cuefusion.contracts.component import is_frozen, resolve
from cuefusion.contracts.cue import Cue
from cuefusion.contracts.input_kind import Input
from cuefusion.contracts.integrator import Integrator
from cuefusion.contracts.kernel import Kernel
from cuefusion.contracts.learner import BaseLearner
from cuefusion.contracts.samples import Samples
from cuefusion.errors import GraphError, listing

DEFAULT_CUE: Any = "cuefusion:vector"
DEFAULT_LEARNER: Any = "cuefusion:svm"
DEFAULT_INTEGRATOR: Any = "cuefusion:auto"


# As named functions, these let type checkers accept names as well as instances.
def _as_cue(given: Any) -> Cue:
    return resolve("cue", given)


def _as_kernel(given: Any) -> Kernel | None:
    return None if given is None else resolve("kernel", given)


def _as_learner(given: Any) -> BaseLearner:
    return resolve("learner", given)


def _as_integrator(given: Any) -> Integrator:
    return resolve("integrator", given)


def _as_columns(columns: Any) -> tuple[str | int, ...] | None:
    if columns is None:
        return None
    if isinstance(columns, slice):
        ends = (columns.start, columns.stop) + ((columns.step,) if columns.step else ())
        columns = ":".join("" if end is None else str(end) for end in ends)
    items = np.atleast_1d(np.asarray(columns, dtype=object)).tolist()
    if not items or not all(isinstance(item, str | int | np.integer) and not isinstance(item, bool) for item in items):
        raise GraphError(f"A branch's columns are names, positions, patterns or a slice, not {columns!r}.")
    return tuple(item if isinstance(item, str) else int(item) for item in items)


@attrs.frozen
class Branch:
    """Turns one input into evidence: input -> cue -> kernel -> learner.

    Each component is an instance or a registered name. Without a kernel, the branch takes the one that suits its
    cue. It reads the only view or, among several, the view of its own name, unless given `view`; `columns` narrows
    that to some names, positions, patterns such as "gene_*", or a slice.
    """

    cue: Cue = attrs.field(default=DEFAULT_CUE, converter=_as_cue)
    kernel: Kernel | None = attrs.field(default=None, converter=_as_kernel)
    learner: BaseLearner = attrs.field(default=DEFAULT_LEARNER, converter=_as_learner)
    view: str | None = attrs.field(
        default=None, kw_only=True, validator=attrs.validators.optional(attrs.validators.instance_of(str))
    )
    columns: tuple[str | int, ...] | None = attrs.field(default=None, kw_only=True, converter=_as_columns)

    saved_as = "branch"

    @property
    def effective_kernel(self) -> Kernel:
        return self.kernel or resolve("kernel", self.cue.default_kernel)

    @property
    def cues(self) -> list[Cue]:
        """Every cue that training may need."""
        return [used for cue in self.cue.candidates() for used in self.learner_cues(cue)]

    def learner_cues(self, cue: Cue) -> tuple[Cue, ...]:
        """What the learner wants extracted in the name of this cue."""
        return self.learner.cues(cue) if able(self.learner, ChoosesCues) else (cue,)

    def candidates(self) -> list[Branch]:
        """This branch with each combination of its cue's and its kernel's candidates."""
        kernels = [self.kernel] if self.learner.reads == "features" else self.effective_kernel.candidates()
        return [attrs.evolve(self, cue=cue, kernel=kernel) for cue in self.cue.candidates() for kernel in kernels]

    @property
    def input(self) -> Input:
        assert self.view is not None, "only a bound branch has an input"
        return Input(self.view, self.columns, getattr(self.cue, "untouched", False))

    def bound(self, views: Collection[str], path: tuple[str, ...]) -> Branch:
        """This branch with its view settled. `path` is its name, after those of the fusions around it."""
        only = [*views] if len(views) == 1 else []
        choices = [self.view] if self.view is not None else [*reversed(path), *only]
        if (view := next((name for name in choices if name in views), None)) is None:
            wanted = self.view or path[-1]
            raise GraphError(
                f"The branch {'.'.join(path)!r} would read a view named {wanted!r}, but the views are "
                f"{listing(views)}. Name the branch after its view, or give it view=."
            )
        return attrs.evolve(self, view=view)

    def leaves(self, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Branch]]:
        yield path, self

    def present(self, samples: Samples) -> Array:
        return samples.present(self.input)

    def __str__(self) -> str:
        kernel = [] if self.learner.reads == "features" else [self.effective_kernel]
        return " -> ".join(map(str, [self.cue, *kernel, self.learner]))


def as_nodes(branches: Any) -> dict[str, Branch | Fusion]:
    """Named branches, where a nested estimator stands for its graph and a bare cue for a branch with defaults."""
    if not isinstance(branches, Mapping) or not branches:
        raise GraphError(f"A fusion needs a dict of one or more named branches, not {branches!r}.")
    for name in branches:
        if not isinstance(name, str) or not name or "__" in name or name == "integrator":
            raise GraphError(f"A branch's name is text without a double underscore, and cannot be {name!r}.")
    return {name: as_node(node) for name, node in branches.items()}


def as_node(node: Any) -> Branch | Fusion:
    if isinstance(node, Branch | Fusion):
        return node
    if is_frozen(node):  # It answers for the `as_fusion` of what it wraps, which would be fitted again.
        return Branch(node) if hasattr(node, "transform") else Branch(learner=node)
    if getattr(node, "class_weight", None) is not None and hasattr(node, "as_fusion"):
        raise GraphError("Class weights belong on the outermost estimator, which gives them to every nested one.")
    return node.as_fusion() if hasattr(node, "as_fusion") else Branch(node)


@attrs.frozen
class Fusion:
    """Named branches and the integrator that fuses them. It can itself be a branch of another fusion."""

    branches: dict[str, Branch | Fusion] = attrs.field(converter=as_nodes)
    integrator: Integrator = attrs.field(default=DEFAULT_INTEGRATOR, converter=_as_integrator)

    saved_as = "fusion"

    def bound(self, views: Collection[str], path: tuple[str, ...] = ()) -> Fusion:
        return attrs.evolve(
            self, branches={name: node.bound(views, (*path, name)) for name, node in self.branches.items()}
        )

    def leaves(self, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Branch]]:
        """Every branch at any depth, with the names that lead to it."""
        for name, node in self.branches.items():
            yield from node.leaves((*path, name))

    def with_leaves(self, change: Callable[[Branch], Branch]) -> Fusion:
        """This fusion with every branch, at any depth, changed."""
        changed = {
            name: node.with_leaves(change) if isinstance(node, Fusion) else change(node)
            for name, node in self.branches.items()
        }
        return attrs.evolve(self, branches=changed)

    def fused_by(self, integrator: Any) -> Fusion:
        """These branches under another integrator. Any but the default gets them `plain`, which all can read."""
        fusion = attrs.evolve(self, integrator=integrator)
        return fusion if type(fusion.integrator) is type(_as_integrator(DEFAULT_INTEGRATOR)) else fusion.plain()

    def plain(self) -> Fusion:
        """This fusion with each branch that is a choice of learners for one input reduced to its kernel machine."""

        def reduced(node: Branch | Fusion) -> Branch | Fusion:
            if isinstance(node, Branch) or not getattr(node.integrator, "offers_kernel_branch", False):
                return node
            return next((leaf for _, leaf in node.leaves() if leaf.learner.reads == "kernel"), node)

        return attrs.evolve(self, branches={name: reduced(node) for name, node in self.branches.items()})

    def present(self, samples: Samples) -> Array:
        """Which samples have at least one of its cues."""
        return np.any([node.present(samples) for node in self.branches.values()], axis=0)
