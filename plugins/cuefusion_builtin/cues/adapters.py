"""Plain functions and scikit-learn transformers as cues, with no packaging."""

import os
from collections.abc import Callable
from os import PathLike
from pathlib import PurePath
from typing import Any, Self

import attrs
import numpy as np
import PIL.Image
from scipy import sparse

from cuefusion import Masked
from cuefusion.api import Array, Batch, Cue, DataError, Example, Gives, Takes, learned, listing
from cuefusion_builtin.foreign import (
    Scores,
    cloned,
    is_frozen,
    knows_its_columns,
    needs_table,
    own_columns,
    parts_of,
    table_for,
    thawed,
)
from cuefusion_builtin.frame_rows import FrameRow, frame_of
from cuefusion_builtin.validators import one_of, optional, whole

_LABEL_FREE_MODULES = (
    "sklearn.cluster.",
    "sklearn.compose.",
    "sklearn.decomposition.",
    "sklearn.feature_extraction.",
    "sklearn.impute.",
    "sklearn.kernel_approximation",
    "sklearn.manifold.",
    "sklearn.pipeline",
    "sklearn.preprocessing.",
    "sklearn.random_projection",
)


@attrs.frozen
class _Adapter(Cue):
    """Decides in which form foreign code sees each sample."""

    decode: str = attrs.field(default="auto", kw_only=True, validator=one_of("auto", "none", "rgb8", "rgb", "grey"))
    side: int | None = attrs.field(default=None, kw_only=True, validator=optional(whole(1)))
    gives: Gives = attrs.field(default="vector", kw_only=True, validator=one_of("vector", "histogram", "points", "map"))

    use_mask = False

    @property
    def takes(self) -> Takes:
        return "any" if self.decode == "none" or (self.decode == "auto" and not self.side) else "image"

    @property
    def use_color(self) -> bool:
        return self.decode in ("rgb8", "rgb")

    def suited_to(self, sample: Any) -> Self:
        if self.decode != "auto":
            return self
        return attrs.evolve(self, decode="rgb8" if self.side or _is_picture(sample) else "none")

    def refusal_to_save(self) -> str:
        return "a model file holds no code. Pickle the estimator, or make the cue a plugin with `cuefusion new-plugin`"

    def _as_wanted(self, sample: Any) -> Any:
        """An image as an array of its own, since other cues share the original and foreign code may write to it."""
        if self.takes != "image":
            return sample
        return getattr(sample.resized(self.side, self.side) if self.side else sample, self.decode).copy()


@attrs.frozen
class FunctionCue(_Adapter):
    """Any plain function of one sample. `Branch(function)` makes one with the defaults.

    Parameters
    ----------
    function : callable
        Gets an image, a table's row as a 1-D array, or any other sample as given. It returns numbers.
    decode : {"auto", "none", "rgb8", "rgb", "grey"}
        The form of an image: RGB bytes, or RGB or grey floats from 0 to 1. "none" passes samples as given, paths too.
        "auto" is "rgb8" for image files, PIL images and arrays of RGB bytes, and otherwise "none".
    side : int, optional
        Resize every image to this height and width.
    gives : {"vector", "histogram", "points", "map"}
        A vector or a histogram is flattened.

    Examples
    --------
    >>> FunctionCue(max).extract(np.array([1, 3, 2]))
    array([3.])
    """

    function: Callable[[Any], Any] = attrs.field(validator=attrs.validators.is_callable())

    @classmethod
    def examples(cls) -> list[Example]:
        return [Example(cls(np.mean, decode="grey")), Example(cls(np.cumsum), *_example_table())]

    def extract(self, sample: Any) -> Any:
        sample = sample.toarray() if sparse.issparse(sample) else self._as_wanted(sample)
        features = self.function(sample.copy() if isinstance(sample, np.ndarray) else sample)
        if sparse.issparse(features):
            return features
        if features is None:
            raise TypeError("the function returned None")
        features = np.array(features, dtype=np.float64)
        return features.ravel() if self.gives in ("vector", "histogram") else features

    def __str__(self) -> str:
        return f"function({getattr(self.function, '__name__', type(self.function).__name__)})"


def _as_transformer(given: Any) -> Any:
    return Scores(given) if is_frozen(given) and not hasattr(given, "transform") else given


@attrs.frozen
class TransformerCue(_Adapter):
    """Any scikit-learn transformer, cloned and fitted on the training samples. `Branch(transformer)` makes one.

    Parameters
    ----------
    transformer : object with `transform`
        Gets a table's rows, a stack of images, or a list of other samples such as texts. Where its `random_state`
        is None, it gets the model's seed. A frozen one is never refitted, and a frozen classifier gives its scores.
        One that is frozen or picks columns gets them untouched, as a DataFrame if it knows them by name.
    supervised : bool, optional
        Whether it uses labels, and so must be refitted in every inner fold. By default it does, unless it is made
        only of scikit-learn's own label-free transformers.
    flatten : bool, optional
        Give each image as one row. By default, only scikit-learn's own transformers get that.
    frame : bool
        Give any other transformer a DataFrame's columns untouched too, with their names and types.
    decode, side, gives
        As for the cue `function`.
    """

    transformer: Any = attrs.field(converter=_as_transformer)
    supervised: bool | None = attrs.field(default=None, validator=optional(attrs.validators.instance_of(bool)))
    flatten: bool | None = attrs.field(default=None, validator=optional(attrs.validators.instance_of(bool)))
    frame: bool = attrs.field(default=False, kw_only=True, validator=attrs.validators.instance_of(bool))

    fitted_: Any = learned()

    @transformer.validator
    def _transforms(self, _: object, value: Any) -> None:
        if isinstance(value, type) or not hasattr(value, "transform"):
            raise ValueError(f"'transformer' must be an instance with a transform method, not {value!r}")

    @classmethod
    def examples(cls) -> list[Example]:
        from sklearn.decomposition import PCA
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        return [
            Example(cls(PCA(4), decode="rgb", side=8)),
            Example(cls(LinearDiscriminantAnalysis()), *_example_table()),
        ]

    @property
    def reads_labels(self) -> bool:
        if self.supervised is not None:
            return self.supervised
        return not all(map(_is_label_free, parts_of(self.transformer)))

    @property
    def untouched(self) -> bool:
        return self.frame or knows_its_columns(self.transformer)

    @property
    def own_columns(self) -> tuple[str, ...] | None:
        return own_columns(self.transformer)

    @property
    def needs_table(self) -> bool:
        return self.frame or needs_table(self.transformer)

    @property
    def batch_size(self) -> int:
        return 4096 if self.untouched and self.takes == "any" else super().batch_size

    def extract_batch(self, samples: Batch) -> Batch:
        return [self._as_wanted(sample) for sample in samples] if self.takes == "image" else samples

    def fit(self, extracted: Batch, labels: Array | None, seed: int) -> Self:
        if not hasattr(self.transformer, "fit"):
            return attrs.evolve(self, fitted_=self.transformer)
        fitted = cloned(self.transformer)
        for name, value in _parameters(fitted).items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                fitted.set_params(**{name: seed})
        fitted.fit(self._as_input(extracted), labels)
        return attrs.evolve(self, fitted_=fitted)

    def encode(self, extracted: Batch) -> Batch:
        features = self.fitted_.transform(self._as_input(extracted))
        if sparse.issparse(features):
            return sparse.csr_array(features, dtype=np.float64)
        if self.gives in ("points", "map"):
            return list(features)
        return np.asarray(features, dtype=np.float64).reshape(len(features), -1)

    def _as_input(self, extracted: Batch) -> Any:
        """A copy, as a transformer may work in place."""
        if isinstance(extracted, list) and isinstance(extracted[0], FrameRow):
            return frame_of(extracted) if self.frame else table_for(self.transformer, frame_of(extracted))
        if not isinstance(extracted, list) or not all(isinstance(sample, np.ndarray) for sample in extracted):
            return extracted.copy()
        flatten = _wants_rows(self.transformer) if self.flatten is None else self.flatten
        if len(shapes := sorted({sample.shape for sample in extracted})) == 1:
            return np.reshape(extracted, (len(extracted), -1)) if flatten else np.array(extracted)
        if flatten:
            raise DataError(
                f"The cue {self} needs images of one size, but got {listing(shapes, limit=3)}. "
                "Have them resized, as in TransformerCue(transformer, side=32)."
            )
        return [sample.copy() for sample in extracted]

    def __str__(self) -> str:
        return f"transformer({'frozen ' * is_frozen(self.transformer)}{type(thawed(self.transformer)).__name__})"


def _is_picture(sample: Any) -> bool:
    if isinstance(sample, str | PathLike):
        is_text = isinstance(sample, str) and " " in sample and not os.path.isfile(sample)  # noqa: PTH113  (never raises)
        return not is_text and PurePath(sample).suffix.lower() in PIL.Image.registered_extensions()
    if isinstance(sample, np.ndarray):
        return sample.dtype == np.uint8 and sample.shape[2:] == (3,)
    return isinstance(sample, PIL.Image.Image | Masked)


def _parameters(estimator: Any) -> dict[str, Any]:
    return estimator.get_params(deep=True) if hasattr(estimator, "get_params") else {}


def _is_label_free(estimator: Any) -> bool:
    """Tags alone will not do: a class that never set them claims to need no labels."""
    return is_frozen(estimator) or (
        type(estimator).__module__.startswith(_LABEL_FREE_MODULES)
        and not estimator.__sklearn_tags__().target_tags.required
    )


def _wants_rows(transformer: Any) -> bool:
    if isinstance(transformer, Scores):
        return _wants_rows(thawed(transformer))
    if parts := getattr(transformer, "steps", None) or getattr(transformer, "transformer_list", None):
        return _wants_rows(parts[0][1])
    cls = type(transformer)
    return cls.__module__.startswith("sklearn.") and cls.__name__ != "FunctionTransformer"


def _example_table() -> tuple[Array, Array]:
    labels = np.arange(24) % 3
    return np.random.default_rng(0).normal(3 * np.eye(3)[labels]), labels
