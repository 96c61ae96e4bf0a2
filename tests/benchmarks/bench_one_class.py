"""FusionDetector on each Caltech class against the other three."""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import roc_auc_score

from cuefusion import FusionDetector
from cuefusion_builtin.reproduction.protocols import caltech
from tests.benchmarks.measuring import print_header, print_row

DETECTORS = [(recipe, name) for recipe in ("das-caltech", "das-caltech-jets") for name in ("das", "kernel-sum")]
DETECTORS += [("images", "auto")]


def scores_by_cue(model, paths):
    """The fused scores under None, and each cue's own under its name, from one pass over the images."""
    judges = {None: model.integrator, **model.integrator.members()}

    def score(samples):
        return np.hstack([judge.margins(samples) for judge in judges.values()])

    return dict(zip(judges, np.vstack(model.stream(paths, score)).T, strict=True))


def main(data: Path):
    protocol = caltech(data)
    test, classes = protocol.tests[0], np.unique(protocol.labels)
    print_header("Recipe", "Integrator", "Mean ROC AUC", "Best single cue", f"False alarms (%): {', '.join(classes)}")
    with TemporaryDirectory() as cache:
        for recipe, integrator in DETECTORS:
            detector = FusionDetector.from_recipe(recipe, integrator=integrator, cache=cache)
            areas, alarms = defaultdict(float), []
            for label in classes:
                detector.fit(protocol.paths[~test & (protocol.labels == label)].tolist())
                with detector._working():
                    scores = scores_by_cue(detector.model_, protocol.paths[test].tolist())
                good = protocol.labels[test] == label
                alarms.append(f"{100 * np.mean(scores[None][good] < detector.offset_):.1f}")
                for name, values in scores.items():
                    areas[name] += roc_auc_score(good, values) / len(classes)
            fused, best = areas.pop(None), max(areas, key=areas.get, default=None)
            single = f"{areas[best]:.3f} ({best})" if best else ""
            print_row(f"`{recipe}`", f"`{integrator}`", f"{fused:.3f}", single, ", ".join(alarms))
