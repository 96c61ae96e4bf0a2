"""The contract for turning several branches' evidence into one decision."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, Self, TypeVar

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.components.component import Component, learned
from cuefusion.components.faults import blaming, fitted_copy
from cuefusion.errors import PluginError
from cuefusion.threads import parallel_map

if TYPE_CHECKING:
    from cuefusion.graph.handles import Handle
    from cuefusion.graph.samples import Samples
    from cuefusion.graph.task import Task


class Predictor(Protocol):
    """A fitted branch or fusion."""

    def margins(self, samples: Samples) -> Array:
        """(samples, classes) scores. NaN marks what it cannot judge: a sample without its cue, or an unseen class."""


Fitted = TypeVar("Fitted", bound=Predictor, covariant=True)


@attrs.frozen(eq=False)
class Trained(Generic[Fitted]):
    """A predictor, and the margins of each of its training samples from a fit that left out that sample's fold."""

    predictor: Fitted
    held_out: Array


@attrs.frozen
class Integrator(Component):
    """Asks its branches' handles for evidence, and keeps what it needs for prediction in `learned` fields.

    A fitted integrator is a `Predictor`, so fusions nest. To combine margins, subclass `MarginIntegrator`.
    """

    kind: ClassVar[str] = "integrator"
    reads: ClassVar[str] = "margins"
    """What every branch must offer: "margins", "kernel", "distance" or "features"."""
    handles_missing: ClassVar[bool] = False
    """Whether it copes with samples that lack some cues. If not, the core refuses such samples on its behalf."""
    handles_one_class: ClassVar[bool] = False
    """Whether it can fuse the scores of one class alone, as `FusionDetector` needs."""
    handles_landmarks: ClassVar[bool] = False
    """Whether its kernels or distances may have landmarks as columns. It is enough to train through `best_trial`."""

    def objection(self, branches: Mapping[str, Any]) -> str | None:
        """Why it cannot fuse these `Branch` or `Fusion` values, if it cannot. Asked before any work."""
        return None

    def fit(self, branches: Mapping[str, Handle], task: Task) -> Trained[Self]:
        raise NotImplementedError(f"{type(self).__name__} must implement fit")

    def margins(self, samples: Samples) -> Array:
        raise NotImplementedError(f"{type(self).__name__} must implement margins")

    def shares(self) -> dict[str, float]:
        """How much each branch counts, on any non-negative scale. The estimator's `weights_` come from these."""
        raise NotImplementedError(f"{type(self).__name__} must implement shares")

    def members(self) -> Mapping[str, Predictor]:
        """The fitted branches that can judge a sample alone, by name. `explain` shows their votes."""
        return {}

    def contributions(self, samples: Samples) -> dict[str, Array] | None:
        """Each branch's (samples, classes) term, if the margins are a sum of such terms."""
        return None

    def always_consulted(self) -> Iterable[object]:
        """The learned values whose cues every prediction needs. The core extracts those in one pass."""
        return attrs.astuple(self, recurse=False)

    def details(self, classes: Sequence[str]) -> list[str]:
        """Lines for `inspect` on what was learned beyond the shares, such as a tree."""
        return []


@attrs.frozen
class MarginIntegrator(Integrator):
    """An integrator that is a function of its branches' margins. Implement `combine`, and `learn` if it has state.

    Both get a (branches, samples, classes) array. `learn` sees out-of-fold margins, with NaN for a class that a
    fold lacked; with `handles_missing`, both see rows of NaN for a missing cue.
    """

    members_: dict[str, Predictor] = learned()

    def learn(self, margins: Array, task: Task) -> Self:
        return self

    def combine(self, margins: Array) -> Array:
        raise NotImplementedError(f"{type(self).__name__} must implement combine")

    def fit(self, branches: Mapping[str, Handle], task: Task) -> Trained[Self]:
        trained = parallel_map(lambda branch: branch.train(task), branches.values())
        return self.fit_members(dict(zip(branches, trained, strict=True)), task)

    def fit_members(self, members: Mapping[str, Trained[Predictor]], task: Task) -> Trained[Self]:
        """Fuse predictors that are already trained on `task`."""
        margins = np.stack([member.held_out for member in members.values()])
        fusion = attrs.evolve(self, members_={name: member.predictor for name, member in members.items()})
        held_out = np.full(margins.shape[1:], np.nan)

        # What `learn` finds is cross-fitted too, or a parent would over-trust this fusion.
        def hold_out(split: tuple[Array, Array]) -> None:
            train, test = split
            held_out[test] = fusion._learned(margins[:, train], task.take(train))._combined(margins[:, test])

        parallel_map(hold_out, task.splits())
        return Trained(fusion._learned(margins, task), held_out)

    def members(self) -> Mapping[str, Predictor]:
        return self.members_

    def member_margins(self, samples: Samples) -> Array:
        return np.stack([member.margins(samples) for member in self.members_.values()])

    def margins(self, samples: Samples) -> Array:
        return self._combined(self.member_margins(samples))

    def shares(self) -> dict[str, float]:
        return dict.fromkeys(self.members_, 1.0)

    def _learned(self, margins: Array, task: Task) -> Self:
        with blaming(self):
            return fitted_copy(self, self.learn(margins, task))

    def _combined(self, margins: Array) -> Array:
        with blaming(self):
            combined = np.asarray(self.combine(margins), dtype=np.float64)
        if combined.shape != margins.shape[1:]:
            raise PluginError(f"The integrator {self} gave margins of shape {combined.shape}, not {margins.shape[1:]}.")
        if not np.isfinite(combined[np.isfinite(margins).all(axis=(0, 2))]).all():
            raise PluginError(f"The integrator {self} gave NaN or infinity for margins that were all finite.")
        return combined
