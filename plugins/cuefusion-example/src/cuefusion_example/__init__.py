"""Tells cuefusion what this plugin provides. Every command imports this file, so it imports nothing heavy."""

from cuefusion import Entry, hookimpl


@hookimpl
def cuefusion_inputs() -> list[Entry]:
    return [Entry("sound", "WAV files.", "cuefusion_example.sounds:Sounds")]


@hookimpl
def cuefusion_cues() -> list[Entry]:
    return [
        Entry("color-moments", "Mean, spread and skew of colour on a grid.", "cuefusion_example.cue:ColorMoments"),
        Entry("spectrum", "A sound's power in each band of frequencies.", "cuefusion_example.spectrum:Spectrum"),
    ]


@hookimpl
def cuefusion_learners() -> list[Entry]:
    return [Entry("least-squares", "Kernel ridge regression on the labels.", "cuefusion_example.learner:LeastSquares")]


@hookimpl
def cuefusion_recipes() -> list[Entry]:
    return [Entry("moments", "Colour moments fused with texture.", "cuefusion_example:moments.toml")]
