"""Finds copies, which would give away the answer from both sides of a split.

Samples are copies if they are equal in one input, or in all together, and chance does not explain it. Chance is
reckoned as if each non-zero cell of a row, or each word of a text, were drawn on its own from those that occur.
"""

from __future__ import annotations

from collections.abc import Iterable

import attrs
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cuefusion.arrays import Array
from cuefusion.contracts.samples import Samples
from cuefusion.engine.features import Features
from cuefusion.engine.identities import Identities, identities
from cuefusion.errors import warn
from cuefusion.graph.branch import Fusion

_MOST_CHANCE_TWINS = 0.05
# A handful of distinct values may be categories, such as sites, unless they are very rich.
_FEW_VALUES, _MOST_CHANCE_TWINS_AMONG_FEW = 20, 1e-9
# One value that this share of the samples has, among many others, stands in for a missing one.
_PLACEHOLDER_SHARE = 0.1
_NOTABLE_SHARE = 0.05


@attrs.frozen(eq=False)
class Copies:
    sets: list[Array]
    """The positions of each set of equal samples."""
    view: str | None
    """The view in which they are equal. None if they are so in all."""
    are_whole: bool
    """Whether they are the same sample or the same file, as against different samples that share a view's values."""

    def merged(self, groups: Array) -> Array:
        """Groups numbered from 0, where any two that hold copies have become one."""
        ends = np.concatenate([[groups[each[:-1]], groups[each[1:]]] for each in self.sets], axis=1)
        links = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(groups.max() + 1,) * 2)
        return connected_components(links, directed=False)[1][groups].astype(np.intp)

    def announce(self, n_samples: int) -> None:
        if self.view is not None or sum(map(len, self.sets)) >= _NOTABLE_SHARE * n_samples:
            warn(f"{self}, so each such set is one group, which no split parts.")

    def announce_ungrouped(self) -> None:
        warn(f"{self}, but too few would be left to split if each set were one group. Held-out errors will be too low.")

    def __str__(self) -> str:
        where = "" if self.view is None else f" in the view {self.view!r}"
        return f"{sum(map(len, self.sets)):,} samples are copies of others{where}"


def find_copies(graph: Fusion, samples: Samples, also: Iterable[Features] = ()) -> list[Copies]:
    """The copies in all inputs together, then in each. `also` is extracted in the same pass over the files."""
    inputs = identities(graph, samples, also)
    found = [Copies(_unlikely_sets(list(inputs.values()), len(samples)), None, are_whole=True)]
    if len(inputs) > 1:
        for input, own in sorted(inputs.items(), key=lambda item: -item[1].codes.max()):
            found.append(Copies(_unlikely_sets([own], _PLACEHOLDER_SHARE * len(samples)), input.view, own.is_file))
    return [copies for copies in found if copies.sets]


def can_be_split(groups: Array, labels: Array) -> bool:
    """Whether most samples have their class in another group too, and no group has most of them."""
    sizes, n_classes = np.bincount(groups), labels.max() + 1
    groups_of_class = np.bincount(np.unique(groups * n_classes + labels) % n_classes, minlength=n_classes)
    return bool(np.mean(groups_of_class[labels] > 1) >= 0.5 and sizes.max() <= 0.8 * len(groups))


def grouped_sets(copies: Iterable[Copies], groups: Array) -> list[Array]:
    """Each distinct set of copies that lies in one group."""
    sets = {each.tobytes(): each for found in copies for each in found.sets}
    return [each for each in sets.values() if (groups[each] == groups[each[0]]).all()]


def _unlikely_sets(inputs: list[Identities], most: float) -> list[Array]:
    """The sets of samples that are equal in all these inputs, against the odds. Among many, none has over `most`."""
    present = np.flatnonzero(np.any([each.codes >= 0 for each in inputs], axis=0))
    codes = np.zeros(len(present), dtype=np.int64)
    for each in inputs:
        codes = np.unique(codes * (len(each.codes) + 1) + each.codes[present] + 1, return_inverse=True)[1]
    _, firsts, sizes = np.unique(codes, return_index=True, return_counts=True)
    few = len(sizes) < _FEW_VALUES
    if not len(repeated := np.flatnonzero((sizes > 1) & (few or sizes <= most))):
        return []
    log_twins = np.log(len(sizes)) + sum(each.log_chances(present[firsts], repeated) for each in inputs)
    unlikely = repeated[log_twins < np.log(_MOST_CHANCE_TWINS_AMONG_FEW if few else _MOST_CHANCE_TWINS)]
    ordered, ends = present[np.argsort(codes, kind="stable")], sizes.cumsum()
    return sorted((ordered[ends[code] - sizes[code] : ends[code]] for code in unlikely), key=lambda each: each[0])
