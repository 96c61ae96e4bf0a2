"""A DataFrame's rows as samples, from which any part of it can be put together again with its own types."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from cuefusion.api import Array


class FrameRow(tuple[int]):
    """To the search for copies, it is a hash of its cells."""

    frame: Any
    position: int

    @staticmethod
    def tabulated(rows: Sequence["FrameRow"]) -> Array:
        """As numbers, by which that search tells whether equal rows are so by chance."""
        columns = [
            cells.to_numpy(float, na_value=np.nan) if cells.dtype.kind in "biuf" else cells.astype(str).factorize()[0]
            for _, cells in frame_of(rows).items()
        ]
        return np.column_stack(columns).astype(float)


def rows_of(frame: Any) -> list[FrameRow]:
    import pandas as pd  # Slow to import, and a model of images does not need it.

    rows = [FrameRow([key]) for key in pd.util.hash_pandas_object(frame, index=False, categorize=False).tolist()]
    for position, row in enumerate(rows):
        row.frame, row.position = frame, position
    return rows


def frame_of(rows: Sequence[FrameRow]) -> Any:
    """A copy of these rows. In an evaluation they may come from two frames."""
    import pandas as pd

    runs = [list(run) for _, run in groupby(rows, key=lambda row: id(row.frame))]
    return pd.concat([run[0].frame.take([row.position for row in run]) for run in runs], ignore_index=True)
