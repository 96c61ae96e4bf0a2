"""Finds values inside fitted state, which is attrs objects and containers all the way down."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import attrs

from cuefusion.components.integrator import Integrator

Value = TypeVar("Value")


def find_all(kind: type[Value], root: object, always_consulted: bool = False) -> Iterator[Value]:
    """Each distinct `kind` of value under `root`; with `always_consulted`, only those that every prediction uses."""
    seen = set()
    pending: list[Any] = [root]
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, kind):
            yield value
        if always_consulted and isinstance(value, Integrator):
            pending += value.always_consulted()
        elif attrs.has(type(value)):
            pending += [getattr(value, field.name) for field in attrs.fields(type(value))]
        elif isinstance(value, Mapping):
            pending += value.values()
        elif isinstance(value, list | tuple):
            pending += value
