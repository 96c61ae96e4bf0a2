"""Turns the trials' predictions into `Figures`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cuefusion.arrays import Array
from cuefusion.engine.features import extraction_seconds
from cuefusion.engine.problem import Problem
from cuefusion.evaluation import statistics
from cuefusion.evaluation.contenders import Contenders, Key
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
    balanced: bool,
) -> Figures:
    tested, outcomes = problem.take(splits.tested), results.outcomes
    balancing = statistics.balancing_weights(tested.labels)
    wrong = {key: outcome.predicted != tested.labels for key, outcome in outcomes.items()}
    losses = {key: mistakes * (balancing if balanced else 1.0) for key, mistakes in wrong.items()}
    log_losses = {key: statistics.log_loss(outcome.likelihood) for key, outcome in outcomes.items()}
    cues, chosen = [key for key in outcomes if key.role == "cue"], Key("fusion", field.chosen)
    best = min(cues, key=lambda key: (losses[key].mean(), log_losses[key]))

    def measures(key: Key) -> dict[str, Any]:
        return {
            "error": float(wrong[key].mean()),
            "balanced_error": float((wrong[key] * balancing).mean()),
            "log_loss": log_losses[key],
            "calibration_error": statistics.calibration_bins(outcomes[key].confidence, ~wrong[key]).calibration_error,
            "gain": None if key == best else statistics.paired_interval(losses[best] - losses[key], tested.groups),
        }

    def cue_score(key: Key) -> CueScore:
        without = Key("without", key.name)
        tried = without in outcomes
        return CueScore(
            **measures(key),
            weight=float(np.mean([outline.weights.get(key.name, 0) for outline in outcomes[chosen].outlines])),
            coverage=float(outcomes[key].answered.mean()),
            error_when_dropped=(
                statistics.paired_interval(losses[without] - losses[chosen], tested.groups) if tried else None
            ),
            log_loss_when_dropped=log_losses[without] - log_losses[chosen] if tried else None,
            extraction_seconds=extraction_seconds(problem.graph.branches[key.name], problem.samples),
            training_seconds=float(np.median(outcomes[key].seconds)),
        )

    listed = [key for key in outcomes if key.role != "without"]
    class_sizes = np.bincount(tested.labels)
    rows, sources = problem.samples.rows, problem.samples.sources.values()
    return Figures(
        integrator=field.chosen,
        best_cue=best.name,
        cues={key.name: cue_score(key) for key in cues},
        fusions={key.name: Score(**measures(key)) for key in outcomes if key.role == "fusion"},
        skipped={
            key.name if key.role == "fusion" else f"{field.chosen} without {key.name}": reason
            for key, reason in (field.refusals | results.failures).items()
        },
        balanced=balanced,
        chance=float(1 - (1 / np.count_nonzero(class_sizes) if balanced else class_sizes.max() / class_sizes.sum())),
        beats_chance=any(
            statistics.beats_chance(outcomes[key].predicted, tested.labels, tested.groups, len(listed))
            for key in listed
        ),
        duplicates=[rows[positions].tolist() for positions in duplicates],
        left_out=rows[splits.left_out].tolist(),
        outlines=outcomes[chosen].outlines,
        tested=Tested(
            classes=problem.classes,
            rows=tested.samples.rows,
            splits=np.repeat(np.arange(len(splits.pairs)), [len(test) for _, test in splits.pairs]),
            groups=tested.groups,
            labels=tested.labels,
            fused=outcomes[chosen],
            cues={key.name: outcomes[key] for key in cues},
            files=[source for source in sources if source.kind.suffixes],
            names=None if names is None else [str(name) for name in names],
        ),
    )
