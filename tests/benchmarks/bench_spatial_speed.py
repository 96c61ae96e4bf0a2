"""How long the `spatial` recipe takes to train, to classify, and to search scenes of growing size."""

from pathlib import Path

import numpy as np

from cuefusion import FusionClassifier
from cuefusion_builtin.reproduction.filipovych_ribeiro_protocols import AgainstBackground
from tests.benchmarks.measuring import duration, print_header, print_row, timed
from tests.rendered import labelled_scenes


def main(data: Path):
    warm_up = labelled_scenes(per_class=3)
    FusionClassifier.from_recipe("spatial").fit(*warm_up).locate(warm_up[0])
    protocol = AgainstBackground(data, "faces", 0)
    model, seconds = timed(FusionClassifier.from_recipe("spatial").fit, *protocol.training())
    images, _ = protocol.test()
    print_header("work", "time")
    print_row("train on 200 images", duration(seconds))
    print_row("classify 220 x 146", f"{len(images) / timed(model.predict, images)[1]:.0f} images a second")
    rng = np.random.default_rng(0)
    for tiles in (2, 4, 8):
        scenes = [np.block([[images[n] for n in row] for row in rng.choice(300, (tiles, tiles))]) for _ in range(8)]
        seconds = timed(model.locate, scenes)[1] / len(scenes)
        print_row(f"locate in {220 * tiles} x {146 * tiles}", f"{duration(seconds)} a scene")
