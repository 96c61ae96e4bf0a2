"""Finds copies, which would give away the answer from both sides of a split.

Samples are copies if they are equal in all inputs, in one, or in a subject's columns, and chance does not explain it.
"""

from __future__ import annotations

from collections.abc import Iterable

import attrs
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cuefusion.arrays import Array
from cuefusion.contracts.samples import Samples
from cuefusion.engine.chance import beyond_chance
from cuefusion.engine.features import Features
from cuefusion.engine.identities import Identities, identities
from cuefusion.engine.subjects import share_labels, shared_blocks
from cuefusion.errors import warn
from cuefusion.graph.branch import Fusion

# A value that this share of the samples has, and twice as many as any other, stands in for a missing one.
_PLACEHOLDER_SHARE, _FEWEST_PLACEHOLDERS = 0.1, 5
_NOTABLE_SHARE = 0.05


@attrs.frozen(eq=False)
class Copies:
    sets: list[Array]
    """The positions of each set of equal samples."""
    place: str | None
    """The view or the columns in which they are equal, in words. None if they are so in all."""
    are_whole: bool
    """Whether they are the same sample or the same file, as against different samples that share a view's values."""
    is_view: bool = False
    """Whether the place is one whole view, of which even a few copies are announced."""

    def merged(self, groups: Array) -> Array:
        """Groups numbered from 0, where any two that hold copies have become one."""
        ends = np.concatenate([[groups[each[:-1]], groups[each[1:]]] for each in self.sets], axis=1)
        links = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(groups.max() + 1,) * 2)
        return connected_components(links, directed=False)[1][groups].astype(np.intp)

    def announce(self, n_samples: int) -> None:
        if self.is_view or sum(map(len, self.sets)) >= _NOTABLE_SHARE * n_samples:
            warn(f"{self}, so each such set is one group, which no split parts.")

    def announce_ungrouped(self) -> None:
        warn(f"{self}, but too few would be left to split if each set were one group. Held-out errors will be too low.")

    def __str__(self) -> str:
        where = "" if self.place is None else f" in {self.place}"
        return f"{sum(map(len, self.sets)):,} samples are copies of others{where}"


def find_copies(graph: Fusion, samples: Samples, labels: Array, also: Iterable[Features] = ()) -> list[Copies]:
    """The copies in all inputs together, then in each. `also` is extracted in the same pass over the files."""
    inputs = identities(graph, samples, also)
    whole = _joined(list(inputs.values()))
    found = [Copies(_copied_sets(list(inputs.values()), labels), None, are_whole=True)]
    for input, own in sorted(inputs.items(), key=lambda item: -item[1].codes.max()):
        kind, view = samples.sources[input].kind, f"the view {input.view!r}"
        shares_view = any(other.view == input.view for other in inputs if other != input)
        names = kind.columns_ or ()
        columns = f"the column {names[0]!r}" if len(names) == 1 else f"some columns of {view}"
        # An input that tells as many samples apart as all together do has had its verdict.
        if len(np.unique(own.codes)) <= whole.max():
            stands_alone = own.is_file or not shares_view
            sets = _copied_sets([own], labels, is_part=True) if stands_alone else _telling_sets(own, labels)
            found.append(Copies(sets, columns if shares_view else view, own.is_file, is_view=not shares_view))
        if kind.holds == "vector" and not isinstance(own.data, list):
            found.append(Copies(_subjects(own, labels), columns, are_whole=False))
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


def _subjects(input: Identities, labels: Array) -> list[Array]:
    """The copies in the block of a table's columns that has the most, if they are enough to matter."""
    if not (present := input.codes >= 0).any():
        return []
    distinct = input.rows[present][np.unique(input.codes[present], return_index=True)[1]]
    blocks = (Identities.of_table(block, input.rows, present) for block in shared_blocks(input.data, distinct))
    sets = max((_telling_sets(block, labels) for block in blocks), key=lambda sets: sum(map(len, sets)), default=[])
    return sets if sum(map(len, sets)) >= _NOTABLE_SHARE * len(labels) else []


def _telling_sets(columns: Identities, labels: Array) -> list[Array]:
    """The copies in a part of a table, if they would give the labels away. Some columns always tie by luck."""
    sets = _copied_sets([columns], labels, is_part=True, only_rich=True)
    return sets if sets and share_labels(sets, labels) else []


def _joined(inputs: list[Identities]) -> Array:
    """Numbers from 0, equal for samples that are equal in all these inputs."""
    codes = np.zeros(len(inputs[0].codes), dtype=np.int64)
    for each in inputs:
        codes = np.unique(codes * (len(codes) + 1) + each.codes + 1, return_inverse=True)[1]
    return codes


def _copied_sets(
    inputs: list[Identities], labels: Array, is_part: bool = False, only_rich: bool = False
) -> list[Array]:
    """The sets of samples that are equal in all these inputs, against the odds."""
    present = np.flatnonzero(np.any([each.codes >= 0 for each in inputs], axis=0))
    codes = np.unique(_joined(inputs)[present], return_inverse=True)[1]
    _, firsts, sizes = np.unique(codes, return_index=True, return_counts=True)
    if len(sizes) == len(codes):
        return []
    firsts, counted = present[firsts], sizes.copy()
    copied = np.zeros(len(sizes), dtype=bool)
    for each in inputs:
        copied |= each.is_file & (each.codes[firsts] >= 0)
    second, largest = np.sort([0, *sizes])[-2:]
    is_placeholder = largest > max(_PLACEHOLDER_SHARE * len(labels), 2 * second, _FEWEST_PLACEHOLDERS)
    if is_placeholder and (is_part or not copied[sizes.argmax()]):
        counted[sizes.argmax()] = 1
    if not copied[counted > 1].all() and (tables := [each.table(firsts) for each in inputs if not each.is_file]):
        copied |= beyond_chance(tables, counted, labels[firsts], only_rich)
    ordered, ends = present[np.argsort(codes, kind="stable")], sizes.cumsum()
    sets = (ordered[ends[code] - sizes[code] : ends[code]] for code in np.flatnonzero(copied & (counted > 1)))
    return sorted(sets, key=lambda each: each[0])
