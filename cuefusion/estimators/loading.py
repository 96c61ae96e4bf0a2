"""Opens a model file as the estimator that saved it."""

from os import PathLike
from typing import Any

from cuefusion.errors import ModelFileError
from cuefusion.estimators.classifier import FusionClassifier
from cuefusion.estimators.detector import FusionDetector
from cuefusion.persistence.model_file import read_model


def load(path: str | PathLike[str]) -> FusionClassifier | FusionDetector:
    """Open a file written by `save`. Doing so runs no code that the file names, and writes nothing."""
    saved = read_model(path)
    estimators: dict[str, Any] = {each._saved_as: each for each in (FusionClassifier, FusionDetector)}
    if saved.estimator not in estimators:
        raise ModelFileError(
            f"{path} holds a {saved.estimator}, which this cuefusion does not have. Upgrade to open it."
        )
    return estimators[saved.estimator](**saved.parameters)._adopt(saved.model)
