from itertools import product

import attrs
import numpy as np
import pytest
from scipy.signal import correlate
from scipy.stats import multivariate_normal

from cuefusion_builtin.spatial.appearance import Background
from cuefusion_builtin.spatial.constellation import Constellation, Search, Star
from cuefusion_builtin.spatial.distance_transform import add_transform, best_source
from cuefusion_builtin.spatial.geometry import trimmed_gaussians
from cuefusion_builtin.spatial.pyramid import PATCH


def tilted(rng, count):
    roots = rng.normal(size=(count, 2, 2))
    return roots @ roots.transpose(0, 2, 1) + 0.2 * np.eye(2)


def penalties(shape, mean, covariance):
    """(parent, child) penalties between all positions of a grid."""
    places = np.argwhere(np.ones(shape))[:, ::-1]
    errors = places[None] - places[:, None] - mean
    return np.einsum("pcx,xy,pcy->pc", errors, np.linalg.inv(covariance), errors) / 2


@pytest.mark.parametrize("seed", range(30))
def test_the_distance_transform_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, 25, 2))
    gains = rng.normal(0, rng.choice([1, 10, 1000]), shape).astype(np.float32)
    gains[rng.random(shape) < rng.choice([0, 0.9])] = -np.inf
    mean, covariance = rng.normal(0, rng.choice([2, 15]), 2), tilted(rng, 1)[0]
    expected = np.maximum((gains.ravel() - penalties(shape, mean, covariance)).max(axis=1), 0).reshape(shape)

    total = np.ones(shape, np.float32)
    add_transform(total, gains, mean, covariance)
    np.testing.assert_allclose(total - 1, expected, atol=2e-3)
    traced = [best_source(gains, x, y, mean, covariance)[2] for y, x in np.ndindex(shape)]
    np.testing.assert_allclose(traced, expected.ravel(), atol=2e-3)


def random_tree(rng, shape, counts, root=0):
    stars = tuple(
        Star(None, rng.normal(0, 1.2, (count, 2)), tilted(rng, count), rng.uniform(0, 2, count).astype(np.float32))
        for count in counts
    )
    scores = [rng.normal(0, 4, (count, *shape)).astype(np.float32) for count in counts]
    return Constellation(
        stars, root, 0.7, Search((0,), False, 0.1), tuple(rng.permutation([1, 0.5, 0.25]).tolist())
    ), scores


@pytest.mark.parametrize(("seed", "sparse"), list(product(range(6), (False, True))))
def test_max_sum_equals_enumeration_of_every_configuration(seed, sparse):
    rng, shape = np.random.default_rng(seed), (3, 4)
    tree, scores = random_tree(rng, shape, (2, 2, 1), root=seed % 3)
    for values in scores if sparse else ():
        values[:, rng.random(shape) < 0.6] = -np.inf

    def spread(table, *axes):
        """A table over some parts' positions, as one over all five."""
        return np.expand_dims(table if axes[0] <= axes[-1] else table.T, [a for a in range(5) if a not in axes])

    total, landmarks = 0, (0, 2, 4)
    for cue, (star, values, landmark) in enumerate(zip(tree.stars, scores, landmarks, strict=True)):
        gains = 0.7 * values.reshape(len(values), -1) + star.rewards[:, None]
        costs = [penalties(shape, *link) for link in zip(star.offsets, star.covariances, strict=True)]
        own = spread(np.maximum(gains[0], 0), landmark)
        if len(gains) > 1:
            own = own + spread(np.maximum(gains[1] - costs[1], 0), landmark, landmark + 1)
        own = own * tree.trusts[cue]
        if cue != tree.root:
            own = np.maximum(own - spread(costs[0], landmarks[tree.root], landmark), 0)
        total = total + own

    posterior = tree.infer(None, scores)
    match = tree.match(posterior, *posterior.peak)
    assert match.score == pytest.approx(total.max(), abs=1e-4)
    x, y = np.clip(np.concatenate(match.positions), 0, (3, 2)).T
    assert total[tuple(y * 4 + x)] == pytest.approx(total.max(), abs=1e-4)
    greedy = attrs.evolve(tree, search=attrs.evolve(tree.search, cue_by_cue=True))
    assert greedy.infer(None, scores).totals.max() <= match.score + 1e-4


def planted(shifts):
    """Two cues of two parts, each with one good match where the tree expects it, moved by that cue's shift."""
    offsets = np.array([[[0, 0], [3, 1]], [[-2, 2], [0, 3]]], dtype=float)
    stars = tuple(Star(None, each, np.tile(np.eye(2), (2, 1, 1)), np.ones(2, np.float32)) for each in offsets)
    tree = Constellation(stars, 0, 1.0, Search((0,), False, 0.1))
    scores = np.full((2, 2, 30, 30), -20, np.float32)
    for cue, (layout, shift) in enumerate(zip(tree.layout(), shifts, strict=True)):
        x, y = (layout + 8 + shift).astype(int).T
        scores[cue, [0, 1], y, x] = 9
    return tree, scores


def best_match(tree, scores):
    posterior = tree.infer(None, scores)
    return tree.match(posterior, *posterior.peak)


def test_moving_the_object_moves_the_parts_and_keeps_the_score():
    before, after = best_match(*planted([0, 0])), best_match(*planted([7, 7]))
    assert before.score == after.score == 40
    np.testing.assert_array_equal(np.array(after.positions), np.array(before.positions) + 7)


def test_the_cues_are_linked():
    assert best_match(*planted([0, 2])).score == 40 - (2**2 + 2**2) / 2


def test_a_hidden_landmark_keeps_its_children():
    tree, scores = planted([0, 0])
    scores[1, 0] = -20
    match = best_match(tree, scores)
    assert match.score == 30
    assert np.array(match.visible).tolist() == [[True, True], [False, True]]


def test_cue_by_cue_is_misled_by_a_better_match_of_one_cue_elsewhere():
    tree, scores = planted([0, 0])
    scores[1] = np.maximum(scores[1], planted([0, 14])[1][1] + 1)
    greedy = attrs.evolve(tree, search=attrs.evolve(tree.search, cue_by_cue=True))
    assert (best_match(tree, scores).score, best_match(greedy, scores).score) == (40, 20)


def test_part_scores_are_gaussian_log_likelihood_ratios():
    rng, size = np.random.default_rng(0), 2 * PATCH**2
    root = rng.normal(size=(size, size)) / 30
    whitener = (root @ root.T + np.eye(size)).astype(np.float32)
    background = Background(rng.normal(size=size).astype(np.float32), whitener, noise=0.0)
    means, cells = rng.normal(size=(3, size)).astype(np.float32), rng.normal(size=(2, 12, 15)).astype(np.float32)
    parts = background.parts(means, 1)
    scores = parts.scores(cells)

    patch, covariance = cells[:, 4:, 7:].ravel(), np.linalg.inv(whitener.astype(float) @ whitener)
    densities = [multivariate_normal(mean, covariance).logpdf(patch) for mean in (background.mean, *means)]
    np.testing.assert_allclose(scores[:, 4, 7], np.subtract(densities[1:], densities[0]), atol=1e-2)
    np.testing.assert_allclose(scores[1], correlate(cells, parts.filters[1], "valid")[0] + parts.biases[1], atol=1e-2)


def test_the_prior_ignores_a_few_wrong_places():
    offsets = np.random.default_rng(0).multivariate_normal([4, -3], [[2, 1.2], [1.2, 1.5]], 500)
    offsets[:15] = 30
    means, covariances = trimmed_gaussians(offsets[:, None])
    np.testing.assert_allclose(means[0], [4, -3], atol=0.2)
    assert covariances[0, 0, 1] == pytest.approx(1.2, abs=0.3)
