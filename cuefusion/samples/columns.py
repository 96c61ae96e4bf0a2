"""Finds columns from what users call them."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from cuefusion.arrays import Array
from cuefusion.errors import DataError, suggestion


def column_positions(columns: Sequence[str | int] | None, names: Sequence[str | None], view: str) -> Array | None:
    if columns is None:
        return None
    positions: list[int] = []
    for column in columns:
        if not (found := columns_matching(column, names)):
            hint = suggestion(column, filter(None, names)) if any(names) else f"It has {len(names)}, without names."
            raise DataError(f"{view} has no column {column!r}. {hint}")
        positions += found
    return np.array(positions)


def columns_matching(column: str | int, names: Sequence[str | None]) -> list[int]:
    """Resolve a position, a name, a pattern such as "gene_*", or a range such as "10:20"."""
    everything = list(range(len(names)))
    if isinstance(column, int):
        return everything[column:][:1] if column >= -len(names) else []
    if column in names:
        return [names.index(column)]
    if re.fullmatch(r"(-?\d+)?:(-?\d+)?(:(-?[1-9]\d*)?)?", column):
        return everything[slice(*(int(end) if end else None for end in column.split(":")))]
    return [position for position, name in enumerate(names) if name and fnmatchcase(name, column)]
