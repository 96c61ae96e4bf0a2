"""The `spatial` recipe on Caltech objects: recognising them against the background, and locating them."""

from pathlib import Path

import cv2
import numpy as np

from cuefusion import FusionClassifier
from cuefusion_builtin.reproduction.filipovych_ribeiro_protocols import AgainstBackground
from tests.benchmarks.measuring import print_header, print_row


def percent_located(model, scenes):
    """How often the best box has its centre in the middle half of the true one."""
    images, boxes = zip(*scenes, strict=True)
    found, boxes = np.reshape([each[0].box for each in model.locate(list(images))], (-1, 2, 2)), np.array(boxes)
    return 100 * np.mean(np.all(np.abs(np.mean(found - boxes, axis=1)) <= np.ptp(boxes, axis=1) / 4, axis=1))


def scaled(scenes, factor):
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return [
        (cv2.resize(image, None, fx=factor, fy=factor, interpolation=method), box * factor) for image, box in scenes
    ]


def covered(scenes, backgrounds):
    """Each true box with one of its quarters behind a piece of a background image."""
    for number, ((image, box), cover) in enumerate(zip(scenes, backgrounds, strict=True)):
        half = (box[1] - box[0]) / 2
        (x, y), (width, height) = np.maximum([box[0] + half * divmod(number % 4, 2), half], 0).astype(int)
        image = image.copy()
        under = image[y : y + height, x : x + width]
        under[:] = cover[: under.shape[0], : under.shape[1]]
        yield image, box


def main(data: Path):
    print_header("class", "right (%)", "each draw", "located (%)", "first draw", "x 0.7", "x 1.4", "a quarter covered")
    for label in ("faces", "motorbikes", "airplanes"):
        right, located, altered = [], [], []
        for seed in range(5):
            protocol = AgainstBackground(data, label, seed)
            model = FusionClassifier.from_recipe("spatial").fit(*protocol.training())
            (images, labels), scenes = protocol.test(), list(protocol.displaced())
            right.append(100 * model.score(images, labels))
            located.append(percent_located(model, scenes))
            if not seed:
                variants = scaled(scenes, 0.7), scaled(scenes, 1.4), covered(scenes, images[len(scenes) :])
                altered = [percent_located(model, variant) for variant in variants]
        draws = " ".join(f"{rate:.1f}" for rate in right)
        print_row(
            label, f"{np.mean(right):.2f}", draws, *(f"{x:.1f}" for x in (np.mean(located), located[0], *altered))
        )
