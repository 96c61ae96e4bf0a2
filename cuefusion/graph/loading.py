"""Opens a model file as the estimator that saved it."""

from os import PathLike

from cuefusion.graph.classifier import FusionClassifier
from cuefusion.graph.detector import FusionDetector
from cuefusion.graph.one_class_model import OneClassModel
from cuefusion.model_file import read_model


def load(path: str | PathLike[str]) -> FusionClassifier | FusionDetector:
    """Open a file written by `save`. Doing so runs no code that the file names, and writes nothing."""
    saved = read_model(path)
    if isinstance(saved.model, OneClassModel):
        return FusionDetector(**saved.parameters)._adopt(saved.model)
    return FusionClassifier(**saved.parameters)._adopt(saved.model)
