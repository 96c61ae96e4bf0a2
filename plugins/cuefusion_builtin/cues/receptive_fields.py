"""Multidimensional receptive field histograms (Schiele and Crowley 2000)."""

from collections.abc import Iterator
from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, Batch, Cue, Image, compiled, learned, stack
from cuefusion_builtin.cues.histograms import MOST_CELLS, histogram
from cuefusion_builtin.validators import as_tuple, one_of, optional, positive, whole

FILTERS = ("dx", "dy", "magnitude", "laplacian")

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

    def responses(self, image: Image) -> Iterator[Array]:
        """The map behind each axis."""
        for scale in self.scales:
            for name in self.filters:
                yield _response(image.smoothed(scale), FILTERS.index(name), float(scale))

    def _histogram(self, image: Image) -> Batch:
        cells = np.zeros(image.shape, np.uint32)
        for response, edges in zip(self.responses(image), self.edges_, strict=True):
            _add_axis(cells, response, edges)
        return histogram(cells, image.mask if self.use_mask else None, self.n_cells)

    def _sampled_responses(self, image: Image, rng: np.random.Generator) -> Array:
        counted = np.flatnonzero(image.mask) if self.use_mask and image.mask is not None else np.arange(image.grey.size)
        chosen = rng.choice(counted, 1024) if len(counted) else counted
        return np.array([response.ravel()[chosen] for response in self.responses(image)])


@compiled
def _response(smoothed: Array, filter_number: int, scale: float) -> Array:
    """Central differences, with the border mirrored as the smoothing mirrors it."""
    height, width = smoothed.shape
    response, row = np.empty((height, width), np.float32), np.empty(width + 2, np.float32)
    half, square = np.float32(scale / 2), np.float32(scale * scale)
    for y in range(height):
        above, below = smoothed[min(abs(y - 1), height - 1)], smoothed[y + 1 if y + 1 < height else max(y - 1, 0)]
        here, out = smoothed[y], response[y]
        for x in range(width):
            row[x + 1] = here[x]
        row[0], row[width + 1] = here[min(1, width - 1)], here[max(width - 2, 0)]
        for x in range(width):
            dx, dy = half * (row[x + 2] - row[x]), half * (below[x] - above[x])
            if filter_number == 0:
                out[x] = dx
            elif filter_number == 1:
                out[x] = dy
            elif filter_number == 2:
                out[x] = np.sqrt(dx * dx + dy * dy)
            else:
                out[x] = square * (row[x] + row[x + 2] + above[x] + below[x] - np.float32(4) * here[x])
    return response


@compiled
def _add_axis(cells: Array, response: Array, edges: Array) -> None:
    """Append each pixel's bin to its cell number. Counting the edges below it vectorises, where a search would not."""
    bins = np.uint32(len(edges) + 1)
    for y in range(len(cells)):
        numbers, values = cells[y], response[y]
        for x in range(len(numbers)):
            numbers[x] *= bins
        for edge in edges:
            for x in range(len(numbers)):
                numbers[x] += np.uint32(values[x] > edge)
