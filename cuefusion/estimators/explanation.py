"""Why a model gave each sample its label: what each cue added, and what each would have said alone."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.contracts.abilities import Additive, able, members_of
from cuefusion.contracts.samples import Samples
from cuefusion.contracts.walk import find_all
from cuefusion.engine.features import Features, extract_together
from cuefusion.engine.model import Model
from cuefusion.errors import PluginError
from cuefusion.estimators.abstention import abstains


@attrs.frozen(eq=False, repr=False)
class Explanation:
    """Arrays with a row for each sample. Indexing or iterating gives one sample's account as a plain dict."""

    classes: Array
    probabilities: Array
    scores: Array
    """As from `decision_function`."""
    contributions: dict[str, Array]
    """Each cue's term of `scores`, which are their sum. Empty if the integrator is not additive."""
    votes: dict[str, Array]
    """The label that each cue gives alone, or None where it is missing. Empty if the integrator trains no cue alone."""
    coverage: Array
    """The share of the evidence that each sample has: 1 with every cue."""
    abstained: Array | None = None
    """Which samples are too doubtful for the error rate, if one was stated."""

    @property
    def labels(self) -> Array:
        return self.classes[_ranking(self.scores)[:, 0]]

    @property
    def confidence(self) -> Array:
        return self.probabilities.max(axis=1)

    @property
    def disagreement(self) -> Array:
        """The share of pairs of cues that vote differently: 0 if all agree, 1 if no two do, NaN without votes."""
        return np.array([_disagreement([votes[row] for votes in self.votes.values()]) for row in range(len(self))])

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, row: int) -> dict[str, Any]:
        """One sample. `lead` is by how much its label beat the runner-up, and its `contributions` sum to that."""
        best, second = _ranking(self.scores[[row]])[0, :2]

        def lead(scores: Array) -> float:
            if scores.ndim == 1:
                return float(scores[row] if best else -scores[row])
            return float(scores[row, best] - scores[row, second])

        label, runner_up = self.classes[[best, second]].tolist()
        account = {"label": label, "confidence": float(self.probabilities[row, best])}
        if self.abstained is not None:
            account["abstained"] = bool(self.abstained[row])
        votes = {name: votes[row] for name, votes in self.votes.items()}
        return account | {
            "runner_up": runner_up,
            "lead": lead(self.scores),
            "contributions": {name: lead(terms) for name, terms in self.contributions.items()},
            "votes": votes,
            "disagreement": _disagreement(list(votes.values())) if votes else None,
        }

    def flat(self) -> list[dict[str, Any]]:
        """Each sample's account as a row of a table, with columns such as `color_vote` and `color_contribution`."""
        rows = list(self)
        for row in rows:
            row |= {f"{name}_contribution": value for name, value in row.pop("contributions").items()}
            row |= {f"{name}_vote": value for name, value in row.pop("votes").items()}
        return rows

    def to_frame(self) -> Any:
        """The rows of `flat` as a pandas DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.flat())

    def __repr__(self) -> str:
        return f"Explanation of {len(self)} samples\n{self.to_frame()}"


def explain(model: Model, data: Any, abstain: float | None = None) -> Explanation:
    pieces = model.stream(data, partial(_explain_samples, model))

    def joined(field: str) -> Any:
        parts = [getattr(piece, field) for piece in pieces]
        if isinstance(parts[0], dict):
            return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return np.concatenate(parts)

    whole = Explanation(model.classes, *map(joined, ("probabilities", "scores", "contributions", "votes", "coverage")))
    if abstain is None:
        return whole
    return attrs.evolve(whole, abstained=abstains(model, whole.confidence, whole.coverage, abstain))


def decision_scores(margins: Array) -> Array:
    """Margins in scikit-learn's convention: for two classes, one value that is positive for the second."""
    return (margins[:, 1] - margins[:, 0]) / 2 if margins.shape[1] == 2 else margins


def _explain_samples(model: Model, samples: Samples) -> Explanation:
    # Cues that prediction would skip have a vote too.
    extract_together(find_all(Features, model.integrator), samples)
    prediction = model.predict_samples(samples)
    terms = _terms(model, samples, prediction.margins)
    voters = members_of(model.integrator)
    return Explanation(
        model.classes,
        prediction.calibrated,
        decision_scores(prediction.margins),
        {name: decision_scores(term) for name, term in terms.items()},
        {name: _votes(voters[name].margins(samples), model.classes) for name in model.graph.branches if name in voters},
        prediction.coverage,
    )


def _terms(model: Model, samples: Samples, margins: Array) -> dict[str, Array]:
    if not (able(model.integrator, Additive) and (given := model.integrator.contributions(samples))):
        return {}
    if (priors := model.calibration.priors) is not None:
        # Even a cue of no weight takes the offsets of a sample that has no other.
        shares = {name: (model.weights[name] + 1e-9) * model.graph.branches[name].present(samples) for name in given}
        given = priors.shared_out(given, shares)
    terms = np.array(list(given.values()), dtype=np.float64)
    # A class that none of a sample's cues knows was put last by the model, and no cue is more to blame than another.
    terms = np.where(np.isnan(terms).all(axis=0), margins / len(terms), np.nan_to_num(terms))
    residue = margins - terms.sum(axis=0)
    sizes = np.abs(terms)
    if np.abs(residue).max() > 1e-3 * max(sizes.max(), 1):
        raise PluginError(f"The integrator {model.integrator} gave contributions that do not sum to its margins.")
    # Kernels have single precision, whose rounding is shared out so that the sum is exact.
    terms += residue * sizes / np.maximum(sizes.sum(axis=0), np.finfo(float).tiny)
    return dict(zip(given, terms, strict=True))


def _votes(margins: Array, classes: Array) -> Array:
    votes = classes.astype(object)[np.nan_to_num(margins, nan=-np.inf).argmax(axis=1)]
    votes[np.isnan(margins).all(axis=1)] = None
    return votes


def _ranking(scores: Array) -> Array:
    """The classes' positions from best to worst, with ties broken as `predict` breaks them."""
    margins = scores[:, None] * [-1, 1] if scores.ndim == 1 else scores
    return np.argsort(-margins, axis=1, kind="stable")


def _disagreement(votes: list[Any]) -> float:
    cast = [vote for vote in votes if vote is not None]
    if len(cast) < 2:
        return 0.0 if cast else np.nan
    return sum(len(cast) - cast.count(vote) for vote in cast) / (len(cast) * (len(cast) - 1))
