"""Confidence-based integration: ask for another cue only when in doubt."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np

from cuefusion.api import Array, Handle, Predictor, Samples, Task, Trained, learned, listing, parallel_map
from cuefusion_builtin.integrators.das import DAS
from cuefusion_builtin.validators import as_tuple, optional

# Timings vary from run to run, so only a gross difference overrules the order in which the branches are listed.
_GROSS_RATIO, _NEGLIGIBLE_SECONDS = 4, 2.5e-4


@attrs.frozen
class Cascade(DAS):
    """DAS that consults its cues in turn, and stops once a sample is no longer in doubt (Pronobis and Caputo 2007).

    A sample stops when the gap between its two best accumulated margins, over the weights used so far, reaches a
    threshold. Later cues are never extracted for it. The settings of `das` apply too.

    Parameters
    ----------
    order : sequence of str, optional
        Every branch, cheapest first. By default they go as listed, except that branches go last if they were measured
        in training to cost over a millisecond a sample, and over four times as much as any of the others.
    tolerance : float
        Thresholds are as low as they can be while, out of fold, at most this share of decisions differ from DAS's.
    threshold : float, optional
        One threshold for every stage instead: 0 is the first cue alone, and infinity is DAS.
    """

    order: tuple[str, ...] | None = attrs.field(default=None, converter=attrs.converters.optional(as_tuple))
    tolerance: float = attrs.field(default=0.002, validator=[attrs.validators.ge(0), attrs.validators.le(1)])
    threshold: float | None = attrs.field(default=None, validator=optional(attrs.validators.ge(0)))

    thresholds_: Array = learned()
    """For each member but the last. `members_` are in the order of consultation."""
    reached_: Array = learned()
    """The share of the training samples that consulted each member, out of fold."""

    handles_one_class = False

    def refusal_to_fuse(self, branches: Mapping[str, Any]) -> str | None:
        if self.order is not None and sorted(map(str, self.order)) != sorted(branches):
            return f"its order names {listing(self.order)}, but the branches are {listing(branches)}."
        return super().refusal_to_fuse(branches)

    def fit(self, branches: Mapping[str, Handle], task: Task) -> Trained[Self]:
        order = self.order or cheapest_first({name: branch.cost for name, branch in branches.items()})
        trained = parallel_map(lambda name: branches[name].train(task), order)
        return self.fit_members(dict(zip(order, trained, strict=True)), task)

    def learn(self, margins: Array, task: Task) -> Self:
        weighted = super().learn(margins, task)
        final = weighted._decided(margins, len(margins))[0]
        going, thresholds, reached, changed = np.ones(len(task), dtype=bool), [], [1.0], 0
        for count in range(1, len(margins)):
            choices, gaps = weighted._decided(margins, count)
            differing = going & (choices != final) & ~np.isnan(gaps)
            # The tolerance is spent evenly over the stages, and what one leaves goes to the next.
            allowed = int(self.tolerance * len(task) * count / (len(margins) - 1)) - changed
            thresholds.append(_lowest_threshold(gaps[differing], allowed) if self.threshold is None else self.threshold)
            going &= ~(gaps >= thresholds[-1])
            changed += int(np.count_nonzero(differing & ~going))
            reached.append(float(going.mean()))
        return attrs.evolve(weighted, thresholds_=np.array(thresholds, dtype=float), reached_=np.array(reached))

    def member_margins(self, samples: Samples) -> Array:
        first, *others = self.members_.values()
        margins = first.margins(samples)
        margins = np.stack([margins, *[np.full_like(margins, np.nan)] * len(others)])
        going = np.arange(len(samples))
        for count, member in enumerate(others, 1):
            if not len(going := going[self._in_doubt(margins[:, going], count)]):
                break
            margins[count, going] = member.margins(samples.take(going))
        return margins

    def terms(self, margins: Array) -> Array:
        # Out-of-fold margins come complete, so those that prediction would not have asked for are hidden here.
        consulted, going = margins.copy(), np.ones(margins.shape[1], dtype=bool)
        for count in range(1, len(margins)):
            going &= self._in_doubt(margins, count)
            consulted[count, ~going] = np.nan
        return super().terms(consulted)

    def always_consulted(self) -> Iterable[Predictor]:
        return list(self.members_.values())[:1]

    def details(self, classes: Sequence[str]) -> list[str]:
        stages = zip(list(self.members_)[1:], self.thresholds_, self.reached_[1:], strict=True)
        return [
            *super().details(classes),
            f"first {next(iter(self.members_))}",
            *(f"then {name} if the gap is under {gap:.3g} ({share:.0%} of samples)" for name, gap, share in stages),
        ]

    def _in_doubt(self, margins: Array, count: int) -> Array:
        return ~(self._decided(margins, count)[1] >= self.thresholds_[count - 1])

    def _decided(self, margins: Array, count: int) -> tuple[Array, Array]:
        """The choices of the first `count` members, and their gaps. A gap is NaN unless they can judge every class."""
        consulted = margins.copy()
        consulted[count:] = np.nan
        summed = super().terms(consulted).sum(axis=0)
        second, best = np.partition(summed, -2, axis=1)[:, -2:].T
        return np.nan_to_num(summed, nan=-np.inf).argmax(axis=1), best - second


def cheapest_first(costs: Mapping[str, float]) -> list[str]:
    """The names as listed, within tiers that are parted only by gross gaps in cost."""
    levels = np.sort(list(costs.values()))
    tiers = levels[1:][levels[1:] > _GROSS_RATIO * (levels[:-1] + _NEGLIGIBLE_SECONDS)]
    return sorted(costs, key=lambda name: np.count_nonzero(tiers <= costs[name]))


def _lowest_threshold(gaps: Array, allowed: int) -> float:
    """The lowest threshold that at most `allowed` of these gaps reach."""
    return 0.0 if len(gaps) <= allowed else float(np.sort(gaps)[-1 - allowed] * (1 + 1e-6) + 1e-9)
