"""An evaluation in sentences and plain tables, for the terminal and for the report."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from cuefusion.errors import listing, unknown_labels
from cuefusion.evaluation.results import CueScore, Figures, Score
from cuefusion.evaluation.statistics import Interval


def verdict(result: Figures) -> str:
    """One sentence on the model's own integrator. The best of the others was picked by the test, and proves less."""
    fused = judged(result, result.fused)
    if len(np.unique(result.tested.labels)) == 1:
        return f"The test samples share a label, so chance cannot be ruled out: the model has {fused}."
    if not result.beats_chance:
        guess = "0.500" if result.measure == "AUC" else percent(result.chance)
        return f"No gain, and nothing clearly beats chance: the model has {fused}, and guessing has {guess}."
    if result.best_cue is None:
        return f"The model beats chance: {result.integrator} has {fused}, and can ask no cue alone without training."
    if len(result.cues) == 1 and (not result.prefit or len(result.outlines[0].branches) == 1):
        return f"There is one cue and so nothing to fuse: {result.best_cue} has {fused}."
    alone = judged(result, result.cues[result.best_cue], named=False)
    facts = f"{result.integrator} has {fused} against {alone} for the best single cue ({result.best_cue})"
    gain = result.fused.gain
    if gain is None or gain.value <= 0:
        return f"Fusion did not help: {facts}."
    size = f"a gain of {points(gain.value, signed=False)} points, with a 95% interval of {span(gain, signed=False)}"
    return f"Fusion helped: {facts}, {size}." if result.helped else f"No clear gain from fusion: {facts}, {size}."


def judged(result: Figures, score: Score, named: bool = True) -> str:
    """A score in the measure that the verdict goes by."""
    if result.measure == "AUC":
        return "an AUC of " * named + decimal(score.auc)
    return percent(result.judged_error(score)) + f" {result.measure}" * named


def protocol(result: Figures) -> str:
    tested, splits = result.tested, len(result.outlines)
    samples, groups = len(np.unique(tested.rows)), len(np.unique(tested.groups))
    one_split = ", with the model as it stands." if result.prefit else ", on one split."
    return (
        f"{samples:,} test samples of {len(tested.classes)} classes"
        + (f" in {groups:,} groups" if groups < samples else "")
        + (f", over {splits} folds." if splits > 1 else one_split)
        + f" Guessing has {percent(result.chance)} {'balanced ' * result.balanced}error."
    )


def notes(result: Figures) -> Iterator[str]:
    """What a reader must know to trust the figures."""
    name_of = result.tested.name_of
    if result.unseen_labels:
        known = [label for label in result.tested.classes.tolist() if label not in result.unseen_labels]
        yield f"{unknown_labels(result.unseen_labels, known)} Those samples count as mistakes."
    if result.measure == "AUC":
        yield (
            "Some class has under half the samples of the commonest, and the error can overlook it. So ranks and gains "
            "go by AUC, of which a point is 0.01."
        )
    if result.duplicates:
        sets = listing((" = ".join(map(name_of, rows[:3])) for rows in result.duplicates), limit=3)
        yield f"{sum(map(len, result.duplicates))} samples are identical to others, and each set is one group: {sets}."
    if result.left_out:
        yield (
            f"Not scored, because the same sample or group is in the training set: {len(result.left_out)} of the test "
            f"samples ({listing(map(name_of, result.left_out), limit=3)})."
        )
    if partial := [f"{name} {1 - cue.coverage:.1%}" for name, cue in result.cues.items() if cue.coverage < 1]:
        yield f"Alone, a cue can only guess on the samples that lack it: {listing(partial)}."
    leader = ranked(result, result.fusions)[0]
    if result.beats_chance and result.judged_error(result.fusions[leader]) < result.judged_error(result.fused):
        feat = "had the highest AUC" if result.measure == "AUC" else "erred least"
        yield (
            f"Of the {len(result.fusions)} fusions, {leader} {feat}. The best of many is partly lucky, "
            f"so the verdict stays with {result.integrator}, which was chosen beforehand."
        )


def ranked(result: Figures, scores: dict[str, Score] | dict[str, CueScore]) -> list[str]:
    def shortfall(name: str) -> tuple[float, ...]:
        score = scores[name]
        return round(result.judged_error(score), 12), -round(score.auc or 0, 12), score.log_loss or 0

    return sorted(scores, key=shortfall)


def loss_when_dropped(result: Figures, cue: CueScore) -> Interval | None:
    return cue.auc_when_dropped if result.measure == "AUC" else cue.error_when_dropped


def printout(result: Figures) -> str:
    def score_rows(title: str, scores: dict[str, Score] | dict[str, CueScore]) -> Iterator[Sequence[str]]:
        # The AUC has a column where the verdict goes by it.
        by_auc = result.measure == "AUC"
        yield title, "ERROR", "BALANCED", *["AUC"] * by_auc, "LOG-LOSS", "GAIN", "95% INTERVAL"
        for name in ranked(result, scores):
            score = scores[name]
            title = f"{name} (model)" if score is result.fused else name
            errors = percent(score.error), percent(score.balanced_error), *[decimal(score.auc)] * by_auc
            yield title, *errors, decimal(score.log_loss), *_interval_cells(score.gain, "best cue" * bool(result.cues))

    def worth_rows() -> Iterator[Sequence[str]]:
        loss = "AUC LOST IF DROPPED" if result.measure == "AUC" else "ERROR IF DROPPED"
        yield "CUE", "WEIGHT", loss, "95% INTERVAL", "EXTRACTION", "TRAINING"
        for name in ranked(result, result.cues):
            cue = result.cues[name]
            times = duration(cue.extraction_seconds), duration(cue.training_seconds)
            yield name, f"{cue.weight:.0%}", *_interval_cells(loss_when_dropped(result, cue), ""), *times

    fusions = list(score_rows("FUSION", result.fusions))
    cues = [*score_rows("CUE ALONE", result.cues), ("",) * len(fusions[0])] if result.cues else []
    remarks = [*notes(result), *(f"Skipped {name}. {why}" for name, why in result.skipped.items())]
    paragraphs = [
        textwrap.fill(verdict(result), 100, break_on_hyphens=False) + "\n" + protocol(result),
        _columns([*cues, *fusions]),
        _columns(list(worth_rows())) if result.cues else "",
        "\n".join(textwrap.fill(line, 100, subsequent_indent="  ", break_on_hyphens=False) for line in remarks),
    ]
    return "\n\n".join(filter(None, paragraphs))


def decimal(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def percent(share: float) -> str:
    return f"{share:.2%}"


def points(share: float, signed: bool = True) -> str:
    return f"{share * 100:{'+' * signed}z.2f}"


def span(interval: Interval, signed: bool = True) -> str:
    return f"{points(interval.low, signed)} to {points(interval.high, signed)}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    size, unit = next(((size, unit) for size, unit in ((1, "s"), (1e-3, "ms")) if seconds >= size), (1e-6, "us"))
    return f"{seconds / size:.{int(seconds < 10 * size)}f} {unit}"


def _interval_cells(interval: Interval | None, otherwise: str) -> tuple[str, str]:
    return (points(interval.value), span(interval)) if interval else ("", otherwise)


def _columns(rows: Sequence[Sequence[str]]) -> str:
    """A table, without the columns that have only headings."""
    body = [row for row in rows if not row[1].isupper()]
    rows = [list(compress(row, map(any, zip(*body, strict=True)))) for row in rows]
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  ".join([name.ljust(first), *map(str.rjust, cells, others)]) for name, *cells in rows)
    return "\n".join(line.rstrip() for line in lines)
