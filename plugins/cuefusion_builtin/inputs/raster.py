"""What every decoder gives: upright values that are not yet scaled, and what their channels mean."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from cuefusion.api import Array, DataError

TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
JPEG_2000 = (b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP  ")
"""How the files start that can hold bands."""

Channels: TypeAlias = Literal["colors", "bands", "unstated", "doubtful"]
"""Grey or RGB, perhaps with alpha; bands; or four, of which the last is not said to be alpha, or may be by mistake."""


class Raster(NamedTuple):
    values: Array
    """(height, width) or (height, width, channels)."""
    white: int | None = None
    """If the file or the type states it."""
    channels: Channels = "colors"

    @property
    def depth(self) -> int:
        """The number of channels."""
        return self.values.shape[2] if self.values.ndim == 3 else 1


def upright(values: Array, orientation: object) -> Array:
    """Values as a viewer shows them, given an EXIF or TIFF orientation from 1 to 8."""
    values = values.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else values
    values = values[::-1] if orientation in (3, 4, 7, 8) else values
    return np.ascontiguousarray(values[:, ::-1] if orientation in (2, 3, 6, 7) else values)


@contextmanager
def explaining_failure() -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except Exception as error:  # Each format fails in its own way.
        raise DataError(f"a damaged or truncated image, or a kind that cannot be read ({error})") from error
