"""attrs validators and converters that several components' settings share."""

from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np


def whole(least: int, most: int | None = None) -> Any:
    """A validator for an integer in a range."""

    def check(_: object, field: "attrs.Attribute[Any]", value: Any) -> None:
        if not isinstance(value, int | np.integer) or value < least or (most is not None and value > most):
            limits = f"of at least {least}" if most is None else f"from {least} to {most}"
            raise ValueError(f"{field.name!r} must be a whole number {limits}, not {value!r}")

    return check


def positive(_: object, field: "attrs.Attribute[Any]", value: Any) -> None:
    """A validator for a positive number, or a tuple of one or more."""
    values = value if isinstance(value, tuple) else (value,)
    if not values or not all(isinstance(item, int | float | np.number) and 0 < item < np.inf for item in values):
        raise ValueError(f"{field.name!r} must be positive, not {value!r}")


def one_of(*choices: object) -> Any:
    """A validator for one of `choices`, or a tuple of one or more of them."""

    def check(_: object, field: "attrs.Attribute[Any]", value: Any) -> None:
        values = value if isinstance(value, tuple) else (value,)
        if not values or any(item not in choices for item in values):
            raise ValueError(f"{field.name!r} must be among {', '.join(map(repr, choices))}, not {value!r}")

    return check


def as_tuple(value: Any) -> tuple[Any, ...]:
    """A converter for a setting that takes one value or several."""
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def positions_field() -> Any:
    """A setting that holds the positions of some columns, or of none."""
    return attrs.field(default=(), converter=as_tuple, validator=attrs.validators.deep_iterable(whole(0)))


def lower_case(value: str) -> str:
    return str(value).lower()


optional: Any = attrs.validators.optional
