"""The one store of what has been computed in memory. Keys are values, so equal requests share their work."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Hashable
from typing import Any, TypeVar

import attrs
import numpy as np

from cuefusion.arrays import Array, Batch, take

Value = TypeVar("Value")


@attrs.define(eq=False)
class _Entries:
    """Everything that is known of one subject, such as one cue on one input."""

    values: dict[Hashable, Any] = attrs.Factory(dict)
    batches: dict[Hashable, list[tuple[Array, Batch]]] = attrs.Factory(dict)
    locks: dict[Hashable, threading.Lock] = attrs.field(factory=dict, init=False)

    def __reduce__(self) -> tuple[Any, ...]:
        # Copies, since other threads may add to the entries while it is pickled.
        return _Entries, (dict(self.values), dict(self.batches))


@attrs.define(eq=False)
class Cache:
    """Values and batches, filed by subject and key. They live exactly as long as the cache that they were put in.

    A cache with a `parent` is a scope: it also serves its parent's batches, and takes its own with it when it goes.

    >>> outer = Cache()
    >>> outer.add("color", "features", np.array([2, 5]), ["two", "five"])
    ['two', 'five']
    >>> Cache(outer).get("color", "features", np.array([5]))
    ['five']
    """

    parent: Cache | None = None
    by_subject: dict[Hashable, _Entries] = attrs.Factory(dict)

    @property
    def root(self) -> Cache:
        return self if self.parent is None else self.parent.root

    def values(self, subject: Hashable) -> dict[Hashable, Any]:
        return self._entries(subject).values

    def once(self, subject: Hashable, key: Hashable, compute: Callable[[], Value]) -> Value:
        """`compute()`, called once even when several threads ask together."""
        entries = self._entries(subject)
        with entries.locks.setdefault(key, threading.Lock()):
            if key not in entries.values:
                entries.values[key] = compute()
            return entries.values[key]

    def add(self, subject: Hashable, key: Hashable, rows: Array, batch: Batch) -> Batch:
        """Keep a batch that has an item for each of these ascending rows."""
        self._entries(subject).batches.setdefault(key, []).append((rows, batch))
        return batch

    def has(self, subject: Hashable, key: Hashable, rows: Array) -> bool:
        return self._find(subject, key, rows) is not None

    def get(self, subject: Hashable, key: Hashable, rows: Array) -> Batch | None:
        """The items of these rows, if one batch has them all."""
        if (found := self._find(subject, key, rows)) is None:
            return None
        batch, positions = found
        return batch if positions is None else take(batch, positions)

    def only(self, subjects: Collection[Hashable]) -> Cache:
        """A view of these subjects. It shares their entries with this cache, and pickles without the rest."""
        return Cache(
            self.parent and self.parent.only(subjects), {subject: self._entries(subject) for subject in subjects}
        )

    def _entries(self, subject: Hashable) -> _Entries:
        return self.by_subject.get(subject) or self.by_subject.setdefault(subject, _Entries())

    def _find(self, subject: Hashable, key: Hashable, rows: Array) -> tuple[Batch, Array | None] | None:
        for known, batch in self._entries(subject).batches.get(key, ()):
            if known is rows:
                return batch, None
            positions = np.minimum(np.searchsorted(known, rows), len(known) - 1)
            if np.array_equal(known[positions], rows):
                return batch, None if len(rows) == len(known) else positions
        return None if self.parent is None else self.parent._find(subject, key, rows)
