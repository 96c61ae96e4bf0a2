"""Decision trees as plain arrays, so that a model outlives the library that grew them and predicts without it."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
from scipy import sparse

from cuefusion.api import Array, Batch, DataError, compiled


@attrs.frozen(eq=False)
class Forest:
    """A sum of trees. A split sends a row left if its value is at most the threshold, and a leaf adds to some classes.

    A root or a child is the position of a split or, if negative, the bitwise complement of a leaf's.
    """

    roots: Array
    columns: Array
    thresholds: Array
    children: Array
    """(splits, 2), the left one first."""
    leaves: sparse.csr_array
    """(leaves, classes)."""

    saved_as = "forest"

    @classmethod
    def of_nodes(
        cls, sizes: Sequence[int], columns: Array, thresholds: Array, children: Array, is_leaf: Array, leaves: Batch
    ) -> Self:
        """From the nodes of trees of these sizes, one tree after another, each numbered from 0 at its root."""
        starts, is_split = np.cumsum(sizes) - sizes, ~is_leaf
        numbers = np.where(is_leaf, -is_leaf.cumsum(), is_split.cumsum() - 1).astype(np.int32)
        children = numbers[(children + starts.repeat(sizes)[:, None])[is_split]]
        splits = columns[is_split].astype(np.int32), _rounded_down(thresholds[is_split])
        return cls(numbers[starts], *splits, children, sparse.csr_array(leaves, dtype=np.float32))

    def first(self, count: int) -> Self:
        """The forest of the first trees."""
        later = self.roots[count:]
        splits = int(later[later >= 0].min(initial=len(self.columns)))
        kept = self.roots[:count], self.columns[:splits], self.thresholds[:splits], self.children[:splits]
        return type(self)(*kept, self.leaves[: splits + len(kept[0])])

    def __attrs_post_init__(self) -> None:
        # The compiled walk checks nothing, and a model file can hold anything.
        count, numbers = len(self.columns), np.append(self.roots, self.children)
        self.leaves.check_format()
        if not (
            self.children.shape == (count, 2)
            and self.thresholds.shape == (count,)
            and (self.columns >= 0).all()
            and ((-self.leaves.shape[0] <= numbers) & (numbers < count)).all()
            and ((self.children < 0) | (self.children > np.arange(count)[:, None])).all()
        ):
            raise ValueError("the nodes of a forest do not form trees")

    def __call__(self, rows: Array) -> Array:
        if self.columns.max(initial=-1) >= rows.shape[1]:
            raise DataError(f"The trees were trained on more than {rows.shape[1]} features.")
        totals, leaves = np.zeros((len(rows), self.leaves.shape[1])), self.leaves
        rows = np.ascontiguousarray(rows, dtype=np.float32)
        splits = self.columns, self.thresholds, self.children
        _add_leaves(rows, self.roots, *splits, leaves.indptr, leaves.indices, leaves.data, totals)
        return totals


def _rounded_down(thresholds: Array) -> Array:
    """In single precision, so that each splits single-precision values as it did."""
    single = thresholds.astype(np.float32)
    return np.where(single > thresholds, np.nextafter(single, np.float32(-np.inf)), single)


@compiled
def _add_leaves(
    rows: Array,
    roots: Array,
    columns: Array,
    thresholds: Array,
    children: Array,
    starts: Array,
    classes: Array,
    values: Array,
    totals: Array,
) -> None:
    for first in range(0, len(rows), 256):
        for root in roots:
            for row in range(first, min(first + 256, len(rows))):
                node = root
                while node >= 0:
                    node = children[node, int(rows[row, columns[node]] > thresholds[node])]
                for cell in range(starts[~node], starts[~node + 1]):
                    totals[row, classes[cell]] += values[cell]
