"""Each cue on one decoded photograph, on one thread. The floor is decoding it from JPEG."""

from functools import cache, partial

import cv2
import numpy as np
from sklearn.datasets import load_sample_image
from sklearn.mixture import GaussianMixture

from cuefusion.api import Image, resolve
from cuefusion.contracts.registry import registry
from cuefusion.runtime.threads import using_threads
from tests.benchmarks import sklearn_das
from tests.benchmarks.measuring import Case

# These wrap another cue or a user's code, and have no time of their own.
WRAPPERS = ("function", "transformer", "working-map", "working-regions")


def grey(rgb, side=None, square=False):
    if square or (side and max(rgb.shape) > side):
        size = (side, side) if square else (side, side * rgb.shape[0] // rgb.shape[1])
        rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def unit(pixels):
    return pixels * np.float32(1 / 255)


def hog(rgb):
    from skimage.feature import hog

    small = grey(rgb, 64, square=True)
    return [hog(small, 12, (64 // cells,) * 2, (1, 1)) for cells in (2, 4, 8)]


def binary_patterns(rgb):
    from skimage.feature import local_binary_pattern

    levels = [grey(rgb, 256)]
    levels += [cv2.pyrDown(levels[0]), cv2.pyrDown(cv2.pyrDown(levels[0]))]
    return [np.bincount(local_binary_pattern(level, 8, 1, "nri_uniform").astype(int).ravel()) for level in levels]


@cache
def gabor_bank():
    settings = [(wavelength, np.pi * turn / 6) for wavelength in (4, 8, 16) for turn in range(6)]
    return [
        [
            cv2.getGaborKernel((2 * wave + 1,) * 2, wave / 2, angle, wave, 1, phase, cv2.CV_32F)
            for phase in (0, np.pi / 2)
        ]
        for wave, angle in settings
    ]


def gabor_energy(rgb):
    small = unit(grey(rgb, 48, square=True))
    energies = (cv2.magnitude(*(cv2.filter2D(small, -1, kernel) for kernel in pair)) for pair in gabor_bank())
    return [cv2.resize(energy, (4, 4), interpolation=cv2.INTER_AREA) for energy in energies]


@cache
def codebook():
    return GaussianMixture(32, covariance_type="diag", max_iter=2).fit(np.random.default_rng(0).random((999, 32)))


def dense_sift_fisher(rgb):
    from skimage.feature import fisher_vector

    points = [
        cv2.KeyPoint(x, y, size)
        for size in (2, 3, 4, 6)
        for x in range(8, 90, 2 * size)
        for y in range(8, 90, 2 * size)
    ]
    return fisher_vector(cv2.SIFT_create().compute(grey(rgb, 96, square=True), points)[1][:, :32], codebook())


def harris(rgb):
    small = unit(grey(rgb, 320))
    for scale in 1.5 * 1.2 ** np.arange(7):
        smooth = cv2.GaussianBlur(small, (0, 0), 0.7 * scale)
        dx, dy = cv2.Sobel(smooth, -1, 1, 0, ksize=1), cv2.Sobel(smooth, -1, 0, 1, ksize=1)
        xx, xy, yy = (cv2.GaussianBlur(product, (0, 0), scale) for product in (dx * dx, dx * dy, dy * dy))
        response = xx * yy - xy * xy - 0.04 * (xx + yy) ** 2
        np.nonzero((response == cv2.dilate(response, None)) & (response > 0))


def canny(rgb):
    from skimage.feature import canny

    return canny(unit(grey(rgb)), 0.8)


def local_entropy(rgb):
    from skimage.filters.rank import entropy
    from skimage.morphology import disk

    return [entropy(grey(rgb) // 16, disk(radius)) for radius in range(5, 26, 10)]


def outline(rgb):
    from skimage.filters import threshold_otsu
    from skimage.measure import regionprops

    small = grey(rgb, 128)
    (region,) = regionprops((small > threshold_otsu(small)).astype(np.uint8))
    return region.moments_hu, region.solidity


PEERS = {
    "color-histogram": {"OpenCV": lambda rgb: sklearn_das.chromaticity_histogram(unit(rgb), 8)},
    "receptive-field-histogram": {"OpenCV": lambda rgb: sklearn_das.gradient_histogram(unit(grey(rgb)))},
    "pyramid-hog": {"scikit-image": hog},
    "local-binary-patterns": {"scikit-image": binary_patterns},
    "gist": {"OpenCV filter bank": gabor_energy},
    "fisher-vector": {"OpenCV SIFT, scikit-image": dense_sift_fisher},
    "local-jets": {"OpenCV, Harris points alone": harris},
    "edge-map": {"scikit-image, unoriented": canny},
    "salient-regions": {"scikit-image, entropy at 3 radii": local_entropy},
    "mask-shape": {"scikit-image": outline},
}


def cases(large):
    photograph = load_sample_image("china.jpg")
    rgb = photograph if large else cv2.resize(photograph, (128, 96), interpolation=cv2.INTER_AREA)
    decode = partial(cv2.imdecode, cv2.imencode(".jpg", rgb)[1], cv2.IMREAD_COLOR)
    names = [entry.name for entry in registry().entries if (entry.kind, entry.distribution) == ("cue", "cuefusion")]
    for name in names:
        if name not in WRAPPERS and (cue := resolve("cue", name)).takes == "image":
            with using_threads(1):
                fitted = cue.fit(cue.extract_batch([Image(rgb).within(cue.max_side)] * 8), None, 0)

                def ours(cue=fitted):
                    return cue.encode(cue.extract_batch([Image(rgb).within(cue.max_side)]))

                peers = {peer: partial(function, rgb) for peer, function in PEERS.get(name, {}).items()}
                yield Case(f"`{name}`", f"{rgb.shape[1]} × {rgb.shape[0]}", ours, peers, decode)  # noqa: RUF001
