import pickle

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder
from sklearn.random_projection import GaussianRandomProjection

from cuefusion import Branch, FusionClassifier
from cuefusion.errors import DataError, ModelFileError, PluginError
from cuefusion_builtin.cues import FunctionCue, TransformerCue
from tests.synthetic import striped_images, table_views, write_class_folders

IMAGES, NAMES = striped_images(per_class=6)
COLORS = np.array([name.partition("-")[0] for name in NAMES])
VIEWS, LABELS = table_views(noise=0.3)
TEXTS = [f"{word} and {number}" for number in range(10) for word in ("a cat", "the small dog.")]


def fit(cue, data, labels):
    return FusionClassifier({"only": Branch(cue)}, "das").fit(data, labels)


def mean_color(pixels):
    return pixels.mean(axis=(0, 1))


class MeanColors(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X.mean(axis=(1, 2))


@pytest.mark.parametrize("cue", [mean_color, PCA(3), MeanColors(), FunctionTransformer(MeanColors().transform)])
def test_paths_pil_images_and_arrays_are_the_same_picture(cue, tmp_path):
    forms = [write_class_folders(tmp_path, IMAGES, NAMES), [PIL.Image.fromarray(image) for image in IMAGES], IMAGES]
    margins = [fit(cue, trained, COLORS).decision_function(new) for trained in forms for new in forms]
    np.testing.assert_array_equal(margins[0] > 0, COLORS == "red")
    np.testing.assert_allclose(margins, [margins[0]] * 9)


@pytest.mark.parametrize(
    ("data", "settings", "expected"),
    [
        (IMAGES, {}, IMAGES[0]),
        (IMAGES, {"decode": "rgb"}, IMAGES[0] / 255),
        ([np.full((5, 7), 51, np.uint8)] * 20, {"decode": "grey", "side": 2}, np.full((2, 2), 0.2)),
        (np.full((20, 6, 5), -40.0), {}, np.full((6, 5), -40.0)),
        (VIEWS["a"], {}, VIEWS["a"][0]),
        (sparse.csr_array(VIEWS["a"]), {}, VIEWS["a"][0]),
    ],
    ids=["bytes", "floats", "resized", "signals", "rows", "sparse rows"],
)
def test_what_a_function_is_given(data, settings, expected):
    seen = []
    cue = FunctionCue(lambda sample: seen.append(sample) or len(seen), **settings)
    FusionClassifier({"only": cue}, "das", n_jobs=1).fit(data, np.arange(np.shape(data)[0]) % 2)
    np.testing.assert_allclose(seen[0], expected, rtol=1e-6)
    assert seen[0].shape == expected.shape


@pytest.mark.parametrize(
    ("cue", "data"),
    [
        (len, TEXTS),
        (TfidfVectorizer(), TEXTS),
        (lambda record: [record["legs"], 1], [{"legs": 2}, {"legs": 4}] * 10),
        (lambda path: "dog" in path, ["cat.wav", "dog.wav"] * 10),
    ],
)
def test_texts_and_other_objects_arrive_as_given(cue, data):
    assert fit(cue, data, [0, 1] * 10).score(data, [0, 1] * 10) == 1


@pytest.mark.parametrize("cue", [lambda row: np.negative(row, out=row), StandardScaler(copy=False)])
def test_code_that_works_in_place_leaves_the_data_alone(cue):
    table = VIEWS["a"].copy()
    assert fit(cue, table, LABELS).score(table, LABELS) > 0.9
    np.testing.assert_array_equal(table, VIEWS["a"])


def test_a_transformer_gives_what_it_would_alone_and_is_left_unfitted():
    table, pca = VIEWS["a"], PCA(2)
    expected = fit({"name": "vector", "scaling": "none"}, PCA(2).fit_transform(table), LABELS)
    np.testing.assert_allclose(
        fit(pca, table, LABELS).predict_proba(table), expected.predict_proba(PCA(2).fit_transform(table)), atol=1e-3
    )
    assert not hasattr(pca, "components_")
    assert fit(TruncatedSVD(3), sparse.csr_array(table), LABELS).score(sparse.csr_array(table), LABELS) > 0.9


def test_a_random_transformer_takes_the_models_seed():
    cue = make_pipeline(GaussianRandomProjection(3))
    np.testing.assert_array_equal(*(fit(cue, VIEWS["a"], LABELS).predict_proba(VIEWS["a"]) for _ in range(2)))


@pytest.mark.parametrize(
    ("transformer", "reads_labels"),
    [
        (make_pipeline(StandardScaler(), PCA()), False),
        (TfidfVectorizer(), False),
        (LinearDiscriminantAnalysis(), True),
        (TargetEncoder(), True),
        (SelectFromModel(RandomForestClassifier()), True),
        (make_union(PCA(), make_pipeline(SelectKBest(), StandardScaler())), True),
        (MeanColors(), True),
    ],
)
def test_a_transformer_reads_labels_unless_it_is_known_not_to(transformer, reads_labels):
    assert TransformerCue(transformer).reads_labels == reads_labels


@pytest.mark.parametrize("transformer", [LinearDiscriminantAnalysis(), SelectKBest(k=10)])
def test_a_supervised_transformer_on_noise_gets_no_weight(transformer):
    views, labels = table_views(per_class=60, names="a")
    views["noise"] = np.random.default_rng(1).normal(size=(len(labels), 150))

    def weight(cue):
        return FusionClassifier({"a": Branch(), "noise": cue}, "das").fit(views, labels).weights_["noise"]

    assert weight(transformer) < 0.05


def test_a_transformers_parameters_can_be_searched():
    model = FusionClassifier({"only": Branch(PCA())}, "das", cv=2)
    search = GridSearchCV(model, {"only__cue__transformer__n_components": [1, 3]}, scoring="neg_log_loss", cv=2)
    assert len(set(search.fit(VIEWS["a"], LABELS).cv_results_["mean_test_score"])) == 2


def test_images_of_several_sizes_need_a_side():
    images = [image[: 20 + number % 3] for number, image in enumerate(IMAGES)]
    with pytest.raises(DataError, match=r"transformer\(PCA\) needs images of one size.*side=32"):
        fit(PCA(3), images, COLORS)
    assert fit(TransformerCue(PCA(3), side=8), images, COLORS).score(images, COLORS) == 1


@pytest.mark.parametrize(("cue", "name"), [(mean_color, r"function\(mean_color\)"), (PCA(3), r"transformer\(PCA\)")])
def test_an_adapter_pickles_but_is_refused_by_name_on_saving(cue, name, tmp_path):
    model = fit(cue, IMAGES, COLORS)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(IMAGES), model.predict_proba(IMAGES))
    with pytest.raises(ModelFileError, match=f"{name} cannot be saved.*new-plugin"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_function_that_returns_nothing_is_named():
    with pytest.raises(PluginError, match=r"function\(<lambda>\) failed.*returned None"):
        fit(lambda row: None, VIEWS["a"], LABELS)


@pytest.mark.parametrize("lengths", [[5] * 12, range(3, 15)], ids=["equal in training", "unequal"])
@pytest.mark.parametrize("form", [list, lambda series: [each.tolist() for each in series], pd.Series, "column"])
def test_a_function_gets_series_of_any_length(lengths, form):
    def given(lengths):
        series = [np.linspace(0, 1, length) + 3 * (row % 2) + row / 99 for row, length in enumerate(lengths)]
        return pd.DataFrame({"trace": series, "other": 1}) if form == "column" else form(series)

    branch = Branch(lambda values: values.mean(), columns="trace" if form == "column" else None)
    model = FusionClassifier({"only": branch}, "das", cv=2).fit(given(lengths), [0, 1] * 6)
    assert model.predict(given([40, 2, 7, 9])).tolist() == [0, 1, 0, 1]
