"""WAV files as a kind of input."""

import struct
from typing import Any

import attrs
import numpy as np
from scipy.io import wavfile

from cuefusion.api import Array, DataError, Example, InputKind, View


@attrs.frozen(eq=False)
class Sound:
    """What a cue that takes "sound" is given. Users may give these too, in place of paths."""

    rate: int
    """Values a second."""
    values: Array
    """One channel, from -1 to 1."""


@attrs.frozen
class Sounds(InputKind):
    """WAV files of any length, rate and depth. Their channels are averaged."""

    holds, noun, suffixes = "sound", "sounds", (".wav",)

    @property
    def default_branches(self) -> dict[str, str]:
        return {"spectrum": "cuefusion-example:spectrum"}

    @classmethod
    def examples(cls) -> list[Example]:
        return [Example(cls(), *tones())]

    def recognises(self, view: View) -> float:
        return isinstance(view.first, Sound) or super().recognises(view)

    def decode(self, sample: Any, max_side: int | None) -> Sound:
        if isinstance(sample, Sound):
            return sample
        try:
            rate, values = wavfile.read(sample)
        except (OSError, ValueError, struct.error) as error:
            raise DataError(f"not a WAV file that can be read ({error})") from error
        if not len(values):
            raise DataError("a WAV file without any sound")
        if values.dtype.kind in "iu":
            limits = np.iinfo(values.dtype)
            half = (limits.max - limits.min + 1) / 2
            values = (values.astype(np.float64) - limits.min) / half - 1
        return Sound(rate, values.reshape(len(values), -1).mean(axis=1))


def tones() -> tuple[list[Sound], list[int]]:
    """Noisy tones of three pitches, and their labels, for the conformance checks."""
    rng, times, labels = np.random.default_rng(0), np.arange(2000) / 8000, [0, 1, 2] * 9
    waves = [np.sin(2 * np.pi * 300 * 2**label * times) + rng.normal(0, 0.3, len(times)) for label in labels]
    return [Sound(8000, wave / 3) for wave in waves], labels
