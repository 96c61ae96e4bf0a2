"""Opens a model file as the estimator that saved it."""

from os import PathLike

from cuefusion.graph.classifier import FusionClassifier
from cuefusion.model_file import read_model


def load(path: str | PathLike[str]) -> FusionClassifier:
    """Open a file written by `save`. Doing so runs no code that the file names, and writes nothing."""
    saved = read_model(path)
    return FusionClassifier(**saved.parameters)._adopt(saved.model)
