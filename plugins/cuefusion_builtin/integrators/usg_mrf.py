"""Probabilistic accumulation by ultrametric spin glass-Markov random fields (Caputo and Dorko 2002)."""

from collections.abc import Mapping, Sequence
from typing import Self

import attrs
import numpy as np

from cuefusion.api import (
    Array,
    Evidence,
    Handle,
    Integrator,
    Machine,
    PairwiseProbe,
    Samples,
    Task,
    Trained,
    fit_machine,
    learned,
    parallel_map,
    softmax,
)
from cuefusion_builtin.learners.sg_mrf import SGMRF, choose_rhos


@attrs.frozen
class USGMRF(Integrator):
    """The class of least summed energy, E = -sum over cues p and training samples g of exp(-2 rho_p d_p(x, g)).

    This is `sg-mrf` for several cues (Caputo and Dorko 2002), and a margin is log(-E). The rhos weigh the cues, so
    they are chosen together, by leaving out each sample or group in turn. A missing cue adds no energy. It reads the
    distances behind the branches' kernels, and of their learners only an `sg-mrf`'s own rho.

    Parameters
    ----------
    average : bool
        Take the mean over a class's samples in place of the sum, which favours large classes.
    """

    average: bool = attrs.field(default=False, validator=attrs.validators.instance_of(bool))

    members_: dict[str, Machine[PairwiseProbe]] = learned()
    rhos_: dict[str, float] = learned()
    shares_: dict[str, float] = learned()

    reads = "distance"
    handles_missing = True

    def fit(self, branches: Mapping[str, Handle], task: Task) -> Trained[Self]:
        distances = {name: branch.distances() for name, branch in branches.items()}
        learners = [SGMRF(_given_rho(branch), self.average) for branch in branches.values()]
        # Kept apart by cue, the held-out energies give the shares as well as the margins.
        energies = np.full((len(branches), len(task), task.n_classes), np.nan)

        def hold_out(split: tuple[Array, Array]) -> None:
            train, test = split
            energies[:, test] = self._fit(learners, distances, task.take(train))._energies(task.samples.take(test))

        parallel_map(hold_out, task.splits())
        totals = np.nan_to_num(_summed(energies.transpose(2, 1, 0)), nan=-1e30)
        shares = dict(zip(branches, softmax(totals).mean(axis=0).tolist(), strict=True))
        return Trained(attrs.evolve(self._fit(learners, distances, task), shares_=shares), _summed(energies))

    def margins(self, samples: Samples) -> Array:
        return _summed(self._energies(samples))

    def members(self) -> Mapping[str, Machine[PairwiseProbe]]:
        return self.members_

    def shares(self) -> dict[str, float]:
        return self.shares_

    def details(self, classes: Sequence[str]) -> list[str]:
        return ["rho = " + ", ".join(f"{rho:.3g} for {name}" for name, rho in self.rhos_.items())]

    def _fit(self, learners: Sequence[SGMRF], distances: Mapping[str, Evidence[PairwiseProbe]], task: Task) -> Self:
        probes = [evidence.fit(task) for evidence in distances.values()]
        present = [probe.present(task.samples) for probe in probes]
        matrices = [probe(task.samples.take(rows)) for probe, rows in zip(probes, present, strict=True)]
        rhos = dict(zip(distances, choose_rhos(learners, matrices, present, task), strict=True))
        members = {name: fit_machine(SGMRF(rho, self.average), distances[name], task) for name, rho in rhos.items()}
        return attrs.evolve(self, members_=members, rhos_=rhos)

    def _energies(self, samples: Samples) -> Array:
        return np.stack([member.margins(samples) for member in self.members_.values()])


def _given_rho(branch: Handle) -> float | None:
    learner = getattr(branch.node, "learner", None)
    return learner.rho if isinstance(learner, SGMRF) else None


def _summed(logarithms: Array) -> Array:
    """The logarithm of the sum along the first axis, which is missing only where every term is."""
    total = np.logaddexp.reduce(np.where(np.isnan(logarithms), -np.inf, logarithms))
    return np.where(np.isinf(total), np.nan, total)
