"""The contract for turning several branches' evidence into one decision."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar, Self

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.contracts.component import Component, learned
from cuefusion.contracts.evidence import Handle, Predictor, Trained
from cuefusion.contracts.faults import blaming, fitted_copy
from cuefusion.contracts.samples import Samples
from cuefusion.contracts.task import Task
from cuefusion.errors import PluginError
from cuefusion.runtime.threads import parallel_map


@attrs.frozen
class Integrator(Component):
    """Asks its branches' handles for evidence, and keeps what it needs for prediction in `learned` fields.

    A fitted integrator is a `Predictor`, so fusions nest. To combine margins, subclass `MarginIntegrator`.
    """

    kind: ClassVar[str] = "integrator"
    reads: ClassVar[str] = "margins"
    """What every branch must offer: "margins", "kernel", "distance" or "features"."""

    def fit(self, branches: Mapping[str, Handle], task: Task) -> Trained[Self]:
        raise NotImplementedError(f"{type(self).__name__} must implement fit")

    def margins(self, samples: Samples) -> Array:
        raise NotImplementedError(f"{type(self).__name__} must implement margins")

    def shares(self) -> dict[str, float]:
        """How much each branch counts, on any non-negative scale. The estimator's `weights_` come from these."""
        raise NotImplementedError(f"{type(self).__name__} must implement shares")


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

        # What `learn` finds is cross-fitted too, or a parent would over-trust this fusion.
        def hold_out(train: Array, test: Array) -> Array:
            return fusion._learned(margins[:, train], task.take(train))._combined(margins[:, test])

        held_out = task.out_of_fold(hold_out)
        return Trained(fusion._learned(margins, task), held_out, dict(zip(members, margins, strict=True)))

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
