"""The power spectrum of a sound (Welch 1967)."""

import attrs
import numpy as np
from scipy.signal import welch

from cuefusion.api import Array, Cue, Example
from cuefusion_example.sounds import Sound, tones

_WINDOW_SECONDS = 0.1
_SILENCE = 1e-10


@attrs.frozen
class Spectrum(Cue):
    """The logarithm of a sound's mean power in each band. Bands are in hertz, so recordings may differ in rate.

    Parameters
    ----------
    bands : int
        Their number, from 50 Hz to 8 kHz. Each is wider than the one below by the same factor.
    """

    bands: int = attrs.field(default=24, validator=[attrs.validators.instance_of(int), attrs.validators.ge(1)])

    takes = "sound"

    @classmethod
    def examples(cls) -> list[Example]:
        return [Example(cls(), *tones())]

    def extract(self, sample: Sound) -> Array:
        window = max(min(round(_WINDOW_SECONDS * sample.rate), len(sample.values)), 1)
        hertz, density = welch(sample.values, sample.rate, nperseg=window)
        power, _ = np.histogram(hertz, np.geomspace(50, 8000, self.bands + 1), weights=density * sample.rate / window)
        return np.log(power + _SILENCE)
