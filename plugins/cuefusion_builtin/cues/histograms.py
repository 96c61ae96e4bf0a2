"""From each pixel's cell number to a histogram that sums to 1."""

import numpy as np
from scipy import sparse

from cuefusion.api import Array, Batch, compiled

MOST_DENSE_CELLS = 4096
MOST_CELLS = 2**31 - 1


def histogram(cells: Array, mask: Array | None, n_cells: int) -> Batch:
    """A vector, or a sparse row where there are too many cells for one. An empty mask gives all zeros."""
    cells = cells.ravel() if mask is None else cells[mask]
    if n_cells <= MOST_DENSE_CELLS:
        return _dense_histogram(cells, n_cells)
    occupied, counts = np.unique(cells, return_counts=True)
    shares = (counts / max(len(cells), 1)).astype(np.float32)
    starts = np.array([0, len(occupied)], dtype=np.int32)
    return sparse.csr_array((shares, occupied.astype(np.int32), starts), shape=(1, n_cells))


@compiled
def _dense_histogram(cells: Array, n_cells: int) -> Array:
    # Neighbours mostly share a cell. Four tallies spare each increment the wait for the one before.
    tallies = np.zeros((4, n_cells), np.int32)
    whole = len(cells) // 4 * 4
    for start in range(0, whole, 4):
        for lane in range(4):
            tallies[lane, cells[np.uint64(start + lane)]] += 1
    for pixel in range(whole, len(cells)):
        tallies[0, cells[pixel]] += 1
    shares = np.empty(n_cells, np.float32)
    for cell in range(n_cells):
        shares[cell] = (tallies[0, cell] + tallies[1, cell] + tallies[2, cell] + tallies[3, cell]) / max(len(cells), 1)
    return shares
