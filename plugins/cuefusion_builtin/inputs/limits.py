"""The size of the largest image that is decoded."""

from cuefusion.api import DataError

MAX_PIXELS = 175_000_000


def check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise DataError(f"{width} x {height} is more than the limit of {MAX_PIXELS:,} pixels")
