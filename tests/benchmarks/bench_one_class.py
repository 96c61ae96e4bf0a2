"""FusionDetector on each Caltech class against the other three."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import roc_auc_score

from cuefusion import FusionDetector
from cuefusion.reproduction.protocols import caltech


def detectors():
    branches = FusionDetector.from_recipe("das-caltech-jets").branches
    for name, branch in branches.items():
        yield name, FusionDetector({name: branch})
    for recipe in ("das-caltech", "das-caltech-jets"):
        for integrator in ("das", "kernel-sum"):
            yield f"{recipe}, {integrator}", FusionDetector.from_recipe(recipe, integrator=integrator)


def main(data: Path):
    protocol = caltech(data)
    test, classes = protocol.tests[0], np.unique(protocol.labels)
    print(f"ROC AUC for {', '.join(classes)} and their mean; then false alarms (%), where 5 was asked for")
    with TemporaryDirectory() as cache:
        for name, detector in detectors():
            areas, alarms = [], []
            for label in classes:
                detector.set_params(cache=cache).fit(protocol.paths[~test & (protocol.labels == label)].tolist())
                scores = detector.decision_function(protocol.paths[test].tolist())
                good = protocol.labels[test] == label
                areas.append(roc_auc_score(good, scores))
                alarms.append(100 * np.mean(scores[good] < 0))
            cells = [f"{area:.3f}" for area in (*areas, np.mean(areas))]
            cells += [f"{rate:5.1f}" for rate in (*alarms, np.mean(alarms))]
            print(f"{name:<30}", *cells, flush=True)
