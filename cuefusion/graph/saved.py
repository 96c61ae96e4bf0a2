"""What a model file holds."""

from typing import Any

import attrs

from cuefusion.graph.model import Model
from cuefusion.graph.one_class_model import OneClassModel


@attrs.frozen
class Saved:
    """Which estimator, its parameters, and what it learned."""

    estimator: str
    parameters: dict[str, Any]
    model: Model | OneClassModel
