"""Small made-up data sets whose classes any correct component can tell apart."""

import numpy as np

from cuefusion.arrays import Array
from cuefusion.samples.image import Image

_PER_CLASS = 9


def labels_of(n_classes: int) -> Array:
    return np.arange(_PER_CLASS * n_classes) % n_classes


def table(labels: Array, seed: int = 0) -> Array:
    """Rows of positive numbers."""
    rng = np.random.default_rng(seed)
    return np.exp(np.eye(3)[labels].repeat(3, axis=1) + rng.normal(0, 0.3, (len(labels), 9)))


def texts(labels: Array) -> list[str]:
    """A few words of each class's own, among common ones."""
    rng, common = np.random.default_rng(0), "the part came off the press at the change of shift".split()  # noqa: SIM905
    own = [("smooth", "clean", "quiet"), ("rattles", "loose", "noisy"), ("scorched", "hot", "smoke")]
    return [" ".join(rng.permutation([*rng.choice(common, 5), *rng.choice(own[label], 3)])) for label in labels]


def distances(labels: Array) -> Array:
    rows = table(labels)
    return np.square(rows[:, None] - rows).mean(axis=2)


def images(labels: Array) -> list[Array]:
    """Chequered pictures, with a hue and a size of square for each class."""
    rng = np.random.default_rng(0)
    y, x = np.indices((40, 48))
    pictures = []
    for label in labels:
        size, (down, across) = 4 + 3 * label, rng.integers(0, 10, 2)
        shade = 0.5 + 0.5 * (((y + down) // size + (x + across) // size) % 2)
        pixels = shade[..., None] * (90 + 130 * np.eye(3)[label]) + rng.normal(0, 8, (*shade.shape, 3))
        pictures.append(pixels.clip(0, 255).astype(np.uint8))
    return pictures


def unusual_images() -> dict[str, Image]:
    """Pictures that users have and authors forget."""
    pixels = images(labels_of(1))[0]
    mask = np.zeros(pixels.shape[:2], dtype=bool)
    mask[10:30, 5:25] = True
    return {
        "a grey image": Image(pixels[..., 0].copy()),
        "an image of floats": Image(pixels / np.float32(255)),
        "a black image": Image(np.zeros_like(pixels)),
        "an 8 x 8 image": Image(pixels[:8, :8].copy()),
        "a 1 x 1 image": Image(pixels[:1, :1].copy()),
        "a tall image": Image(np.tile(pixels, (2, 1, 1))),
        "an image with a mask": Image(pixels.copy(), mask),
        "an image with an empty mask": Image(pixels.copy(), np.zeros_like(mask)),
    }
