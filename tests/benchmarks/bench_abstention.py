"""How often abstaining breaks its promise, and how much it answers, over simulated training sets and real fits."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from cuefusion import FusionClassifier
from tests.benchmarks.measuring import print_header, print_row

TRAINING_SETS, NEW_SAMPLES = 200, 4000


class Kind(NamedTuple):
    """Normal classes whose centres lie `apart` along axes of their own, with a share of the labels made wrong."""

    classes: int
    apart: float
    flipped: float
    samples: int
    copies: int
    rate: float

    def draw(self, rng, count):
        """Samples, labels, and each label's true probability for each sample."""
        truth = rng.integers(self.classes, size=count)
        X = rng.normal(size=(count, self.classes)) + self.apart * np.eye(self.classes)[truth]
        labels = (truth + (rng.random(count) < self.flipped) * rng.integers(1, self.classes, count)) % self.classes
        clean = softmax(self.apart * X, axis=1)
        return X, labels, clean * (1 - self.flipped) + (1 - clean) * self.flipped / (self.classes - 1)

    def trial(self, seed):
        """A fitted model, new samples, and the probability that the model is wrong on each."""
        rng, rows = np.random.default_rng(seed), np.tile(np.arange(self.samples), self.copies)
        X, labels, _ = self.draw(rng, self.samples)
        model = FusionClassifier(n_jobs=1).fit(X[rows], labels[rows], groups=rows)
        new, _, chances = self.draw(rng, NEW_SAMPLES)
        return model, new, 1 - chances[np.arange(len(new)), model.predict(new)]


KINDS = {
    "Three overlapping classes": Kind(3, 2.0, 0, samples=400, copies=1, rate=0.05),
    "5% of labels wrong": Kind(2, 2.0, 0.05, samples=400, copies=1, rate=0.1),
    "11% of labels wrong": Kind(2, 5.0, 0.11, samples=400, copies=1, rate=0.1),
    "Each row three times": Kind(2, 1.4, 0, samples=150, copies=3, rate=0.1),
}


def main(data=None):
    warnings.filterwarnings("ignore", ".*cannot assure an error rate")
    print_header("Training sets", "Stated rate", "Broke the promise", "Answered")
    for title, kind in KINDS.items():
        broken, answered = [], []
        for seed in range(TRAINING_SETS):
            model, new, risk = kind.trial(seed)
            kept = ~np.ma.getmaskarray(model.predict_or_abstain(new, kind.rate))
            broken.append(kept.any() and risk[kept].mean() > kind.rate)
            answered.append(kept.mean())
        print_row(title, f"{kind.rate:.0%}", f"{np.mean(broken):.1%}", f"{np.mean(answered):.1%}")
