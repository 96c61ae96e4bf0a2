from types import SimpleNamespace

import numpy as np
import pytest

from cuefusion_builtin.spatial.constellation import Constellation, Search, Star
from cuefusion_builtin.spatial.validation import _Fit, _join, _logistic
from tests.synthetic import task_of


class GivenBeliefs(Constellation):
    """Its scenes are each cue's belief in one position."""

    def posteriors(self, scene):
        yield SimpleNamespace(beliefs=list(scene.astype(np.float32).reshape(-1, 1, 1)))


@pytest.mark.parametrize(
    ("gaps", "trusts"), [((3, 3, 3), (1, 1, 1)), ((0, 4, 4), (0.25, 1, 1)), ((3, 6, 0), (0.5, 1, 0.25))]
)
def test_trust_follows_how_well_a_cue_separates(gaps, trusts):
    """Among independent cues of equal spread, the best weights are in proportion to the gaps."""
    positives, negatives = np.random.default_rng(0).normal(20, 1, (2, 200, 3))
    star = Star(None, np.zeros((1, 2)), np.eye(2)[None], np.zeros(1))
    fold = _Fit(None, [], None, [], (list(positives + gaps), list(negatives)))
    assert _join([fold], lambda _, root: GivenBeliefs((star,) * 3, root, 1, Search((0,), False, 0.1)), [0])[1] == trusts


@pytest.mark.parametrize("count", [2, 3])
def test_a_few_held_out_scores_do_not_make_everything_background(count):
    """Parts from one or two images may fail on the others, where the parts from all of them do not."""
    task = task_of(np.repeat([0, 1], count))
    slope, intercept = _logistic(np.array([0.3] * count + [0.1] * count), task, 1)
    assert intercept < -1
    assert 2 * slope + intercept > 1
