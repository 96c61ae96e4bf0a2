"""Three ways to fuse tables with scikit-learn. Each is a classifier of the views laid side by side."""

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC


class MeanKernel(TransformerMixin, BaseEstimator):
    """The mean of an RBF kernel for each span of columns, with the mean squared distance as its width."""

    def __init__(self, spans):
        self.spans = spans

    def fit(self, table, labels=None):
        self.training_ = [table[:, span] for span in self.spans]
        return self

    def transform(self, table):
        pairs = zip(self.spans, self.training_, strict=True)
        kernels = [rbf_kernel(table[:, span], known, gamma=0.5 / known.var(axis=0).sum()) for span, known in pairs]
        return sum(kernels) / len(kernels)


def baselines(views):
    ends = np.cumsum([view.shape[1] for view in views])
    spans = [slice(end - view.shape[1], end) for view, end in zip(views, ends, strict=True)]
    # Standardising would blow up the rare words of a bag of words.
    scalers = [Normalizer() if np.count_nonzero(view) < view.size / 5 else StandardScaler() for view in views]
    steps = list(zip(scalers, spans, strict=True))
    alone = [(f"view{n}", make_pipeline(make_column_transformer(step), SVC(C=10))) for n, step in enumerate(steps)]
    return {
        "Concatenation": make_pipeline(make_column_transformer(*steps), SVC(C=10)),
        "Mean kernel": make_pipeline(
            make_column_transformer(*steps), MeanKernel(spans), SVC(C=10, kernel="precomputed")
        ),
        "Stacking": StackingClassifier(alone, make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))),
    }
