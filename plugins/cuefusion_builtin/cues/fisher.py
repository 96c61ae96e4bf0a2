"""Fisher vectors of dense local descriptors."""

from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, Cue, Image, learned
from cuefusion_builtin.cues.grids import WORKING_SIDE
from cuefusion_builtin.cues.mixture import Mixture
from cuefusion_builtin.cues.patches import Patches, dense_patches, pyramid
from cuefusion_builtin.cues.shape import silhouette
from cuefusion_builtin.validators import one_of, whole

_PATCHES_FOR_FITTING = 16_000


@attrs.frozen
class FisherVector(Cue):
    """How an image's patches differ from a codebook of typical ones (Perronnin, Sanchez and Mensink 2010).

    Overlapping patches are described, reduced by PCA, and given their place in the image. For each
    component k of a Gaussian mixture, with u = (x - mean_k) / sd_k and responsibilities r, the features are
    sum r u / sqrt(prior_k) and sum r (u^2 - 1) / sqrt(2 prior_k). Flat patches count for little. Signed square roots
    and scaling to unit length follow. The PCA and the mixture are learned from training images, without their labels.

    Parameters
    ----------
    descriptor : {"gradient", "color", "outline"}
        RootSIFT; the mean and spread of opponent colours, or of bands, in each cell; or RootSIFT of the silhouette
        that `mask-shape` finds.
    side : int
        The image is resized, keeping its proportions, to the area of a square with this side.
    scales : int
        Each has half the area of the one before.
    cells : int
        Along each side of a patch. A cell is 4 pixels wide, and patches are one cell apart.
    components : int
    dimensions : int
        The most that PCA keeps. There are 2 x components x (dimensions + 2) features. Of the colours of an image
        of bands, it keeps at least two for each band.
    place : float
        How much a patch's place counts beside its appearance. With 0 it does not.
    mirror : bool
        Give an image and its left-right reflection the same features.
    use_mask : bool
        Weigh each patch by its share inside the image's mask, where it has one.
    """

    descriptor: str = attrs.field(default="gradient", validator=one_of("gradient", "color", "outline"))
    side: int = attrs.field(default=96, validator=whole(16, 1024))
    scales: int = attrs.field(default=4, validator=whole(1, 12))
    cells: int = attrs.field(default=4, validator=whole(1, 8))
    components: int = attrs.field(default=32, validator=whole(1, 1024))
    dimensions: int = attrs.field(default=32, validator=whole(1))
    place: float = attrs.field(default=2, validator=[attrs.validators.ge(0), attrs.validators.le(100)])
    mirror: bool = attrs.field(default=False, validator=attrs.validators.instance_of(bool))
    use_mask: bool = attrs.field(default=True, validator=attrs.validators.instance_of(bool))

    centre_: Array = learned()
    axes_: Array = learned()
    """(descriptor length, dimensions), scaled so that the descriptors have a total variance of 1."""
    mixture_: Mixture = learned()

    fit_size = 100

    @property
    def max_side(self) -> int:
        return max(WORKING_SIDE, self.side)

    @property
    def use_color(self) -> bool:
        return self.descriptor == "color"

    @property
    def bands_at_once(self) -> int | None:
        """Single cells show how all the bands vary together. In whole patches, the others would drown a faint one."""
        return None if self.descriptor == "outline" or (self.use_color and self.cells == 1) else 1

    def extract(self, sample: Image) -> Image:
        # The descriptors are many times the size of the image, so they are made only as they are encoded.
        return sample

    def fit(self, extracted: list[Image], labels: Array | None, seed: int) -> Self:
        rng, count = np.random.default_rng(seed), _PATCHES_FOR_FITTING // len(extracted)
        patches = _joined([_drawn(self.patches(image), count, rng) for image in extracted])
        variances, axes = np.linalg.eigh(np.cov(patches.descriptors.T))
        bands = extracted[0].bands if self.use_color else None
        kept = self.dimensions if bands is None else max(self.dimensions, 2 * len(bands))
        axes = axes[:, ::-1][:, :kept] / np.sqrt(variances.sum() + 1e-4)
        reducing = attrs.evolve(self, centre_=patches.descriptors.mean(axis=0), axes_=axes.astype(np.float32))
        return attrs.evolve(reducing, mixture_=Mixture.fit(reducing._points(patches), self.components, rng))

    def encode(self, extracted: list[Image]) -> Array:
        return np.array([self._encoded(self.patches(image)) for image in extracted])

    def patches(self, image: Image) -> Patches:
        if self.descriptor == "outline":
            image = silhouette(image, self.use_mask)
        levels, color = pyramid(image, self.side, self.scales, self.cells), self.descriptor == "color"
        return _joined(
            [part for level in levels for part in dense_patches(level, color, self.cells, self.mirror, self.use_mask)]
        )

    def _points(self, patches: Patches) -> Array:
        reduced = patches.descriptors @ self.axes_ - self.centre_ @ self.axes_
        return np.hstack([reduced, patches.places * np.float32(self.place)])

    def _encoded(self, patches: Patches) -> Array:
        scores = self.mixture_.fisher_scores(self._points(patches), patches.weights)
        scores = np.copysign(np.sqrt(np.abs(scores)), scores)
        # Evening out the components part of the way keeps one repeated pattern from drowning the rest.
        scores /= np.sqrt(np.linalg.norm(scores, axis=1, keepdims=True) + np.float32(1e-3))
        return scores.ravel() / (np.linalg.norm(scores) + np.float32(1e-6))


def _joined(parts: list[Patches]) -> Patches:
    return Patches(*map(np.concatenate, zip(*map(attrs.astuple, parts), strict=True)))


def _drawn(patches: Patches, count: int, rng: np.random.Generator) -> Patches:
    """A sample in proportion to the weights, or an even one if an empty mask has left none."""
    odds = patches.weights.astype(np.float64) + 1e-12
    rows = rng.choice(len(odds), count, p=odds / odds.sum())
    return Patches(*(values[rows] for values in attrs.astuple(patches)))
