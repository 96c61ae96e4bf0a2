"""What a model file holds. `docs/model-format.md` has the whole schema, and a test holds the code to it."""

from typing import Any

import attrs

from cuefusion.engine.comparisons import Clipped
from cuefusion.engine.features import Bundle
from cuefusion.engine.machine import Machine
from cuefusion.engine.model import Model

FORMAT_VERSION = 2


@attrs.frozen
class Saved:
    """Which estimator, its parameters, and what it learned."""

    estimator: str
    parameters: dict[str, Any]
    model: Model

    saved_as = "estimator"


RECORDS = (Saved, Machine, Bundle, Clipped)
"""The records that a file may hold anywhere. Any integrator may have the last three without naming their classes."""
