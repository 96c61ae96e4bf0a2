"""Shows some of an image's bands to a cue that knows only grey and colour."""

from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np

from cuefusion import Masked
from cuefusion.api import Array, Batch, Cue, DataError, Gives, Image, learned, nested
from cuefusion_builtin.validators import as_tuple, whole

# Each gets a branch, so this bounds the cost of a hyperspectral image.
_MOST_PARTS = 16


@attrs.frozen
class Bands(Cue):
    """Any image cue, on some of an image's bands. Training adds this itself, so that every band has a branch.

    One band is shown as grey, three as red, green and blue, and any other number in evenly spaced hues. The bands of
    a colour image are its red, green and blue.

    Parameters
    ----------
    cue : Cue
    numbers : int or sequence of int
        Which bands, counted from 1.

    Examples
    --------
    >>> image = Image.of_bands(np.float32([0, 0.25, 0.5, 0.75, 1]).reshape(5, 1, 1))
    >>> Bands({"name": "pixels", "side": 1}, [4, 3, 2]).extract_batch([image])
    array([[0.75, 0.5 , 0.25]], dtype=float32)
    """

    cue: Cue = nested("cue", "cuefusion:pyramid-hog")
    numbers: tuple[int, ...] = attrs.field(
        default=(1,),
        converter=as_tuple,
        validator=attrs.validators.deep_iterable(whole(1), attrs.validators.min_len(1)),
    )

    fitted_: Cue = learned()

    bands_at_once = None

    @property
    def gives(self) -> Gives:
        return self.cue.gives

    @property
    def reads_labels(self) -> bool:
        return self.cue.reads_labels

    @property
    def fit_size(self) -> int | None:
        return self.cue.fit_size

    @property
    def max_side(self) -> int | None:
        return self.cue.max_side

    @property
    def batch_size(self) -> int:
        return self.cue.batch_size

    @property
    def default_kernel(self) -> Any:
        return self.cue.default_kernel

    @property
    def use_mask(self) -> bool:
        return getattr(self.cue, "use_mask", True)

    def candidates(self) -> Sequence[Self]:
        return [attrs.evolve(self, cue=cue) for cue in self.cue.candidates()]

    def refusal_to_save(self) -> str | None:
        return self.cue.refusal_to_save()

    def depends_on(self) -> str:
        return getattr(self.cue, "depends_on", str)()

    def suited_to(self, sample: Any) -> Self:
        # Whatever the sample is, the cue gets a picture, and `Masked` can be nothing else.
        return self._after("suited_to", Masked(sample, None))

    def non_negative(self) -> Self:
        return self._after("non_negative")

    def for_one_class(self) -> Self:
        return self._after("for_one_class")

    def extract_batch(self, samples: Batch) -> Batch:
        return self.cue.extract_batch([self._shown(image) for image in samples])

    def fit(self, extracted: Batch, labels: Array | None, seed: int) -> Self:
        return attrs.evolve(self, fitted_=self.cue.fit(extracted, labels, seed))

    def encode(self, extracted: Batch) -> Batch:
        return self.fitted_.encode(extracted)

    def _after(self, ability: str, *arguments: Any) -> Self:
        method = getattr(self.cue, ability, None)
        return attrs.evolve(self, cue=method(*arguments)) if callable(method) else self

    def _shown(self, image: Image) -> Image:
        def show() -> Image:
            bands = np.moveaxis(image.rgb, 2, 0) if image.bands is None else image.bands
            if max(self.numbers) > len(bands):
                raise DataError(f"The cue {self} reads band {max(self.numbers)}, but the images have {len(bands)}.")
            chosen = Image.of_bands(np.ascontiguousarray(bands[[number - 1 for number in self.numbers]]))
            return attrs.evolve(chosen, mask=image.mask, original_shape=image.original_shape)

        return image.shared(("bands", self.numbers), show)


def for_each_band(cue: Cue, count: int) -> dict[str, Cue]:
    """The cue on each of so many bands, or on as many at a time as it takes. Empty if it takes them all."""
    at_once = getattr(cue, "bands_at_once", 3 if getattr(cue, "use_color", False) else 1) or count
    if cue.takes != "image" or at_once >= count:
        return {}
    parts = min(-(-count // at_once), _MOST_PARTS)
    runs = [run.tolist() for run in np.array_split(np.arange(1, count + 1), parts)]
    return {f"band-{run[0]}" if len(run) == 1 else f"bands-{run[0]}-{run[-1]}": Bands(cue, run) for run in runs}
