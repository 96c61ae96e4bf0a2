"""Small generated data sets whose right answers are known."""

import attrs
import cv2
import numpy as np
import pandas as pd
from PIL import Image

from cuefusion.api import Cue, learned
from cuefusion.contracts.samples import Samples
from cuefusion.contracts.task import Task
from cuefusion.engine.classes import Classes
from cuefusion.engine.folds import assign_folds
from cuefusion.engine.gram import ExactGram

COLORS = {"red": (200, 60, 60), "blue": (60, 60, 200)}
PATTERNS = ("rows", "columns")


def striped_images(per_class=8, side=24, seed=0):
    """Four classes, such as "red-rows". Colour tells half of each label and the stripes the other half."""
    rng = np.random.default_rng(seed)
    images, labels = [], []
    for color, rgb in COLORS.items():
        for pattern in PATTERNS:
            for _ in range(per_class):
                wave = 0.7 + 0.3 * np.sin(np.arange(side) * rng.uniform(0.7, 1.0) + rng.uniform(0, 6))
                shade = np.tile(wave, (side, 1)) if pattern == "columns" else np.tile(wave[:, None], (1, side))
                pixels = shade[..., None] * rgb + rng.normal(0, 4, (side, side, 3))
                images.append(pixels.clip(0, 255).astype(np.uint8))
                labels.append(f"{color}-{pattern}")
    return images, np.array(labels)


def write_class_folders(root, images, labels):
    paths = [root / label / f"{number}.png" for number, label in enumerate(labels)]
    for path, image in zip(paths, images, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(cv2.imencode(".png", image[..., ::-1])[1])
    return paths


def table_views(per_class=20, n_classes=3, noise=1.0, names="ab", seed=0):
    """A dict of views that each see the same classes through their own noise, and the labels."""
    rng = np.random.default_rng(seed)
    labels = np.arange(per_class * n_classes) % n_classes
    return {
        name: rng.normal(size=(n_classes, 5))[labels] + rng.normal(0, noise, (len(labels), 5)) for name in names
    }, labels


def task_of(labels, weights=None, folds=3):
    """A task with no samples behind it, for calling a learner or `MarginIntegrator.learn` directly."""
    labels, rows = np.asarray(labels), np.arange(len(labels))
    weights = np.ones(len(labels)) if weights is None else weights
    classes = tuple(range(labels.max() + 1))
    folds = assign_folds(labels, rows, folds, 0)
    return Task(Samples({}, rows), labels, classes, weights, folds, rows, 0, Classes(), ExactGram())


@attrs.frozen
class ClassMeans(Cue):
    """Separates any labels that it is fitted on, given enough columns."""

    means_: np.ndarray = learned()
    takes, reads_labels = "vector", True

    def extract_batch(self, samples):
        return samples

    def fit(self, extracted, labels, seed):
        return attrs.evolve(self, means_=np.array([extracted[labels == k].mean(axis=0) for k in np.unique(labels)]))

    def encode(self, extracted):
        return extracted @ self.means_.T


def mixed_table(count, seed=0, photos=None):
    """A category, a date and a note that each hold one bit of the label, beside an id and noise.

    Given a folder, it has a column of photos there whose colour is one more bit.
    """
    rng = np.random.default_rng(seed)
    bits = rng.integers(0, 2, (count, 4 if photos else 3))
    words = ["the", "part", "came", "off", "press", "at", "shift", "change", "and", "was", "logged"]
    mondays = np.datetime64("2024-01-01") + 7 * rng.integers(0, 50, count)
    frame = pd.DataFrame(
        {
            "serial": [f"P{number}" for number in rng.integers(0, 10**9, count)],
            "size": rng.normal(size=count).round(3),
            "line": np.array(["A", "B"])[bits[:, 0]],
            "day": (mondays + 5 * bits[:, 1]).astype(str),
            "note": [" ".join([*rng.choice(words, 6), ("smooth", "rattles")[bit]]) for bit in bits[:, 2]],
        }
    )
    if photos:
        frame["photo"] = [str(photos / f"{seed}-{row}.png") for row in range(count)]
        for path, bit in zip(frame.photo, bits[:, 3], strict=True):
            Image.fromarray(rng.integers(0, [200 - 120 * bit, 80, 80 + 120 * bit], (16, 16, 3), np.uint8)).save(path)
    return frame, np.array(["k" + "".join(map(str, row)) for row in bits])
