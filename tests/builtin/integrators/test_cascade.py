import attrs
import numpy as np
import pytest

from cuefusion import Branch, Cue, FusionClassifier, Views
from cuefusion.api import GraphError
from cuefusion_builtin.integrators import DAS, Cascade
from cuefusion_builtin.integrators.cascade import cheapest_first
from tests.multiview import fit_on_first
from tests.synthetic import table_views, task_of

EXTRACTED = []


@attrs.frozen
class Counted(Cue):
    takes = "vector"

    def extract_batch(self, samples):
        EXTRACTED.append(len(samples))
        return samples


def margins(integrator):
    model, new, _ = fit_on_first(90, *table_views(50, names="abc"), integrator)
    return model.decision_function(new)


def test_a_threshold_of_zero_is_the_first_cue_and_infinity_is_das():
    only_b = margins(DAS({"a": 0, "b": 1, "c": 0}))
    assert margins(Cascade(order=["b", "a", "c"], threshold=0)) == pytest.approx(only_b, abs=1e-6)
    assert margins(Cascade(threshold=np.inf)) == pytest.approx(margins("das"))


def test_later_cues_are_extracted_only_for_doubtful_samples():
    views, labels = table_views(400, noise=0.7, seed=3)
    branches = {"a": Branch(), "b": Branch(Counted())}
    das, new, _ = fit_on_first(600, views, labels, "das", branches)
    cascade, *_ = fit_on_first(600, views, labels, "cascade", branches)
    EXTRACTED.clear()
    predicted = cascade.predict(new)
    extracted = sum(EXTRACTED)
    assert 0 < extracted < len(new) / 2
    assert extracted == np.count_nonzero(cascade.explain(new).contributions["b"].any(axis=1))
    assert np.mean(predicted != das.predict(new)) < 0.01


def test_out_of_fold_decisions_differ_from_das_within_the_tolerance():
    task = task_of(np.arange(1000) % 5)
    scores = np.random.default_rng(0).normal(size=(3, 1000, 5)) + 2 * np.eye(5)[task.labels]
    das, cascade = (
        attrs.evolve(integrator, members_=dict.fromkeys("abc")).learn(scores, task).combine(scores).argmax(axis=1)
        for integrator in (DAS(), Cascade(tolerance=0.02))
    )
    assert np.count_nonzero(das != cascade) == 20


def test_only_gross_gaps_in_cost_overrule_the_listed_order():
    assert cheapest_first({"a": 9e-4, "b": 1e-6}) == ["a", "b"]
    assert cheapest_first({"a": 0.03, "b": 0.02, "c": 0.01}) == ["a", "b", "c"]
    assert cheapest_first({"a": 0.03, "b": 0.02, "c": 2e-4, "d": 1e-4}) == ["c", "d", "a", "b"]


def test_an_order_must_name_every_branch():
    views, labels = table_views()
    with pytest.raises(GraphError, match="its order names a, but"):
        FusionClassifier(integrator=Cascade(order=["a"])).fit(Views(views), labels)
