"""Keys that are equal for equal components, so that caches go by value."""

import hashlib
from collections.abc import Hashable, Mapping
from pathlib import PurePath
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from cuefusion.contracts.walk import find_all

LEARNED = "cuefusion.learned"
"""Marks an attrs field that fitting sets."""


@attrs.frozen
class Opaque:
    """Stands for a foreign object, such as a function, which can only be compared by identity."""

    value: Any = attrs.field(eq=id)


def fingerprint(value: Any, fitted: bool = False) -> Hashable:
    """A key that is equal for equal settings. With `fitted`, what has been learned must be equal too."""
    if isinstance(value, str | int | float | range | PurePath | type(None)):
        return type(value).__name__, value  # Python finds 1, 1.0 and True equal, but as settings they can differ.
    if attrs.has(cls := type(value)):
        fields = [field for field in attrs.fields(cls) if field.init and (fitted or not field.metadata.get(LEARNED))]
        return cls, *(fingerprint(getattr(value, field.name), fitted) for field in fields)
    if isinstance(value, Mapping):
        return Mapping, fingerprint(list(value.items()), fitted)
    if isinstance(value, list | tuple):
        return tuple(fingerprint(item, fitted) for item in value)
    if sparse.issparse(value):
        cells = value.tocoo()
        return value.shape, fingerprint([cells.data, *cells.coords])
    if not isinstance(value, np.ndarray | np.generic):
        return Opaque(value)
    if value.dtype == object:
        return value.shape, fingerprint(value.tolist(), fitted)
    return value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).digest()


def digest(value: Any) -> bytes | None:
    """A hash of a value's data that is the same in every process, or None if it holds a foreign object."""
    key = fingerprint(value, fitted=True)
    return None if any(find_all(Opaque, key)) else hashlib.sha256(repr(key).encode()).digest()
