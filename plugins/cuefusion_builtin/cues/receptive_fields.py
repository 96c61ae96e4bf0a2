"""Multidimensional receptive field histograms (Schiele and Crowley 2000)."""

from collections.abc import Iterator
from typing import Any, Self

import attrs
import numpy as np

from cuefusion.api import Array, Batch, Cue, Image, compiled, learned, stack
from cuefusion_builtin.cues.histograms import MOST_CELLS, histogram
from cuefusion_builtin.validators import as_tuple, one_of, optional, positive, whole

FILTERS = ("dx", "dy", "magnitude", "laplacian")

# Zero is an edge when the bins are even. This keeps rounding noise from scattering a flat region around it.
_NOISE = 1e-6
_SMALLEST_LIMIT = 1e-3
_EDGES_AT_ONCE = 15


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
            _add_axis(cells.ravel(), response.ravel(), edges)
        return histogram(cells, image.mask if self.use_mask else None, self.n_cells)

    def _sampled_responses(self, image: Image, rng: np.random.Generator) -> Array:
        counted = np.flatnonzero(image.mask) if self.use_mask and image.mask is not None else np.arange(image.grey.size)
        chosen = rng.choice(counted, 1024) if len(counted) else counted
        return np.array([response.ravel()[chosen] for response in self.responses(image)])


@compiled
def _response(smoothed: Array, filter_number: int, scale: float) -> Array:
    """Central differences, with the border mirrored as the smoothing mirrors it."""
    height, width = smoothed.shape
    response = np.empty((height, width), np.float32)
    # One long run vectorises better than many rows. It is wrong only at the border, which is then redone.
    flat, out = smoothed.reshape(-1), response.reshape(-1)[width:]
    above, left, here, right, below = flat, flat[width - 1 :], flat[width:], flat[width + 1 :], flat[2 * width :]
    for at in range(len(below)):
        out[at] = _filtered(filter_number, scale, here[at], left[at], right[at], above[at], below[at])
    for y in range(height):
        row, upper, lower = smoothed[y], smoothed[_mirrored(y - 1, height)], smoothed[_mirrored(y + 1, height)]
        for x in range(0, width, max(width - 1, 1) if 0 < y < height - 1 else 1):
            before, after = row[_mirrored(x - 1, width)], row[_mirrored(x + 1, width)]
            response[y, x] = _filtered(filter_number, scale, row[x], before, after, upper[x], lower[x])
    return response


@compiled
def _filtered(filter_number: int, scale: float, here: Any, left: Any, right: Any, above: Any, below: Any) -> Any:
    dx, dy = np.float32(scale / 2) * (right - left), np.float32(scale / 2) * (below - above)
    if filter_number == 0:
        return dx
    if filter_number == 1:
        return dy
    if filter_number == 2:
        return np.sqrt(dx * dx + dy * dy)
    return np.float32(scale * scale) * (left + right + above + below - np.float32(4) * here)


@compiled
def _mirrored(position: int, size: int) -> int:
    return max(min(abs(position), 2 * size - 2 - position), 0) % size


@compiled
def _add_axis(cells: Array, response: Array, edges: Array) -> None:
    """Append each pixel's bin to its cell number. Counting the edges below it vectorises, where a search would not."""
    some = np.empty(_EDGES_AT_ONCE, np.float32)
    for first in range(0, len(edges), _EDGES_AT_ONCE):
        for k in range(_EDGES_AT_ONCE):
            some[k] = edges[first + k] if first + k < len(edges) else np.inf
        shift = np.uint32(1 if first else len(edges) + 1)
        for pixel in range(len(cells)):
            number, value = cells[pixel] * shift, response[pixel]
            for k in range(_EDGES_AT_ONCE):
                number += np.uint32(value > some[k])
            cells[pixel] = number
