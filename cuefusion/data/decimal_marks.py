"""Settles a column's decimal mark where its own cells leave it open, as 1,250 does."""

from collections.abc import Mapping

from cuefusion.samples.numerals import customary_mark


class DecimalMarks:
    """What a file and a model's training say of the mark. Where they disagree, it stays open."""

    def __init__(self, delimiter: str, shown: Mapping[int, str], trained: Mapping[int, str]) -> None:
        """`shown` has the marks of the file's columns of numbers, and `trained` those that they had in training."""
        self._delimiter, self._trained, self._shown = delimiter, trained, set(shown.values())
        self._changed = {mark for at, mark in shown.items() if trained.get(at, mark) != mark}
        self.common = next(iter(self._shown)) if len(self._shown) == 1 else None

    def settle(self, column: int, cell: str) -> str | None:
        """The mark of a column that has this cell of two values."""
        if mark := self._trained.get(column):
            suits = mark in self._shown or self._delimiter != {".": ";", ",": ","}[mark]
            return mark if suits and self._changed <= {mark} else None
        if self.common == "," == self._delimiter and "." in cell:
            return None  # The quoted commas of another column may be lists, such as "1,2".
        if self.common:
            return self.common
        if self._delimiter == ";":
            return "," if "," in cell and not self._shown and not customary_mark(cell) else None
        return customary_mark(cell)
