"""Opens a model file as the estimator that saved it."""

from os import PathLike

from cuefusion.estimators.classifier import FusionClassifier
from cuefusion.estimators.detector import FusionDetector
from cuefusion.persistence.model_file import read_model


def load(path: str | PathLike[str]) -> FusionClassifier | FusionDetector:
    """Open a file written by `save`. Doing so runs no code that the file names, and writes nothing."""
    saved = read_model(path)
    estimator = FusionDetector if saved.estimator == FusionDetector._saved_as else FusionClassifier
    return estimator(**saved.parameters)._adopt(saved.model)
