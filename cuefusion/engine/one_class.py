"""The target of a detector: how much a sample is like the one class that training saw."""

from typing import Any

import attrs
import numpy as np
from scipy.special import bdtrc

from cuefusion.arrays import Array, blocks, evenly_by_weight
from cuefusion.contracts.abilities import AdaptsToOneClass, able
from cuefusion.contracts.cue import Cue
from cuefusion.contracts.evidence import Predictor
from cuefusion.contracts.kernel import DistanceKernel
from cuefusion.contracts.samples import Samples
from cuefusion.contracts.task import Task
from cuefusion.contracts.walk import find_all
from cuefusion.engine.calibration import AlarmThreshold
from cuefusion.engine.comparisons import Comparisons
from cuefusion.engine.folds import assign_folds
from cuefusion.engine.handles import FusionHandle
from cuefusion.engine.target import Adapted, BaseTarget
from cuefusion.errors import DataError, GraphError, warn

# Equal samples can differ by this much in single precision.
_TIE = 1e-5
_ROWS_TRIED, _CHANCE = 128, 0.001
_ROWS_AT_ONCE = 1024


@attrs.frozen
class OneClass(BaseTarget):
    false_alarm_rate: float

    supervised, fewest_classes = False, 1
    narrower_by = 2  # A class is outlined best by kernels narrower than those that separate classes.

    def adapt(self, part: Adapted) -> Adapted:
        return part.for_one_class() if able(part, AdaptsToOneClass) else part

    def read_labels(self, labels: Any, usable: Array) -> tuple[Array, Array]:
        return np.array(["good"]), np.zeros(usable.sum(), dtype=np.intp)

    def folds(self, labels: Array, groups: Array, count: int, seed: int) -> Array:
        if groups.max(initial=0) < 1:
            raise DataError(
                "There is no more than one sample or one group, so none can be held out to set the threshold."
            )
        return assign_folds(labels, groups, count, seed)

    def loss(self, held_out: Array, task: Task) -> float:
        return 0.0

    def chance_loss(self, task: Task) -> float:
        return 0.0

    def shares_fit(self, cue: Cue) -> bool:
        """A fit sees its own samples differently from new ones, which would misplace the threshold.

        A cue with `fit_size` is shared even so, since each fold would have to extract everything again.
        """
        return type(cue).fit is Cue.fit or cue.fit_size is not None

    def calibrate(self, handle: FusionHandle, coverage: Array, task: Task) -> AlarmThreshold:
        trained = handle.train(task)
        _check_diagonals(trained.predictor, task.samples)
        scored = ~np.isnan(trained.held_out[:, 0])
        if not len(held_out := trained.held_out[scored, 0]):
            raise DataError("No cue has training samples in two folds, so none can be held out to set the threshold.")
        if (lowest := 1 / (len(held_out) + 1)) > self.false_alarm_rate:
            warn(
                f"{len(held_out)} good samples cannot show a false-alarm rate of {self.false_alarm_rate:.2%}. "
                f"Expect about {lowest:.2%}."
            )
        alarm = AlarmThreshold(self.false_alarm_rate, held_out)
        alarm = _below_ties(alarm, trained.predictor, task.samples.take(scored))
        if not task.weights_given:
            return alarm
        order = np.argsort(alarm.held_out)  # The quantiles of these scores are the weighted ones of those.
        drawn = order[evenly_by_weight(task.weights[scored][order], len(order))]
        return attrs.evolve(alarm, held_out=alarm.held_out[drawn])


def _below_ties(alarm: AlarmThreshold, final: Predictor, samples: Samples) -> AlarmThreshold:
    """The threshold, once the scores of samples that tie are lowered to just under the final model's, if that is less.

    New samples will tie with them too, and all fall on one side of the threshold. So the slightest shift from the
    folds' models to the final one could make alarms of them all.
    """

    def own_scores(rows: Array) -> Array:
        parts = (samples.take(rows[block]).scoped() for block in blocks(len(rows), _ROWS_AT_ONCE))
        return np.concatenate([final.margins(part)[:, 0] for part in parts])

    held_out, rows = alarm.held_out, np.arange(len(samples))
    # Scores that only nearly tie show in more alarms on the training samples themselves than chance explains.
    alarms = own_scores(rows[:: -(-len(rows) // _ROWS_TRIED)]) < alarm.threshold
    is_shifted = bdtrc(alarms.sum() - 1, len(alarms), max(alarm.false_alarm_rate, 1 / len(rows))) < _CHANCE
    if not is_shifted and len(np.unique(held_out.round(9))) == len(held_out):
        return alarm
    order = np.argsort(own := own_scores(rows))
    close = np.diff(own[order]) < _TIE
    tied = is_shifted | np.isin(rows, [order[:-1][close], order[1:][close]])
    return attrs.evolve(alarm, held_out=np.where(tied, np.minimum(held_out, own - _TIE), held_out))


def _check_diagonals(fitted: object, samples: Samples) -> None:
    """Refuse a kernel whose K(x, x) varies, under which a large sample is more similar to the class than its own."""
    for each in find_all(Comparisons, fitted):
        if each.kernel is None or isinstance(each.kernel, DistanceKernel) or not each.kernel.definite:
            continue
        compared = each.reference(samples.take(each.present(samples)))
        own = each.kernel.similarity(compared.diagonal()[None])
        # An empty sample is similar to nothing, which does no harm.
        if own.any() and np.ptp(own[own != 0]) > 0.01 * own.max():
            raise GraphError(
                f"The kernel {each.kernel} cannot outline one class on the cue {each.reference.features.cue}: "
                "K(x, x) varies, so far outliers would pass as good. Use a kernel of distances, such as rbf or chi2."
            )
