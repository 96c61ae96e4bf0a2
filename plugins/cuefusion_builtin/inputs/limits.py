"""The size of the largest image that is decoded."""

from cuefusion.api import DataError

MAX_PIXELS = 175_000_000
_MAX_VALUES = 4 * MAX_PIXELS


def check_size(height: int, width: int, bands: int = 1) -> None:
    if height * width > MAX_PIXELS:
        raise DataError(f"{width} x {height} is more than the limit of {MAX_PIXELS:,} pixels")
    if height * width * bands > _MAX_VALUES:
        raise DataError(f"{bands} bands of {width} x {height} are more than the limit of {_MAX_VALUES:,} values")
