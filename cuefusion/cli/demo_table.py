"""Makes up the demo's table: parts off a production line, with a column of each kind."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from cuefusion.arrays import Array

_VERDICTS = np.array(["good", "scratched", "loose", "oversize"])
_OPENINGS = ("checked at shift change", "pulled from the belt", "second look by the foreman", "routine sample")
_SOUND = ("seems fine", "turns smoothly", "nothing to report", "a little dusty", "warm to the touch")
_LOOSE = ("rattles when shaken", "the cap wobbles", "some play in the shaft", "a faint rattle")
_SIDE = 32


def write_parts(path: Path, count: int, seed: int) -> None:
    """Each fault shows in one kind of column, and not always: in the photo, the note, or the width for its line."""
    rng = np.random.default_rng(seed)
    days = np.datetime64("2024-01-01") + rng.integers(0, 365, count)
    # Faults are commoner at weekends.
    verdicts = np.where(rng.random(count) < np.where(np.is_busday(days), 0.45, 0.1), 0, rng.integers(1, 4, count))
    scratched, loose, oversize = ((verdicts == fault) ^ (rng.random(count) < 0.01) for fault in (1, 2, 3))
    lines = rng.integers(0, 3, count)
    photos = [f"photos/{path.stem}-{row}.png" for row in range(count)]
    (path.parent / "photos").mkdir(exist_ok=True)
    for photo, has_scratch in zip(photos, scratched, strict=True):
        Image.fromarray(_photo(rng, has_scratch)).save(path.parent / photo)
    table = {
        "serial": [f"P{number:08}" for number in rng.integers(0, 10**8, count)],
        "line": np.array(["north", "east", "west"])[lines],
        "made": days,
        "width": np.where(rng.random(count) < 0.02, np.nan, rng.normal(20 + 2 * lines + oversize, 0.2).round(2)),
        "note": [
            f"{rng.choice(_OPENINGS)}, {rng.choice(_LOOSE if each else _SOUND)}, bin {rng.integers(9999)}"
            for each in loose
        ],
        "photo": photos,
        "label": _VERDICTS[verdicts],
    }
    pd.DataFrame(table).to_csv(path, index=False)


def _photo(rng: np.random.Generator, scratched: bool) -> Array:
    y, x = np.mgrid[-1 : 1 : _SIDE * 1j, -1 : 1 : _SIDE * 1j]
    disc, angle = np.hypot(x, y) < rng.uniform(0.8, 0.95), rng.uniform(0, np.pi)
    scratch = scratched & (abs(x * np.cos(angle) + y * np.sin(angle) - rng.uniform(-0.4, 0.4)) < 0.05)
    grey = np.where(disc, rng.uniform(130, 190) - 70 * scratch, 40) + rng.normal(0, 8, disc.shape)
    return grey.clip(0, 255).astype(np.uint8)
