"""Finds values inside fitted state, which is attrs objects and containers all the way down."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import attrs

Value = TypeVar("Value")


def parts_of(value: Any) -> Iterable[Any]:
    if attrs.has(type(value)):
        return [getattr(value, field.name) for field in attrs.fields(type(value))]
    return value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else ()


def find_all(kind: type[Value], root: object, inside: Callable[[Any], Iterable[Any]] = parts_of) -> Iterator[Value]:
    """Each distinct `kind` of value under `root`. `inside` says where to look within each value."""
    seen = set()
    pending: list[Any] = [root]
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, kind):
            yield value
        pending += inside(value)
