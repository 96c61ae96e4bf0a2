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
    PairwiseTransform,
    Samples,
    Task,
    Trained,
    fill_missing,
    fit_machine,
    learned,
    parallel_map,
    softmax,
)
from cuefusion_builtin.learners.energies import FAR, Choice, LeftOut, Search, accumulate
from cuefusion_builtin.learners.sg_mrf import SGMRF
from cuefusion_builtin.validators import as_tuple, one_of


@attrs.frozen
class USGMRF(Integrator):
    """The class of least energy E, from each cue's S_p = sum over the class's samples g of exp(-2 rho_p d_p(x, g)).

    This is `sg-mrf` for several cues (Caputo and Dorko 2002), and a margin is log(-E). The rhos weigh the cues, so
    they are chosen together, by leaving out each sample or group in turn. A missing cue is left out. It reads the
    distances behind the branches' kernels, and of their learners only an `sg-mrf`'s own rho.

    Parameters
    ----------
    rule : {"sum", "product"}, or both
        "sum" is the published E = -sum S_p, in which the largest term tends to decide alone. "product" is this
        library's E = -prod S_p, whose prototypes are all the pairings of one class's samples across the cues, so
        that every cue counts. Of both, the search picks one.
    average : bool
        Take the mean over a class's samples in place of the sum, which favours large classes.
    """

    rule: tuple[str, ...] = attrs.field(
        default=("sum", "product"), converter=as_tuple, validator=one_of("sum", "product")
    )
    average: bool = attrs.field(default=False, validator=attrs.validators.instance_of(bool))

    members_: dict[str, Machine[PairwiseTransform]] = learned()
    rule_: str = learned()
    rhos_: dict[str, float] = learned()
    shares_: dict[str, float] = learned()

    reads = "distance"
    handles_missing = True

    def fit(self, branches: Mapping[str, Handle], task: Task) -> Trained[Self]:
        search = Search(parallel_map(lambda branch: self._left_out(branch, task), branches.values()), self.rule, task)
        energies = np.full((len(branches), len(task), task.n_classes), np.nan)

        def hold_out(train: Array, test: Array) -> Array:
            weights = task.weights.copy()
            weights[test] = 0
            fitted = self._fit(branches, search.best(weights), task.take(train))
            energies[:, test] = fitted._energies(task.samples.take(test))
            return accumulate(energies[:, test], fitted.rule_)

        held_out = task.out_of_fold(hold_out)
        fitted = self._fit(branches, search.best(task.weights), task)
        shares = dict(zip(branches, _shares(energies, fitted.rule_).tolist(), strict=True))
        return Trained(attrs.evolve(fitted, shares_=shares), held_out)

    def margins(self, samples: Samples) -> Array:
        return accumulate(self._energies(samples), self.rule_)

    def contributions(self, samples: Samples) -> dict[str, Array] | None:
        if self.rule_ == "sum":
            return None
        return dict(zip(self.members_, fill_missing(self._energies(samples)), strict=True))

    def members(self) -> Mapping[str, Machine[PairwiseTransform]]:
        return self.members_

    def shares(self) -> dict[str, float]:
        return self.shares_

    def details(self, classes: Sequence[str]) -> list[str]:
        rhos = ", ".join(f"{rho:.3g} for {name}" for name, rho in self.rhos_.items())
        return [f"the {self.rule_} of the energies, with rho = {rhos}"]

    def _left_out(self, branch: Handle, task: Task) -> LeftOut:
        present = branch.present(task.samples)
        distances = _distances(branch.distances(), task.take(present)) if present.any() else np.empty((0, 0))
        return SGMRF(_given_rho(branch), self.average).left_out(distances, present, task)

    def _fit(self, branches: Mapping[str, Handle], best: Choice, task: Task) -> Self:
        rhos = dict(zip(branches, best.rhos, strict=True))
        members = {
            name: fit_machine(SGMRF(rho, self.average), branches[name].distances(), task) for name, rho in rhos.items()
        }
        return attrs.evolve(self, members_=members, rule_=best.rule, rhos_=rhos)

    def _energies(self, samples: Samples) -> Array:
        return np.stack([member.margins(samples) for member in self.members_.values()])


def _distances(evidence: Evidence[PairwiseTransform], task: Task) -> Array:
    """Among the task's samples. Where the cue reads labels, each row is from a fit that left out its fold."""
    if evidence.shared:
        return evidence.fit(task)(task.samples)
    distances = np.full((len(task), len(task)), FAR)
    for train, test in task.splits():
        distances[np.ix_(test, train)] = evidence.fit(task.take(train))(task.samples.take(test))
    return distances


def _given_rho(branch: Handle) -> float | None:
    learner = getattr(branch.node, "learner", None)
    return learner.rho if isinstance(learner, SGMRF) else None


def _shares(energies: Array, rule: str) -> Array:
    """In a sum, each cue's part of a sample's energy. In a product, how far it sets the best class above the next."""
    if rule == "sum":
        return softmax(np.nan_to_num(energies, nan=-1e30).max(axis=2).T).mean(axis=0)
    ordered = np.sort(fill_missing(energies), axis=2)
    return (ordered[:, :, -1] - ordered[:, :, -2]).mean(axis=1)
