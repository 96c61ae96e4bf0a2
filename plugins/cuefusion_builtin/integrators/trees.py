"""Decision trees over the classes (Nilsback and Caputo 2004, section 3)."""

import attrs
import numpy as np

from cuefusion.api import Array, Task, softmax_weights
from cuefusion_builtin.integrators.class_tree import ClassTree, Node
from cuefusion_builtin.integrators.given_weights import LEAST_WEIGHT
from cuefusion_builtin.integrators.tree_search import Split

# Scaling a term up eases the ridge on its weight, which draws a node's weights towards that term.
_EASED = 2


@attrs.frozen
class DASTree(ClassTree):
    """A tree over the classes, with discriminative accumulation at each node (Nilsback and Caputo 2004, section 3).

    Each node splits its classes where `das`, or some one cue, confuses them least out of fold. It decides by
    sum a_p D_p, where D_p is how far cue p puts one side's best class ahead of the other's, with weights of its own.

    Parameters
    ----------
    retrain : bool
        Also train every branch on each node's two groups alone, and add those margins. With more than ten classes,
        only the nodes that err out of fold are retrained.
    ridge : float
        How strongly a node's weights are drawn towards those that `das` finds for all the classes.
    """

    def judges(self, margins: Array, scales: Array, task: Task) -> Array:
        return softmax_weights(margins, task)[0][None] + LEAST_WEIGHT

    def weigh(self, split: Split, leads: Array, task: Task) -> Node:
        fused = self.mixture_[0] @ np.nan_to_num(leads[0])
        scales, fused_scale = _unit_scales(leads), _EASED * _unit_scales(fused)
        terms = np.vstack([*leads * scales[:, :, None], fused * fused_scale])
        weights = softmax_weights(_as_margins(terms), task, self.ridge)[0] + LEAST_WEIGHT
        coefficients = weights[:-1].reshape(scales.shape) * scales
        coefficients[0] += weights[-1] * fused_scale * self.mixture_[0]
        sizes = np.abs(np.nansum(leads * coefficients[:, :, None], axis=0)).sum(axis=1) + LEAST_WEIGHT**2
        return Node(split, coefficients, sizes / sizes.sum())


@attrs.frozen
class Voting(ClassTree):
    """A tree over the classes, with one cue at each node (Leibe and Schiele 2003).

    Each node takes the split of its classes that some one cue confuses least out of fold, and asks the cue that
    tells its sides apart best. Where a sample lacks that cue, the next best decides. For a vote, see `majority`.

    Parameters
    ----------
    retrain : bool
        Also train every branch on each node's two groups alone, and add those margins. With more than ten classes,
        only the nodes that err out of fold are retrained.
    ridge : float
        How evenly a cue's retrained and original margins are mixed.
    """

    def judges(self, margins: Array, scales: Array, task: Task) -> Array:
        return np.diag(scales)

    def weigh(self, split: Split, leads: Array, task: Task) -> Node:
        scales = _unit_scales(leads)
        by_branch = (leads * scales[:, :, None]).swapaxes(0, 1)
        fits = [softmax_weights(_as_margins(own), task, self.ridge) for own in by_branch]
        coefficients = (np.column_stack([weights for weights, _ in fits]) + LEAST_WEIGHT) * scales
        ranking = np.argsort([loss for _, loss in fits], kind="stable")
        return Node(split, coefficients, np.eye(len(fits))[ranking[0]], ranking)


def _unit_scales(leads: Array) -> Array:
    """What gives each row of leads a mean square of 1, so that a ridge treats all learners alike."""
    squares = np.nansum(leads**2, axis=-1) / np.maximum((~np.isnan(leads)).sum(axis=-1), 1)
    return 1 / np.sqrt(np.where(squares > 0, squares, 1))


def _as_margins(leads: Array) -> Array:
    return leads[:, :, None] * [-0.5, 0.5]
