"""Several views of the same samples, in a container that scikit-learn's splitters can slice."""

import copy
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from cuefusion.arrays import Array
from cuefusion.errors import DataError, listing
from cuefusion.samples.columns import columns_matching
from cuefusion.samples.frames import as_pandas, ids_of
from cuefusion.samples.view import ONLY_VIEW, View


@attrs.define
class _Column:
    """One view's rows, on their way back into `Views`."""

    values: Any
    index: Any = None


class Views:
    """Named views with a row for each sample: tables, images, `Precomputed` matrices, or lists of anything.

    A row that is None or all NaN marks a missing view, and so does None in place of a whole view. `groups` travel
    with the rows, so they reach `fit` inside `GridSearchCV` and `cross_val_score`. `value_range` gives black and
    white for images of more than 8 bits; without it, training settles them and the model remembers. `keep` names
    the columns, or whole views, that are features although they look like ids, labels or the order of the rows.
    `decimals` gives the decimal mark of columns whose numbers are, or were, written as text.

    >>> views = Views({"rna": np.zeros((3, 5)), "photo": ["a.jpg", None, "c.jpg"]}, groups=[7, 7, 8])
    >>> views[[0, 2]]["photo"]
    ['a.jpg', 'c.jpg']
    """

    def __init__(
        self,
        views: Mapping[str, Any],
        groups: Iterable[Any] | None = None,
        value_range: tuple[float, float] | None = None,
        *,
        keep: Iterable[str | int] = (),
        kinds: Mapping[str, str] | None = None,
        decimals: Mapping[str, str] | None = None,
    ) -> None:
        if value_range is not None and not (
            np.shape(value_range) == (2,) and -np.inf < value_range[0] < value_range[1] < np.inf
        ):
            raise DataError(f"value_range is the values of black and of white, such as (0, 4095), not {value_range!r}.")
        self.value_range = value_range
        self.keep = (keep,) if isinstance(keep, str) else tuple(keep)
        self.decimals = dict(decimals or {})
        if not set(self.decimals.values()) <= {".", ","}:
            raise DataError(f"decimals gives columns the mark '.' or ',', as in {{'price': ','}}, not {decimals!r}.")
        self.views = {str(name): as_pandas(view) for name, view in views.items()}
        self.kinds = _by_column({str(name): kind for name, kind in (kinds or {}).items()}, self.views)
        self.groups = None if groups is None else _as_array(list(unmasked(as_pandas(groups))))
        counts = {name: count_rows(view) for name, view in self.views.items() if view is not None}
        if not counts:
            raise DataError("Views needs at least one view.")
        if self.groups is not None:
            counts["(groups)"] = len(self.groups)
        if len(set(counts.values())) > 1:
            sizes = listing(f"{name} has {count}" for name, count in counts.items())
            raise DataError(f"Every view needs one row for each sample, but {sizes}.")
        self.shape = (next(iter(counts.values())), len(self.views))
        self.check_order(groups=groups)

    def check_order(self, **others: Any) -> None:
        """Refuse views, and `others` such as the labels, whose indexes have the same ids in different rows."""
        titled = [(f"view {name!r}", view) for name, view in self.views.items()] + list(others.items())
        indexes = [(title, ids) for title, each in titled if (ids := ids_of(each)) is not None]
        for (first, one), (second, other) in combinations(indexes, 2):
            if moved := moved_ids(one, other):
                # Reordering them here would be a guess at which order the unindexed rest is in.
                raise DataError(
                    f"The {first} and the {second} have the same ids in different rows: {listing(moved, 3)}. "
                    "Put all views, labels and groups in one order, as with b.reindex(a.index), or drop the indexes "
                    "if they mean nothing."
                )

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        """One view by name, some rows of all of them, or as `[rows, position]` some rows of one."""
        if isinstance(key, str):
            return self.views[key]
        rows = row_positions(key, len(self))
        if isinstance(key, tuple) and isinstance(key[-1], int | np.integer):
            return _Column(take_rows(self.views[self.columns[key[-1]]], rows))
        views = {name: take_rows(view, rows) for name, view in self.views.items()}
        return Views(
            views,
            None if self.groups is None else self.groups[rows],
            self.value_range,
            keep=self.keep,
            kinds=self.kinds,
            decimals=self.decimals,
        )

    # scikit-learn's `permutation_importance` turns anything but a DataFrame into an array. With these few members of
    # one, it shuffles each view as it would a column.
    index = None

    @property
    def iloc(self) -> "Views":
        return self

    loc = iloc

    @property
    def columns(self) -> list[str]:
        return list(self.views)

    def take(self, rows: Any, axis: int = 0) -> "Views":
        return self[rows]

    def copy(self) -> "Views":
        return self.replacing(self.views)

    def __setitem__(self, name: str, column: "_Column") -> None:
        if not isinstance(column, _Column):
            raise TypeError("Views cannot be changed. Make new ones, as with views.replacing({...}).")
        self.views[name], ids = copy.copy(column.values), ids_of(self.views[name])
        if ids is not None:  # The ids stay where they were, since the rows are parted from them on purpose.
            self.views[name].index = ids

    def view(self, name: str, columns: tuple[str | int, ...] | None = None) -> View:
        return View(name, self.views[name], columns, self.value_range, kinds=self.kinds, decimals=self.decimals)

    def replacing(self, views: Mapping[str, Any]) -> "Views":
        """Other views of the same samples."""
        return Views(views, self.groups, self.value_range, keep=self.keep, kinds=self.kinds, decimals=self.decimals)

    def stating(self, kinds: Mapping[str, str] | None) -> "Views":
        """The same views, with these kinds of input stated too."""
        if not kinds:
            return self
        return Views(
            self.views,
            self.groups,
            self.value_range,
            keep=self.keep,
            kinds={**self.kinds, **kinds},
            decimals=self.decimals,
        )

    def __repr__(self) -> str:
        return f"Views({len(self)} samples of {listing(self.views)})"


def _by_column(kinds: Mapping[str, str], views: Mapping[str, Any]) -> dict[str, str]:
    """The kinds, with each pattern replaced by the columns that it matches. Of two for one column, the last holds."""
    tables = [list(map(str, view.columns)) for view in views.values() if kinds and hasattr(view, "columns")]
    exact = set(views).union(*tables)
    found: dict[str, str] = {}
    for pattern, kind in kinds.items():
        matches = [] if pattern in exact else [names[at] for names in tables for at in columns_matching(pattern, names)]
        found |= dict.fromkeys(matches or [pattern], kind)
    return found


def _as_array(values: list[Any]) -> Array:
    """Among text, numpy would turn NaN into "nan"."""
    return np.array(values, dtype=object if len({isinstance(value, str) for value in values}) > 1 else None)


def moved_ids(one: Any, other: Any) -> list[Any]:
    """The ids that two pandas indexes of one length have at different positions."""
    if len(one) != len(other) or one.equals(other):
        return []
    ours, theirs = np.split(one.to_flat_index().append(other.to_flat_index()).factorize()[0], 2)
    return list(one[(ours != theirs) & np.isin(ours, theirs)])


def unmasked(values: Any) -> Any:
    """A masked array with NaN for what it masks. Anything else is left as it is."""
    if not hasattr(values, "filled") or not values.mask.any():
        return values
    return values.astype(np.result_type(values, np.float32) if values.dtype.kind in "biuf" else object).filled(np.nan)


def row_positions(key: Any, count: int) -> Array:
    """The rows that an index selects, including scikit-learn's `(rows, ...)`."""
    rows = key[0] if isinstance(key, tuple) else key
    if isinstance(rows, int | np.integer) and not -count <= rows < count:
        raise IndexError(f"There is no row {rows} among {count}.")
    return np.atleast_1d(np.arange(count)[rows])


def count_rows(view: Any) -> int:
    if isinstance(view, str | bytes) or not (hasattr(view, "__len__") or hasattr(view, "__array__")):
        raise DataError(f"Expected a list or an array of samples, not {view!r}. Put a single sample in a list.")
    return view.shape[0] if hasattr(view, "shape") else len(view if hasattr(view, "__len__") else np.asarray(view))


def take_rows(view: Any, rows: Array) -> Any:
    if view is None:
        return None
    if hasattr(view, "iloc"):
        return view.iloc[rows]
    if sparse.issparse(view):
        return view.tocsr()[rows]
    return view[rows] if hasattr(view, "shape") else [view[row] for row in rows]


def as_views(data: Any) -> Views:
    """Whatever was given as X, as `Views` with at least one sample."""
    if sparse.issparse(data) or not isinstance(data, Views | Mapping):
        data = as_pandas(data)
        if hasattr(data, "__array__") and not hasattr(data, "shape"):
            data = np.asarray(data)
        if hasattr(data, "__next__"):
            data = list(data)
        if count_rows(data) and getattr(data, "ndim", None) == 1 and data.dtype.kind in "biufc":
            raise DataError("X is one row or one column of numbers. Reshape your data to (samples, features).")
        data = {ONLY_VIEW: data}
    views = data if isinstance(data, Views) else Views(data)
    if not len(views):
        raise DataError("X has no samples.")
    return views
