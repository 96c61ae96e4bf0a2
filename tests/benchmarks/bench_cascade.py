"""The cascade against DAS on COIL-100: error, time spent in the cues, and time to predict."""

from unittest import mock

import numpy as np

from cuefusion import FusionClassifier
from cuefusion.engine.jobs import Job
from cuefusion_builtin.reproduction import protocols
from tests.benchmarks.measuring import duration, print_header, print_row, timed


def watched_predictions(model, paths):
    """The predictions, and the number of images and the CPU seconds of each call to a cue."""
    calls, run = [], Job.run

    def watched(job, images):
        extracted = run(job, images)
        calls.append((len(images), extracted.seconds * len(images)))
        return extracted

    with mock.patch.object(Job, "run", watched):
        return model.predict(paths), calls


def main(data, recipes=("das-coil", "images")):
    coil = protocols.coil(data)
    (test,) = coil.tests
    print_header("Recipe", "Integrator", "Error", "Cues for each image", "Time in cues", "Time to predict")
    for recipe in recipes:
        for integrator in ("das", "cascade"):
            model = FusionClassifier.from_recipe(recipe, integrator=integrator)
            model.fit(coil.paths[~test], coil.labels[~test])
            (predicted, calls), seconds = timed(watched_predictions, model, coil.paths[test])
            extractions, in_cues = np.sum(calls, axis=0)
            cells = f"{np.mean(predicted != coil.labels[test]):.2%}", f"{extractions / test.sum():.2f}"
            print_row(f"`{recipe}`", f"`{integrator}`", *cells, duration(in_cues), duration(seconds))
