import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from cuefusion.engine.gram import fold_by_fold
from cuefusion_builtin.learners import SVM, smo
from tests.synthetic import task_of


@st.composite
def problems(draw):
    """Gram matrices with duplicate rows, a class of one or two samples, and a diagonal that need not be 1."""
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    n, n_classes = draw(st.integers(12, 70)), draw(st.integers(2, 4))
    labels = rng.integers(n_classes - 1, size=n)
    labels[:n_classes] = np.arange(n_classes)
    labels[-1] = n_classes - 1 if draw(st.booleans()) else 0
    points = rng.normal(size=(n, 4)) + labels[:, None] * draw(st.sampled_from([0, 1, 3]))
    if draw(st.booleans()):
        points[-4:] = points[:4]
    gram = np.exp(-((points[:, None] - points) ** 2).sum(axis=2) / 4)
    if draw(st.booleans()):
        lengths = rng.uniform(0.3, 3, n)
        gram *= np.outer(lengths, lengths)
    weights = rng.uniform(0.5, 2, n_classes)[labels]
    return gram.astype(np.float32), task_of(labels, weights=weights), draw(st.sampled_from([0.1, 1, 100]))


@given(problems())
def test_margins_agree_with_libsvm(problem):
    gram, task, cost = problem
    fitted = SVM(C=cost, tolerance=1e-5).fit(gram, task)
    margins = fitted.margins(gram[:, fitted.support])
    for column, label in enumerate(range(task.n_classes)[-margins.shape[1] :]):
        oracle = SVC(kernel="precomputed", C=cost, tol=1e-5).fit(gram, task.labels == label, task.weights)
        np.testing.assert_allclose(margins[:, column], oracle.decision_function(gram), atol=2e-3)


@given(problems())
def test_closing_the_box_equals_refitting_without_the_fold(problem):
    gram, task, cost = problem
    svm = SVM(C=cost, tolerance=1e-5)
    np.testing.assert_allclose(svm.held_out(gram, task), fold_by_fold(svm, gram, task), atol=2e-3)


def test_a_class_that_a_fold_lacks_has_no_margin():
    task = attrs.evolve(task_of([0, 0, 1, 1, 2]), folds=np.array([0, 1, 0, 1, 0]))
    missing = np.isnan(SVM().held_out(np.eye(5), task))
    assert missing[:, 2].tolist() == [True, False, True, False, True]
    assert not missing[:, :2].any()


def test_failing_to_converge_is_not_silent(monkeypatch):
    monkeypatch.setattr(smo, "_MOST_STEPS_A_SAMPLE", 1)
    with pytest.warns(smo.ConvergenceWarning, match="lower C"):
        SVM(C=1000).fit(np.exp(-(np.subtract.outer(range(40), range(40)) ** 2) / 9), task_of(np.arange(40) % 2))
