"""Finds the columns of a table that describe a subject, and so are repeated on each of the subject's rows."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from cuefusion.arrays import Array, Batch
from cuefusion.engine.free_columns import RICH_COLUMNS

_MOST_COLUMNS, _MOST_PAIRS = 64, 256
_MANY_VALUES, _FEWEST_PAIRS, _NEARLY_ALL = 8, 8, 0.9


def shared_blocks(table: Batch, rows: Array) -> Iterator[Array]:
    """Each block of several many-valued columns that tie on the same of these distinct rows, as a table."""
    if table.shape[1] <= RICH_COLUMNS:
        return
    table = table[:, np.unique(np.linspace(0, table.shape[1] - 1, _MOST_COLUMNS).round().astype(int))]
    table = np.nan_to_num(table.toarray() if sparse.issparse(table) else table)
    columns = np.ascontiguousarray(table[rows].T)
    ordered = np.sort(columns, axis=1)
    values = 1 + np.count_nonzero(ordered[:, 1:] != ordered[:, :-1], axis=1)
    untried = (values >= _MANY_VALUES) & (values <= _NEARLY_ALL * len(rows))
    # A tie on a value that most rows have, such as 0, is no evidence.
    telling = untried[:, None] & (columns != ordered[:, [len(rows) // 2]])
    for anchor in np.argsort(-values, kind="stable"):
        if untried.sum() < RICH_COLUMNS:
            return
        if not untried[anchor]:
            continue
        order = np.argsort(columns[anchor], kind="stable")
        ties = np.flatnonzero((np.diff(columns[anchor, order]) == 0) & telling[anchor, order[1:]])
        ties = ties[:: len(ties) // _MOST_PAIRS + 1]
        equal = (columns[:, order[ties]] == columns[:, order[ties + 1]]) & telling[:, order[ties]]
        alike = equal[:, equal[untried].sum(axis=0) >= RICH_COLUMNS]
        block = untried & (alike.sum(axis=1) > alike.shape[1] / 2)
        if alike.shape[1] >= _FEWEST_PAIRS and block.sum() >= RICH_COLUMNS:
            yield table[:, block]
            untried &= ~block
        untried[anchor] = False


def share_labels(sets: list[Array], labels: Array) -> bool:
    """Whether rows of one set agree on the label at least halfway from chance to always.

    If they do, recognising the set gives the answer away. If not, it is a fair cue, as a customer's town is.
    """
    own = labels[np.concatenate(sets)]
    agreeing = sum((np.sum(np.bincount(labels[each]) ** 2) - len(each)) / (len(each) - 1) for each in sets)
    return bool(agreeing / len(own) >= (1 + np.sum((np.bincount(own) / len(own)) ** 2)) / 2)
