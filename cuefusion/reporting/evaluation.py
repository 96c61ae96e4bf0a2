"""`evaluate`, and what it returns."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any

import attrs

from cuefusion.estimators.classifier import FusionClassifier
from cuefusion.evaluation.comparison import compare
from cuefusion.evaluation.results import Figures, Score
from cuefusion.evaluation.statistics import Interval
from cuefusion.reporting import wording
from cuefusion.reporting.report import report_html
from cuefusion.runtime.output import replacing


@attrs.frozen(eq=False, repr=False)
class Evaluation(Figures):
    """Every cue and fusion, scored on the same samples. Printing it gives the verdict and the tables."""

    @property
    def verdict(self) -> str:
        return wording.verdict(self)

    def to_dict(self) -> dict[str, Any]:
        """The verdict and every figure, ready for `json.dumps`."""

        def plain(score: Score) -> dict[str, Any]:
            figures = attrs.asdict(score, recurse=False)
            return {key: value._asdict() if isinstance(value, Interval) else value for key, value in figures.items()}

        simple = "verdict", "helped", "integrator", "best_cue", "prefit", "measure", "balanced", "chance"
        return {name: getattr(self, name) for name in (*simple, "beats_chance")} | {
            "samples": len(set(self.tested.rows.tolist())),
            "splits": len(self.outlines),
            "classes": self.tested.classes.tolist(),
            "unseen_labels": self.unseen_labels,
            "fused": plain(self.fused),
            "cues": {name: plain(score) for name, score in self.cues.items()},
            "fusions": {name: plain(score) for name, score in self.fusions.items()},
            "skipped": self.skipped,
            "duplicates": [[self.tested.name_of(row) for row in rows] for rows in self.duplicates],
            "left_out": [self.tested.name_of(row) for row in self.left_out],
        }

    def save_report(self, path: str | PathLike[str], title: str = "Did fusion help?") -> None:
        """Write one HTML file that needs no other."""
        page = report_html(self, title)
        with replacing(path) as file:
            file.write(page.encode())

    def __repr__(self) -> str:
        return wording.printout(self)


def evaluate(
    X: Any,
    y: Any,
    model: FusionClassifier | None = None,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    cv: Any = 5,
    test: Any = None,
    integrators: Iterable[Any] | None = None,
    names: Sequence[object] | None = None,
) -> Evaluation:
    """Find out whether fusion helps, and which cues matter. All that is fitted is fitted again for each split.

    Parameters
    ----------
    X, y, groups, sample_weight
        As for `FusionClassifier.fit`. Groups, and identical images or rows, stay on one side of every split.
        Weights count both in training and in the scores.
    model : FusionClassifier, optional
        Gives the graph, the seed and the other options, and is left as it is. The verdict is on its integrator.
    cv : int, scikit-learn splitter, iterable of (train, test), or "prefit"
        The outer folds. With "prefit" nothing is trained: the fitted `model` is scored on all of X as it stands.
    test : (X, y), (X, y, groups), (X, y, groups, sample_weight), mask or positions, optional
        Samples to score in place of folds: other data, whose rows are numbered after those of X, or rows of X.
    integrators : list of Integrator or name, optional
        What else to try, where "concatenation" is a name too. By default, all that are installed.
    names : list, optional
        What the report calls each sample. By default, its path or its row.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> result = evaluate({"first": X[:, :3], "last": X[:, -3:]}, y, integrators=[])
    >>> result.fused.error < result.cues["first"].error
    True
    """
    figures = compare(
        X, y, model, groups=groups, weights=sample_weight, cv=cv, test=test, integrators=integrators, names=names
    )
    return Evaluation(**attrs.asdict(figures, recurse=False))
