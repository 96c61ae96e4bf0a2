"""The figures that a comparison gives."""

from typing import Literal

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
    auc: float | None
    """The mean of each class's against the rest. None if the test samples all have the same label."""
    log_loss: float | None
    """None, like the next, for a cue inside a fitted model, which has no calibration of its own."""
    calibration_error: float | None
    gain: Interval | None
    """By how much it beats the best single cue, in the result's `measure`. None for that cue, or if there is none."""


@attrs.frozen
class CueScore(Score):
    weight: float
    """In the model, as a mean over the splits."""
    coverage: float
    """The share of the test samples that have this cue."""
    error_when_dropped: Interval | None
    """How much more the model errs when trained without this cue."""
    auc_when_dropped: Interval | None
    """How much AUC it loses."""
    log_loss_when_dropped: float | None
    extraction_seconds: float
    """Of processor time, for one sample."""
    training_seconds: float | None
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
    best_cue: str | None
    """None for a fitted model that can ask no cue alone."""
    cues: dict[str, CueScore]
    fusions: dict[str, Score]
    skipped: dict[str, str]
    """The fusions that could not be tried, and why."""
    prefit: bool
    """Whether a fitted model was scored as it stood."""
    measure: Literal["error", "balanced error", "AUC"]
    """What ranks, gains and the verdict go by. It follows from the labels and class_weight, not from any result."""
    chance: float
    """The error of the best constant guess, balanced if the measure is."""
    beats_chance: bool
    duplicates: list[list[int]]
    """The rows of each set of identical images or table rows."""
    left_out: list[int]
    """Test rows that were not scored, because their image or their group was trained on."""
    unseen_labels: list[object]
    """Test labels that training never saw. Their samples count as mistakes."""
    outlines: list[Outline]
    """The model of each split."""
    tested: Tested

    @property
    def balanced(self) -> bool:
        return self.measure == "balanced error"

    @property
    def fused(self) -> Score:
        return self.fusions[self.integrator]

    @property
    def helped(self) -> bool:
        """Whether the model beats its best single cue by more than luck would explain."""
        return self.beats_chance and self.fused.gain is not None and self.fused.gain.low > 0

    def judged_error(self, score: Score) -> float:
        """By how much a score falls short of perfect, in `measure`."""
        if self.measure == "AUC" and score.auc is not None:
            return 1 - score.auc
        return score.balanced_error if self.balanced else score.error
