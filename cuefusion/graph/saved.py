"""What a model file holds."""

from typing import Any

import attrs

from cuefusion.graph.detection import Detection
from cuefusion.graph.model import Model


@attrs.frozen
class Saved:
    """Which estimator, its parameters, and what it learned."""

    estimator: str
    parameters: dict[str, Any]
    model: Model | Detection
