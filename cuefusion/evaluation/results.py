"""The figures that a comparison gives."""

import attrs

from cuefusion.arrays import Array
from cuefusion.contracts.input_kind import Source
from cuefusion.estimators.outline import Outline
from cuefusion.evaluation.statistics import Interval
from cuefusion.evaluation.trials import Outcome


@attrs.frozen
class Score:
    """How one cue or fusion did on the test samples. Errors are shares from 0 to 1."""

    error: float
    balanced_error: float
    log_loss: float
    calibration_error: float
    gain: Interval | None
    """How much less it errs than the best single cue. None for that cue."""


@attrs.frozen
class CueScore(Score):
    weight: float
    """In the model, as a mean over the splits."""
    coverage: float
    """The share of the test samples that have this cue."""
    error_when_dropped: Interval | None
    """How much more the model errs when trained without this cue."""
    log_loss_when_dropped: float | None
    extraction_seconds: float
    """Of processor time, for one sample."""
    training_seconds: float
    """To tune, train and apply it on the median split, since the first may have to load or compile code."""


@attrs.frozen(eq=False)
class Tested:
    """The scored samples, split after split, and what was said of them."""

    classes: Array
    rows: Array
    """Positions in X."""
    splits: Array
    groups: Array
    labels: Array
    """Positions in `classes`."""
    fused: Outcome
    cues: dict[str, Outcome]
    files: list[Source]
    """The inputs whose samples may be files, such as images."""
    names: list[str] | None

    def name_of(self, row: int) -> str:
        """What the user calls this row of X."""
        if self.names is not None:
            return self.names[row]
        return next((source.name_of(row) for source in self.files if source.present[row]), f"row {row}")


@attrs.frozen(eq=False, repr=False)
class Figures:
    """Every cue and fusion, scored on the same samples."""

    integrator: str
    """The model's own, which the verdict is about."""
    best_cue: str
    cues: dict[str, CueScore]
    fusions: dict[str, Score]
    skipped: dict[str, str]
    """The fusions that could not be tried, and why."""
    balanced: bool
    """Whether gains, chance and the verdict go by balanced error, as they do under class_weight="balanced"."""
    chance: float
    """The error of the best constant guess."""
    beats_chance: bool
    duplicates: list[list[int]]
    """The rows of each set of identical images or table rows."""
    left_out: list[int]
    """Test rows that were not scored, because their image or their group was trained on."""
    outlines: list[Outline]
    """The model of each split."""
    tested: Tested

    @property
    def fused(self) -> Score:
        return self.fusions[self.integrator]

    @property
    def helped(self) -> bool:
        """Whether the model beats its best single cue by more than luck would explain."""
        return self.beats_chance and self.fused.gain is not None and self.fused.gain.low > 0

    def judged_error(self, score: Score) -> float:
        return score.balanced_error if self.balanced else score.error
