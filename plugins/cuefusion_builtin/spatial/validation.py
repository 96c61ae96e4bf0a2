"""Trains a recogniser for each object class. Held-out images choose its parts, weights, root and threshold."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial

import attrs
import numpy as np

from cuefusion.api import Array, Task, listing, parallel_map, softmax_weights, stage
from cuefusion_builtin.spatial.clustering import separation_loss
from cuefusion_builtin.spatial.constellation import Constellation, Search
from cuefusion_builtin.spatial.geometry import LocatedParts
from cuefusion_builtin.spatial.learning import learn_parts
from cuefusion_builtin.spatial.pyramid import Scene
from cuefusion_builtin.spatial.recogniser import BackgroundScores, Recogniser, extent_of

_MOST_JUDGED = 50
_MOST_NEGATIVES = 80
# Fewer parts must be clearly better, since more of them cope better with occlusion.
_COST_OF_HALVING = 0.1
_LEAST_TO_CALIBRATE = 4
_LEAST_TRUST = 0.25
# A cue that does no clear harm keeps its trust, since it may be the one that is left under occlusion.
_LEAST_GAIN = 5e-4


@attrs.frozen
class Choices:
    """What validation chooses among."""

    counts: Sequence[Sequence[int]]
    """For each cue."""
    weights: Sequence[float]
    roots: Sequence[int]


@attrs.frozen(eq=False)
class _Fit:
    """One class's parts from some of the images, and the images that it has not seen."""

    parts: LocatedParts
    negatives: list[Scene]
    test: Array
    scenes: Sequence[Scene]
    judged: tuple[list[Scene], list[Scene]]
    """Some of the held-out positives, and negatives."""


def train_recognisers(
    read: Callable[[Task], Sequence[Scene]], task: Task, background: object, search: Search, choices: Choices
) -> tuple[list[Recogniser], Array]:
    """A recogniser for each object class that has samples, and the held-out margins.

    `read` gives a scene for every sample of `task`, through cues that are fitted on the task that it is given.
    """
    is_background = np.array([label == background for label in task.classes])
    regrouped = any(isinstance(label, tuple) for label in task.classes)
    if background is not None and not is_background.any() and not regrouped:
        warnings.warn(
            f"No class is named {background!r}, so each of {listing(task.classes)} is taken for an object and learned "
            "against the others. Give the label of the images without objects as background=, or None.",
            stacklevel=2,
        )
    splits = [(np.arange(len(task)), np.arange(0)), *task.splits()]
    scenes = [read(task.take(train)) for train, _ in splits]
    columns = [column for column in np.unique(task.labels).tolist() if not is_background[column]]
    held_out = np.tile(np.where(is_background, 0, np.nan), (len(task), 1))

    def train(column: int) -> Recogniser:
        def fit(fold: int) -> _Fit | None:
            fitted = _fit(scenes[fold], *splits[fold], task, column, is_background, search, choices)
            advance(1)
            return fitted

        whole, *others = parallel_map(fit, range(len(splits)))
        assert whole is not None, "a task has samples of two classes"
        folds = [fold for fold in others if fold is not None]
        build = _choose(folds, search, choices)
        for fold in folds:
            tree = build(fold.parts)
            score = partial(BackgroundScores.of(tree, fold.negatives).best, tree)
            held_out[fold.test, column] = parallel_map(score, [fold.scenes[row] for row in fold.test])
        slope, intercept = _logistic(held_out[:, column], task, column)
        held_out[:, column] = slope * held_out[:, column] + intercept
        tree = build(whole.parts)
        extent = extent_of(whole.parts.tree(search, tree.weight, tree.root))
        scores = BackgroundScores.of(tree, whole.negatives)
        advance(1)
        return Recogniser(task.classes[column], column, tree, extent, scores, slope, intercept)

    with stage("Learning parts", len(columns) * (len(splits) + 1)) as advance:
        return parallel_map(train, columns), held_out


def _fit(
    scenes: Sequence[Scene],
    train: Array,
    test: Array,
    task: Task,
    column: int,
    is_background: Array,
    search: Search,
    choices: Choices,
) -> _Fit | None:
    positive, negative = task.labels == column, is_background[task.labels]
    if not negative[train].any():
        negative = ~positive
    rng = np.random.default_rng(task.seed)

    def some(rows: Array, wanted: Array, most: int | None = None) -> list[Scene]:
        return [scenes[row] for row in rng.permutation(rows[wanted[rows]])[:most]]

    positives, negatives = some(train, positive), some(train, negative, _MOST_NEGATIVES)
    if not positives or not negatives:
        return None
    parts = learn_parts(positives, negatives, [max(counts) for counts in choices.counts], search, rng)
    return _Fit(
        parts, negatives, test, scenes, (some(test, positive, _MOST_JUDGED), some(test, negative, _MOST_JUDGED))
    )


def _choose(folds: Sequence[_Fit], search: Search, choices: Choices) -> Callable[[LocatedParts], Constellation]:
    """The weight and the counts with which the cues do best alone, and then the best way to join them."""
    folds = [fold for fold in folds if fold.judged[0] and len(fold.judged[1]) > 1]
    most = max(map(max, choices.counts))

    def losses_alone(fold: _Fit) -> Array:
        trees = [fold.parts.tree(search.near, weight) for weight in choices.weights]
        rate = partial(_scores_alone, trees, most=most)
        return separation_loss(*(np.array(parallel_map(rate, side)) for side in fold.judged))

    weight, counts, root = choices.weights[len(choices.weights) // 2], list(map(max, choices.counts)), choices.roots[0]
    trusts = (1.0,) * len(counts)
    if folds:
        alone = np.mean(parallel_map(losses_alone, folds), axis=0)
        numbers = np.arange(1, most + 1)
        offered = np.array([np.isin(numbers, each) for each in choices.counts])
        alone = np.where(offered, (alone + 0.01) * (1 - _COST_OF_HALVING) ** np.log2(numbers), np.inf)
        best = int(alone.min(axis=2).sum(axis=1).argmin())
        weight, counts = choices.weights[best], numbers[alone[best].argmin(axis=1)].tolist()
    if folds and len(counts) > 1:
        root, trusts = _join(folds, lambda parts, root: parts.tree(search.near, weight, root, counts), choices.roots)
    return lambda parts: attrs.evolve(parts.tree(search, weight, root, counts), trusts=trusts)


def _join(
    folds: Sequence[_Fit], build: Callable[[LocatedParts, int], Constellation], roots: Sequence[int]
) -> tuple[int, tuple[float, ...]]:
    """The best root, and each cue's trust. Trusts are halved, the worst cue's first, for as long as that helps."""

    def beliefs_of(tree: Constellation, scene: Scene) -> list[list[Array]]:
        return [posterior.beliefs for posterior in tree.posteriors(scene)]

    # A cue's beliefs depend on neither choice.
    beliefs = {
        fold: [parallel_map(partial(beliefs_of, build(fold.parts, roots[0])), side) for side in fold.judged]
        for fold in folds
    }

    @cache
    def loss(root: int, trusts: tuple[float, ...]) -> float:
        def of_fold(fold: _Fit) -> Array:
            tree = attrs.evolve(build(fold.parts, root), trusts=trusts)
            scores = [[max(tree.link(view).max() for view in scene) for scene in side] for side in beliefs[fold]]
            return separation_loss(*map(np.array, scores))

        return float(np.mean(parallel_map(of_fold, folds)))

    trusts = build(folds[0].parts, roots[0]).trusts
    root = min(roots, key=lambda root: loss(root, trusts))
    while True:
        halved = [(*trusts[:cue], trust / 2, *trusts[cue + 1 :]) for cue, trust in enumerate(trusts)]
        allowed = [each for each in halved if min(each) >= _LEAST_TRUST and max(each) == 1]
        best = min([trusts, *allowed], key=partial(loss, root))
        if loss(root, trusts) - loss(root, best) < _LEAST_GAIN:
            return min(roots, key=lambda root: loss(root, trusts)), trusts
        trusts = best


def _scores_alone(trees: Sequence[Constellation], scene: Scene, most: int) -> Array:
    """The (trees, cues, counts) best scores of each cue alone with its first parts. The trees differ in weight."""
    best = np.zeros((len(trees), len(scene.maps), most))
    for view in scene.views(trees[0].search.levels, trees[0].search.mirror):
        scores = trees[0].appearance_scores(scene, view)
        for tree, by_cue in zip(trees, best, strict=True):
            for star, values, by_count in zip(tree.stars, scores, by_cue, strict=True):
                peaks = [belief.max() for belief in star.beliefs(star.gains(values, tree.weight))]
                np.maximum(by_count, peaks + peaks[-1:] * (most - len(peaks)), out=by_count)
    return best


def _logistic(scores: Array, task: Task, column: int) -> tuple[float, float]:
    """The slope and intercept that turn standardised scores into the log-odds of a class."""
    known = ~np.isnan(scores)
    binary = task.regroup([[other for other in range(task.n_classes) if other != column], [column]]).take(known)
    if np.bincount(binary.labels, minlength=2).min() < _LEAST_TO_CALIBRATE:
        return 4.0, -4.0
    # The weights cannot be negative, so the intercept is the difference of two.
    terms = np.stack([scores[known], np.ones(known.sum()), -np.ones(known.sum())])
    slope, up, down = softmax_weights(terms[..., None] * [0, 1], binary)[0]
    return max(float(slope), 1e-3), float(up - down)
