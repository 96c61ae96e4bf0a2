"""Multidimensional receptive field histograms (Schiele and Crowley 2000)."""

from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, Batch, Cue, Image, learned, stack
from cuefusion_builtin.cues import receptive_filters
from cuefusion_builtin.cues.histograms import MOST_CELLS, histogram
from cuefusion_builtin.cues.receptive_filters import FILTERS
from cuefusion_builtin.validators import as_tuple, one_of, optional, positive, whole

# Zero is an edge when the bins are even. This keeps rounding noise from scattering a flat region around it.
_NOISE = 1e-6
_SMALLEST_LIMIT = 1e-3


@attrs.frozen
class ReceptiveFieldHistogram(Cue):
    """Joint histogram of Gaussian derivatives, over every filter at every scale.

    With L the grey image at scale s: dx = s Lx, dy = s Ly, magnitude = s |grad L|, laplacian = s^2 (Lxx + Lyy).
    It is sparse above 4,096 cells, so six axes of 16 bins cost no more than the image has pixels.

    Parameters
    ----------
    filters : sequence of {"dx", "dy", "magnitude", "laplacian"}
    scales : sequence of float
        Gaussian widths in pixels.
    bins : int
        For each axis.
    coverage : float
        Each axis spans this share of the training responses. The rest fall in the end bins.
    power : float
        Edges are evenly spaced values raised to this power: 1 gives equal bins, and 2 narrows them towards zero.
    use_mask : bool
        Count only the pixels inside the image's mask, where it has one. The whole image is filtered first.
    max_side : int, optional
        Shrink larger images to this many pixels a side first.
    """

    filters: tuple[str, ...] = attrs.field(default=("dx", "dy"), converter=as_tuple, validator=one_of(*FILTERS))
    scales: tuple[float, ...] = attrs.field(default=(1,), converter=as_tuple, validator=positive)
    bins: int = attrs.field(default=8, validator=whole(2, 256))
    coverage: float = attrs.field(default=0.99, validator=[positive, attrs.validators.le(1)])
    power: float = attrs.field(default=2, validator=positive)
    use_mask: bool = attrs.field(default=True, validator=attrs.validators.instance_of(bool))
    max_side: int | None = attrs.field(default=None, validator=optional(whole(1)))

    edges_: Array = learned()
    """(axes, bins - 1), with the filters varying fastest."""

    gives = "histogram"
    fit_size = 64

    def __attrs_post_init__(self) -> None:
        if max(self.scales) > 64:
            raise ValueError("'scales' must be at most 64; use max_side to shrink large images")
        if self.n_cells > MOST_CELLS:
            raise ValueError(f"{self.bins} bins on each axis make {self.n_cells} cells, and the most is {MOST_CELLS}")

    @property
    def n_cells(self) -> int:
        return int(self.bins) ** (len(self.filters) * len(self.scales))

    def extract(self, sample: Image) -> Image:
        # Responses are binned as they are made, so all the work waits for the edges.
        return sample

    def fit(self, extracted: list[Image], labels: Array | None, seed: int) -> Self:
        rng = np.random.default_rng(seed)
        sizes = np.hstack([self._sampled_responses(image, rng) for image in extracted])
        limits = np.quantile(np.abs(sizes), self.coverage, axis=1) if sizes.size else np.zeros(len(sizes))
        edges = []
        for name, limit in zip(self.filters * len(self.scales), limits.clip(min=_SMALLEST_LIMIT), strict=True):
            even = np.linspace(0 if name == "magnitude" else -1, 1, self.bins + 1)[1:-1]
            edges.append(limit * np.sign(even) * np.abs(even) ** self.power + _NOISE)
        return attrs.evolve(self, edges_=np.array(edges, dtype=np.float32))

    def encode(self, extracted: list[Image]) -> Batch:
        return stack([self._histogram(image) for image in extracted])

    def responses(self, image: Image) -> Array:
        """The (axes, height, width) maps behind the histogram."""
        return receptive_filters.responses(*self._filter_arguments(image))

    def _histogram(self, image: Image) -> Batch:
        if self.edges_.shape != (len(self.filters) * len(self.scales), self.bins - 1):
            raise ValueError("its edges do not fit its settings")
        cells = receptive_filters.joint_cells(*self._filter_arguments(image), self.edges_)
        return histogram(cells, image.mask.ravel() if self.use_mask and image.mask is not None else None, self.n_cells)

    def _filter_arguments(self, image: Image) -> tuple[Array, int, Array, Array]:
        kinds = np.array([FILTERS.index(name) for name in self.filters])
        return *receptive_filters.padded(image.grey, max(self.scales)), kinds, np.array(self.scales, dtype=np.float64)

    def _sampled_responses(self, image: Image, rng: np.random.Generator) -> Array:
        if self.use_mask and image.mask is not None:
            chosen = rng.choice(np.flatnonzero(image.mask), 1024 if image.mask.any() else 0)
        else:
            chosen = rng.integers(image.grey.size, size=1024)
        return self.responses(image)[:, *np.divmod(chosen, image.shape[1])]
