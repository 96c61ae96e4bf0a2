"""`images-deep` against logistic regression on the same DINOv2 features, and the cost of extraction.

Usage: python bench_deep.py DATA [float32|bfloat16]
"""

import sys
import time
from pathlib import Path

import attrs
import numpy as np
from cuefusion_deep import PretrainedNetwork
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cuefusion import Branch, FusionClassifier, Views
from cuefusion.api import blocks, parallel_map
from cuefusion.runtime.threads import using_threads
from cuefusion_builtin.cues import Vector
from cuefusion_builtin.inputs.decoding import read_image
from cuefusion_builtin.reproduction import protocols


def embeddings(paths, precision):
    cue = PretrainedNetwork(precision=precision)

    def embed(rows):
        return cue.extract_batch([read_image(path).within(cue.max_side) for path in paths[rows]])

    return np.concatenate(parallel_map(embed, blocks(len(paths), cue.batch_size)))


def recipe_on_stored_features():
    """`images-deep`, reading its network's features from a view so that every round and method shares them."""
    recipe = FusionClassifier.from_recipe("images-deep").as_fusion()
    branches = {name: attrs.evolve(branch, view="images") for name, branch in recipe.branches.items()}
    branches["network"] = Branch(Vector(scaling="none"), "rbf", view="network")
    return FusionClassifier(branches, integrator=recipe.integrator)


def compare(name, protocol, features):
    views, labels = Views({"images": protocol.paths, "network": features}), protocol.labels
    groups = np.arange(len(labels)) if protocol.groups is None else protocol.groups
    wrong = np.zeros(2, int)
    for test in protocol.tests:
        fused = recipe_on_stored_features().fit(views[~test, ...], labels[~test], groups=groups[~test])
        linear = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        search = GridSearchCV(linear, {"logisticregression__C": [0.01, 0.1, 1, 10]}, cv=StratifiedGroupKFold(4))
        search.fit(features[~test], labels[~test], groups=groups[~test])
        wrong += np.sum([search.predict(features[test]), fused.predict(views[test, ...])] != labels[test], axis=1)
    tested = np.sum(protocol.tests)
    print(f"| {name} |", *(f"{count / tested:.2%} ({count} of {tested:,}) |" for count in wrong), flush=True)


def extraction_times(paths):
    """Milliseconds of CPU for each image, from its file to its features."""
    classical = [branch.cue for branch in FusionClassifier.from_recipe("images").as_fusion().branches.values()]
    sets = {"images": classical, **{name: [PretrainedNetwork(precision=name)] for name in ("float32", "bfloat16")}}
    for name, cues in sets.items():
        few = [read_image(path) for path in paths[:8]]
        cues = [cue.fit(cue.extract_batch(few), None, 0) for cue in cues]
        start = time.process_time()
        for rows in blocks(len(paths), 8):
            images = [read_image(path) for path in paths[rows]]
            for cue in cues:
                cue.encode(cue.extract_batch([image.within(cue.max_side) for image in images]))
        print(f"| {name} | {1000 * (time.process_time() - start) / len(paths):.1f} ms |", flush=True)


def main(data, precision="float32"):
    sets = {"ETH-80": protocols.eth80(Path(data)), "COIL, 4 views": protocols.coil(Path(data), 90)}
    print("| Cues | CPU time for an image |\n| --- | --- |")
    with using_threads(1):
        extraction_times(sets["ETH-80"].paths[::41])
    print("\n| Data | Logistic regression | images-deep |\n| --- | --- | --- |")
    with using_threads(None):
        for name, protocol in sets.items():
            compare(name, protocol, embeddings(protocol.paths, precision))


if __name__ == "__main__":
    main(*sys.argv[1:])
