"""Caltech objects against the background scenes, with nothing but the object left to tell them apart."""

import csv
import zlib
from collections.abc import Iterator
from pathlib import Path

import attrs
import numpy as np
from PIL import Image

from cuefusion.api import Array, DataError
from cuefusion_builtin.reproduction.protocols import images_in

WIDTH, HEIGHT = 220, 146
_TRAIN, _TEST = 100, 150
_MOST_TRIM = 0.04


@attrs.frozen
class Photo:
    """One file, made grey and of one size. It is trimmed at random first, or the resampling would give it away."""

    path: Path

    @property
    def window(self) -> Array:
        """The two corners that are kept, in the file's pixels."""
        name = f"{self.path.parent.name}/{self.path.stem}.jpg"
        near, far = np.random.default_rng(zlib.crc32(name.encode())).uniform(0, _MOST_TRIM, (2, 2))
        with self._open() as image:
            return np.stack([near, 1 - far]) * image.size

    def pixels(self) -> Array:
        with self._open() as image:
            grey = image.convert("L")
        return np.asarray(grey.resize((WIDTH, HEIGHT), Image.Resampling.LANCZOS, tuple(self.window.ravel())))

    def _open(self) -> Image.Image:
        try:
            return Image.open(self.path)
        except OSError as error:
            raise DataError(f"{self.path} cannot be read: {error}") from error


@attrs.frozen
class AgainstBackground:
    """One random draw of 100 + 100 training images and 150 + 150 test images."""

    data: Path
    label: str
    seed: int

    def training(self) -> tuple[list[Array], Array]:
        return self._labelled(slice(_TRAIN))

    def test(self) -> tuple[list[Array], Array]:
        return self._labelled(slice(_TRAIN, None))

    def displaced(self) -> Iterator[tuple[Array, Array]]:
        """Each test object at a random place on a mosaic of four test backgrounds, and the corners of its true box."""
        with (self.data / "caltech" / "boxes.csv").open(newline="", encoding="utf-8") as file:
            boxes = {Path(name).with_suffix("").parts[-2:]: corners for name, *corners in csv.reader(file)}
        tiles = np.array([photo.pixels() for photo in self._draw("background")[_TRAIN:]])
        rng = np.random.default_rng(self.seed)
        for photo in self._draw(f"objects/{self.label}")[_TRAIN:]:
            rows = tiles[rng.choice(len(tiles), 4, replace=False)].reshape(2, 2, HEIGHT, WIDTH)
            scene = np.vstack([np.hstack(row) for row in rows])
            left, top = rng.integers(0, (WIDTH, HEIGHT))
            scene[top : top + HEIGHT, left : left + WIDTH] = photo.pixels()
            box, window = np.array(boxes[self.label, photo.path.stem], dtype=float).reshape(2, 2), photo.window
            yield scene, (box - window[0]) / np.diff(window, axis=0) * (WIDTH, HEIGHT) + (left, top)

    def _labelled(self, part: slice) -> tuple[list[Array], Array]:
        objects, others = self._draw(f"objects/{self.label}")[part], self._draw("background")[part]
        return [photo.pixels() for photo in objects + others], np.repeat([self.label, "background"], len(objects))

    def _draw(self, name: str) -> list[Photo]:
        folder = self.data / "caltech" / name
        if len(paths := images_in(folder)) < _TRAIN + _TEST:
            raise DataError(f"{folder} needs at least {_TRAIN + _TEST} images, and has {len(paths)}.")
        return [Photo(paths[row]) for row in np.random.default_rng(self.seed).permutation(len(paths))[: _TRAIN + _TEST]]
