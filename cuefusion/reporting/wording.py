"""An evaluation in sentences and plain tables, for the terminal and for the report."""

import textwrap
from collections.abc import Iterator, Sequence

import numpy as np

from cuefusion.errors import listing
from cuefusion.evaluation.results import CueScore, Figures, Score
from cuefusion.evaluation.statistics import Interval


def verdict(result: Figures) -> str:
    """One sentence on the model's own integrator. The best of the others was picked by the test, and proves less."""
    measure = "balanced error" if result.balanced else "error"
    fused, alone = (percent(result.judged_error(score)) for score in (result.fused, result.cues[result.best_cue]))
    if not result.beats_chance:
        return (
            f"No gain, and nothing clearly beats chance: the model has {fused} {measure}, "
            f"and guessing has {percent(result.chance)}."
        )
    if len(result.cues) == 1:
        return f"There is one cue and so nothing to fuse: {result.best_cue} has {fused} {measure}."
    facts = f"{result.integrator} has {fused} {measure} against {alone} for the best single cue ({result.best_cue})"
    gain = result.fused.gain
    if gain is None or gain.value <= 0:
        return f"Fusion did not help: {facts}."
    size = f"a gain of {points(gain.value, signed=False)} points, with a 95% interval of {span(gain, signed=False)}"
    return f"Fusion helped: {facts}, {size}." if result.helped else f"No clear gain from fusion: {facts}, {size}."


def protocol(result: Figures) -> str:
    tested, splits = result.tested, len(result.outlines)
    samples, groups = len(np.unique(tested.rows)), len(np.unique(tested.groups))
    return (
        f"{samples:,} test samples of {len(tested.classes)} classes"
        + (f" in {groups:,} groups" if groups < samples else "")
        + (f", over {splits} folds." if splits > 1 else ", on one split.")
        + f" Guessing has {percent(result.chance)} {'balanced ' * result.balanced}error."
    )


def notes(result: Figures) -> Iterator[str]:
    """What a reader must know to trust the figures."""
    name_of = result.tested.name_of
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
        yield (
            f"Of the {len(result.fusions)} fusions, {leader} erred least. The best of many is partly lucky, "
            f"so the verdict stays with {result.integrator}, which was chosen beforehand."
        )


def ranked(result: Figures, scores: dict[str, Score] | dict[str, CueScore]) -> list[str]:
    return sorted(scores, key=lambda name: (result.judged_error(scores[name]), scores[name].log_loss))


def printout(result: Figures) -> str:
    def score_rows(title: str, scores: dict[str, Score] | dict[str, CueScore]) -> Iterator[Sequence[str]]:
        yield title, "ERROR", "BALANCED", "LOG-LOSS", "GAIN", "95% INTERVAL"
        for name in ranked(result, scores):
            score = scores[name]
            title = f"{name} (model)" if score is result.fused else name
            gain = _interval_cells(score.gain, "best cue")
            yield title, percent(score.error), percent(score.balanced_error), f"{score.log_loss:.3f}", *gain

    def worth_rows() -> Iterator[Sequence[str]]:
        yield "CUE", "WEIGHT", "ERROR IF DROPPED", "95% INTERVAL", "EXTRACTION", "TRAINING"
        for name in ranked(result, result.cues):
            cue = result.cues[name]
            times = duration(cue.extraction_seconds), duration(cue.training_seconds)
            yield name, f"{cue.weight:.0%}", *_interval_cells(cue.error_when_dropped, ""), *times

    remarks = [*notes(result), *(f"Skipped {name}. {why}" for name, why in result.skipped.items())]
    paragraphs = [
        textwrap.fill(verdict(result), 100, break_on_hyphens=False) + "\n" + protocol(result),
        _columns([*score_rows("CUE ALONE", result.cues), ("",) * 6, *score_rows("FUSION", result.fusions)]),
        _columns(list(worth_rows())),
        "\n".join(textwrap.fill(line, 100, subsequent_indent="  ", break_on_hyphens=False) for line in remarks),
    ]
    return "\n\n".join(filter(None, paragraphs))


def percent(share: float) -> str:
    return f"{share:.2%}"


def points(share: float, signed: bool = True) -> str:
    return f"{share * 100:{'+' * signed}z.2f}"


def span(interval: Interval, signed: bool = True) -> str:
    return f"{points(interval.low, signed)} to {points(interval.high, signed)}"


def duration(seconds: float) -> str:
    size, unit = next(((size, unit) for size, unit in ((1, "s"), (1e-3, "ms")) if seconds >= size), (1e-6, "us"))
    return f"{seconds / size:.{int(seconds < 10 * size)}f} {unit}"


def _interval_cells(interval: Interval | None, otherwise: str) -> tuple[str, str]:
    return (points(interval.value), span(interval)) if interval else ("", otherwise)


def _columns(rows: Sequence[Sequence[str]]) -> str:
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  ".join([name.ljust(first), *map(str.rjust, cells, others)]) for name, *cells in rows)
    return "\n".join(line.rstrip() for line in lines)
