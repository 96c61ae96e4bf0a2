"""The `weights` setting that several integrators share."""

from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import attrs
import numpy as np

from cuefusion.api import listing

LEAST_WEIGHT = 1e-9
"""A cue of no weight must still decide a sample that has no other."""


def weights_field() -> Any:
    return attrs.field(default=None, converter=attrs.converters.optional(dict))


def refusal_of_weights(weights: Mapping[str, Any] | None, branches: Collection[str]) -> str | None:
    """Why these weights cannot go with these branches, if they cannot."""
    if weights is None:
        return None
    if set(weights) != set(branches):
        return f"its weights name {listing(weights)}, but the branches are {listing(branches)}."
    values = list(weights.values())
    if not all(isinstance(value, Real) and 0 <= float(value) < np.inf for value in values) or not any(values):
        return "its weights must be non-negative numbers, and not all zero."
    return None


def formula(weights: Mapping[str, float]) -> str:
    return " + ".join(f"{weight:.3f} {name}" for name, weight in weights.items())
