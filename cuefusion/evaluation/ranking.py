"""The area under the ROC curve (AUC), which sees a rare class even where no model ever predicts it."""

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.evaluation.statistics import Interval, by_group, exceeds_luck, once_weights, paired_interval

_UNEVEN = 2
_SPREAD_OF_A_RANK = 12**-0.5


@attrs.frozen(eq=False)
class Ranking:
    """How well one model's probabilities order the test samples, as a mean over the classes against the rest."""

    auc: float
    losses: Array
    """A value for each test, whose mean is 1 - AUC and whose variance is DeLong's."""
    luck: float
    """The variance of the AUC if the groups' labels were shuffled."""


class Ranker:
    """The test samples' labels, groups and any weights, against which any model's scores can be ranked."""

    def __init__(self, labels: Array, groups: Array, rows: Array, given: Array | None = None) -> None:
        self.labels, self.groups, self.rows, self.given = labels, groups, rows, given
        self.weights = once_weights(rows, given)
        self.shares = np.bincount(labels, self.weights) / self.weights.sum()
        n_groups = np.bincount(np.unique(np.column_stack([labels, groups]), axis=0)[:, 0])
        # A class that one group alone has cannot be both learned and tested.
        self.classes = np.flatnonzero((n_groups > 1) & (np.count_nonzero(n_groups) > 1))

    @property
    def uneven(self) -> bool:
        """Whether some class has under half the samples of the commonest, so that the error can overlook it."""
        return bool((_UNEVEN * self.shares[self.classes] < self.shares.max() - 1e-12).any())

    def rank(self, scores: Array) -> Ranking | None:
        """From (tests, classes) scores. None if there are no two classes to tell apart."""
        if not len(self.classes):
            return None
        credit, leads, excesses = np.zeros(len(self.labels)), [], []
        for label in self.classes:
            own, share = self.labels == label, self.shares[label]
            level = np.unique(scores[:, label], return_inverse=True)[1]
            others_below, own_below = (_share_below(level, self.weights * side) for side in (~own, own))
            auc = np.average(others_below, weights=self.weights * own)
            credit += auc + np.where(own, (others_below - auc) / share, (1 - own_below - auc) / (1 - share))
            # The AUC less a half is the mean of the products of these two.
            lead = (share * own_below + (1 - share) * others_below - 0.5) / (share * (1 - share))
            leads.append(by_group(lead, self.groups, self.rows, self.given).totals)
            excesses.append((units := by_group(own - share, self.groups, self.rows, self.given)).totals / units.sizes)
        excess = np.array(excesses)
        covariance = (excess * units.counts) @ excess.T / units.counts.sum()
        luck = ((covariance @ leads) * leads).sum(axis=0) @ units.counts / (len(self.classes) * self.weights.sum()) ** 2
        credit /= len(self.classes)
        return Ranking(float(np.average(credit, weights=self.weights)), 1 - credit, float(luck))

    def gain(self, ranking: Ranking, over: Ranking) -> Interval:
        """By how much one AUC exceeds another."""
        # What one sample of the rarest class would add by taking a random rank. Two classes share one curve.
        curves = len(self.classes) if np.count_nonzero(self.shares) > 2 else 1
        step = _SPREAD_OF_A_RANK / (self.shares[self.classes].min() * curves)
        return paired_interval((over.losses - ranking.losses).round(10), self.groups, self.rows, step, self.given)

    def beats_chance(self, ranking: Ranking, tries: int) -> bool:
        """Whether the AUC is higher than shuffled labels would give, as the best of `tries` such tests."""
        # The few samples of a rare class can agree by luck, and so understate their own variance.
        units = by_group(0.5 - ranking.losses, self.groups, self.rows, self.given)
        return exceeds_luck(units, tries, least_variance=ranking.luck * self.weights.sum() ** 2)


def _share_below(level: Array, weights: Array) -> Array:
    """For each sample, the share of the weight on lower levels, and half of that on its own."""
    at = np.bincount(level, weights)
    return (np.cumsum(at) - at / 2)[level] / at.sum()
