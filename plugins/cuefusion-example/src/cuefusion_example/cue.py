"""Colour moments (Stricker and Orengo 1995)."""

import attrs
import numpy as np

from cuefusion.api import Array, Cue, Image

_CELL_SIDE = 16


@attrs.frozen
class ColorMoments(Cue):
    """The mean, the standard deviation and the cube root of the third central moment of R, G and B in each cell.

    Unlike a colour histogram, it knows roughly where each colour is.

    Parameters
    ----------
    grid : int
        The number of cells down and across.
    """

    grid: int = attrs.field(default=4, validator=[attrs.validators.instance_of(int), attrs.validators.ge(1)])

    takes = "image"
    gives = "vector"
    use_mask = False

    def extract(self, sample: Image) -> Array:
        side = self.grid * _CELL_SIDE
        cells = sample.resized(side, side).rgb.reshape(self.grid, _CELL_SIDE, self.grid, _CELL_SIDE, 3)
        values = cells.transpose(0, 2, 4, 1, 3).reshape(-1, _CELL_SIDE**2)
        mean = values.mean(axis=1)
        deviations = values - mean[:, None]
        squares = deviations * deviations
        return np.concatenate([mean, np.sqrt(squares.mean(axis=1)), np.cbrt((squares * deviations).mean(axis=1))])
