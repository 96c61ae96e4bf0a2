"""The training and test splits of the public image sets. Files are known by their stems, in any image format."""

import re
from pathlib import Path

import attrs
import numpy as np

from cuefusion.api import Array, DataError, read_dataset


@attrs.frozen(eq=False)
class Protocol:
    paths: Array
    labels: Array
    tests: list[Array]
    """For each round, which images are held out."""
    groups: Array | None = None


def coil(data: Path, degrees: int = 30) -> Protocol:
    """COIL-100: train on a view of each object every `degrees`, and test on the others."""
    paths = _images(data / "coil-100")
    paths = paths[[re.fullmatch(r"obj\d+__\d+", Path(path).stem) is not None for path in paths]]
    if not len(paths):
        raise DataError(f"No image in {data / 'coil-100'} is named as COIL-100's are, such as obj1__0.png.")
    stems = np.array([Path(path).stem.split("__") for path in paths])
    return Protocol(paths, stems[:, 0], [stems[:, 1].astype(int) % degrees > 0])


def caltech(data: Path) -> Protocol:
    """Four Caltech classes: in name order, each class's images go to training and test in turn."""
    paths = _images(data / "caltech" / "objects")
    labels = _folder_names(paths)
    position_in_class = np.arange(len(paths)) - np.searchsorted(labels, labels)
    return Protocol(paths, labels, [position_in_class % 2 == 1])


def eth80(data: Path) -> Protocol:
    """ETH-80: each of ten rounds holds out one object of every category. A group is an object."""
    paths = _images(data / "eth-80" / "images")
    labels = _folder_names(paths)
    objects = np.array([Path(path).stem.partition("-")[0] for path in paths])
    # The cars' numbers have gaps, so rounds go by rank.
    numbers = np.array([int(re.sub(r"\D", "", name)) for name in objects])
    ranks = np.array(
        [len(set(numbers[(labels == label) & (numbers < own)])) for label, own in zip(labels, numbers, strict=True)]
    )
    return Protocol(paths, labels, [ranks == rank for rank in range(ranks.max() + 1)], objects)


def images_in(folder: Path) -> list[Path]:
    return list(map(Path, read_dataset(folder, labelled=False).ids)) if folder.is_dir() else []


def _images(folder: Path) -> Array:
    if not (paths := images_in(folder)):
        raise DataError(f"There are no images in {folder}.")
    return np.array([str(path) for path in paths])


def _folder_names(paths: Array) -> Array:
    return np.array([Path(path).parent.name for path in paths])
