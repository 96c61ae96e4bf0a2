import pytest

from cuefusion import Branch, FusionClassifier, FusionDetector, Views
from cuefusion.estimators.outline import summary
from tests.synthetic import table_views


@pytest.fixture(scope="module")
def nested():
    views, labels = table_views(names="abc")
    inner = FusionClassifier({"b": Branch(), "c": Branch()}, "das-dt")
    return FusionClassifier({"<i>": Branch(view="a"), "inner": inner}, "das").fit(Views(views), labels)


def test_a_nested_fusion_is_indented_with_its_own_weights(nested):
    lines = summary(nested.model_).splitlines()
    assert lines[0] == "3 classes: 0, 1, 2"
    assert lines[4] == "das"
    assert lines[6].split() == ["inner", f"{nested.weights_['inner']:.1%}", "das-dt"]
    assert [line[:6] for line in lines[7:9]] == ["    b ", "    c "]
    assert sum(float(line.split()[1].rstrip("%")) for line in lines[7:9]) == pytest.approx(100, abs=0.11)


def test_a_fitted_model_draws_its_graph_in_a_notebook(nested):
    drawn = nested._repr_mimebundle_()["text/html"]
    assert drawn.count("<rect") == 5
    assert f">{nested.weights_['inner']:.0%}<" in drawn
    assert "&lt;i&gt;" in drawn
    assert "<i>" not in drawn
    assert "<rect" not in FusionClassifier()._repr_mimebundle_()["text/html"]


def test_a_detector_tells_its_threshold():
    detector = FusionDetector().fit(Views(table_views()[0]))
    assert f"below {detector.offset_:.4g} is an alarm" in summary(detector.model_)
    assert "<svg" in detector._repr_html_()
