"""Turns the trials' predictions into `Figures`."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from cuefusion.arrays import Array
from cuefusion.engine.features import extraction_seconds
from cuefusion.engine.problem import Problem
from cuefusion.evaluation import statistics
from cuefusion.evaluation.contenders import Contenders, Key
from cuefusion.evaluation.ranking import Ranker
from cuefusion.evaluation.results import CueScore, Figures, Score, Tested
from cuefusion.evaluation.splits import Splits
from cuefusion.evaluation.trials import Results


def score_trials(
    problem: Problem,
    field: Contenders,
    splits: Splits,
    results: Results,
    duplicates: list[Array],
    names: Sequence[object] | None,
    unseen: Array,
    *,
    balanced: bool,
    prefit: bool,
) -> Figures:
    tested, outcomes = problem.take(splits.tested), results.outcomes
    labels, groups, tested_rows = tested.labels, tested.groups, tested.samples.rows
    weights = tested.weights / tested.weights.mean() if np.ptp(tested.weights) else None
    once, ranker = statistics.once_weights(tested_rows, weights), Ranker(labels, groups, tested_rows, weights)
    measure: Literal["error", "balanced error", "AUC"] = (
        "balanced error" if balanced else "AUC" if ranker.uneven else "error"
    )
    balancing = statistics.balancing_weights(labels, once)
    wrong = {key: outcome.predicted != labels for key, outcome in outcomes.items()}
    losses = {key: mistakes * (balancing if balanced else 1.0) for key, mistakes in wrong.items()}
    log_losses = {key: statistics.log_loss(outcome.likelihood, once) for key, outcome in outcomes.items()}
    rankings = {key: found for key, outcome in outcomes.items() if (found := ranker.rank(outcome.log_probabilities))}
    cues, chosen = [key for key in outcomes if key.role == "cue"], Key("fusion", field.chosen)

    def mean(values: Array) -> float:
        return float(np.average(values, weights=once))

    def error_gain(key: Key, over: Key) -> statistics.Interval:
        return statistics.paired_interval(losses[over] - losses[key], groups, tested_rows, weights=weights)

    def auc_gain(key: Key, over: Key) -> statistics.Interval | None:
        return ranker.gain(rankings[key], rankings[over]) if rankings else None

    def shortfall(key: Key) -> tuple[float, ...]:
        auc = rankings[key].auc if rankings else 0.0
        return round(-auc if measure == "AUC" else mean(losses[key]), 12), round(-auc, 12), log_losses[key]

    best, gain = min(cues, key=shortfall, default=None), auc_gain if measure == "AUC" else error_gain

    def measures(key: Key) -> dict[str, Any]:
        calibrated = not prefit or key == chosen
        bins = statistics.calibration_bins(outcomes[key].confidence, ~wrong[key], weights=weights)
        return {
            "error": mean(wrong[key]),
            "balanced_error": mean(wrong[key] * balancing),
            "auc": rankings[key].auc if rankings else None,
            "log_loss": log_losses[key] if calibrated else None,
            "calibration_error": bins.calibration_error if calibrated else None,
            "gain": None if best is None or key == best else gain(key, best),
        }

    def cue_score(key: Key) -> CueScore:
        without = Key("without", key.name)
        tried = without in outcomes
        return CueScore(
            **measures(key),
            weight=float(np.mean([outline.weights.get(key.name, 0) for outline in outcomes[chosen].outlines])),
            coverage=mean(outcomes[key].answered),
            error_when_dropped=error_gain(chosen, without) if tried else None,
            auc_when_dropped=auc_gain(chosen, without) if tried else None,
            log_loss_when_dropped=log_losses[without] - log_losses[chosen] if tried else None,
            extraction_seconds=extraction_seconds(problem.graph.branches[key.name], problem.samples),
            training_seconds=None if prefit else float(np.median(outcomes[key].seconds)),
        )

    listed = [key for key in outcomes if key.role != "without"]
    tries = len(listed) * (2 if ranker.uneven else 1)

    def beats_chance(key: Key) -> bool:
        # The AUC sees a class that is never predicted, but proves little where that class has only a few samples.
        return statistics.beats_chance(outcomes[key].predicted, labels, groups, tries, tested_rows, weights) or (
            ranker.uneven and ranker.beats_chance(rankings[key], tries)
        )

    rows, sources = problem.samples.rows, problem.samples.sources.values()
    return Figures(
        integrator=field.chosen,
        best_cue=best.name if best else None,
        cues={key.name: cue_score(key) for key in cues},
        fusions={key.name: Score(**measures(key)) for key in outcomes if key.role == "fusion"},
        skipped={
            key.name if key.role == "fusion" else f"{field.chosen} without {key.name}": reason
            for key, reason in (field.refusals | results.failures).items()
        },
        prefit=prefit,
        measure=measure,
        chance=float(1 - (1 / np.count_nonzero(ranker.shares) if balanced else ranker.shares.max())),
        beats_chance=any(map(beats_chance, listed)),
        duplicates=[rows[positions].tolist() for positions in duplicates],
        left_out=rows[splits.left_out].tolist(),
        unseen_labels=problem.classes[unseen].tolist(),
        outlines=outcomes[chosen].outlines,
        tested=Tested(
            classes=problem.classes,
            rows=tested_rows,
            splits=np.repeat(np.arange(len(splits.pairs)), [len(test) for _, test in splits.pairs]),
            groups=groups,
            labels=labels,
            fused=outcomes[chosen],
            cues={key.name: outcomes[key] for key in cues},
            files=[source for source in sources if source.kind.suffixes],
            names=None if names is None else [str(name) for name in names],
        ),
    )
