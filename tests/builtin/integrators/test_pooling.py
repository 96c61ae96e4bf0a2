import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from cuefusion import Branch, FusionClassifier, Views
from cuefusion_builtin.integrators.pooling import Discriminant
from tests.tasks import task_for


def test_the_discriminant_has_the_scores_of_scikit_learn():
    rng, labels = np.random.default_rng(0), np.arange(800) % 4
    margins = 0.7 * np.eye(4)[labels] + rng.normal(size=(800, 4)) @ (np.eye(4) + 0.3)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(margins, labels).decision_function(margins)
    found = Discriminant.fit(margins, task_for(labels))(margins)
    np.testing.assert_allclose(found, expected - expected.mean(axis=1, keepdims=True), atol=0.08)


def test_views_that_each_hold_one_bit_of_the_label_add_up():
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 2, (500, 4))
    views = Views({name: rng.normal(2 * bits[:, [at]], 1, (500, 12)) for at, name in enumerate("abcd")})
    labels = bits @ [1, 2, 4, 8]
    nested = {name: FusionClassifier({"svm": Branch(view=name)}, "das") for name in "abcd"}
    model = FusionClassifier(nested).fit(views[:240], labels[:240])
    assert model.score(views[240:], labels[240:]) > 0.97
    assert FusionClassifier(nested, "das").fit(views[:240], labels[:240]).score(views[240:], labels[240:]) < 0.95
    assert np.isfinite(model.predict_proba(Views({**views[:3].views, "a": None}))).all()
