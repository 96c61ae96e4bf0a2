"""Fitted state as JSON and a list of arrays, and back, without pickle.

A component is named by its registry entry. Any other attrs value is a record, named by its `saved_as`. That is looked
for only among the classes that the enclosing values mention in their annotations, so a file can never name code to run.
"""

import math
import re
import sys
import typing
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from cuefusion.arrays import Array
from cuefusion.contracts.component import Component, component_class
from cuefusion.contracts.registry import registry
from cuefusion.errors import ModelFileError

MAX_DEPTH = 200
MAX_VALUES = 20_000_000
"""Counting a shared value each time that it is used, since sharing can make a few lines stand for billions."""


class StateWriter:
    """Encodes values. One that occurs twice is written once, and is shared again after reading."""

    def __init__(self, records: Iterable[type]) -> None:
        self.arrays: list[Array] = []
        self._records = records_under(*records)
        self._numbers: dict[int, int] = {}
        self._alive: list[object] = []
        self._owner: Component | None = None

    def write(self, value: Any, records: Mapping[str, type] | None = None) -> Any:
        records = records or self._records
        # A NumPy scalar keeps its type, which decides the precision of arithmetic with it.
        if isinstance(value, np.integer | np.floating):
            return {"number": str(value.item()), "type": value.dtype.name}
        if isinstance(value, float) and not math.isfinite(value):
            return {"number": str(value)}
        if isinstance(value, np.bool_ | np.str_):
            return value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, PurePath):
            return str(value)
        if isinstance(value, list):
            return [self.write(item, records) for item in value]
        if isinstance(value, tuple) and not hasattr(value, "_fields"):
            return {"tuple": self.write(list(value), records)}
        if isinstance(value, Mapping):
            return {"dict": [self.write([key, item], records) for key, item in value.items()]}
        if id(value) in self._numbers:
            return {"same": self._numbers[id(value)]}
        written = self._write_object(value, records)
        self._alive.append(value)  # So that no later value reuses its id.
        return {**written, "id": self._numbers.setdefault(id(value), len(self._numbers))}

    def _write_object(self, value: Any, records: Mapping[str, type]) -> dict[str, Any]:
        if isinstance(value, np.ndarray):
            if value.dtype == object:
                return {"objects": self.write(list(value.flat), records), "shape": list(value.shape)}
            self.arrays.append(value)
            return {"array": len(self.arrays) - 1}
        if sparse.issparse(value):
            matrix = sparse.csr_array(value)
            return {"sparse": self.write([matrix.data, matrix.indices, matrix.indptr, *matrix.shape])}
        cls: type = type(value)
        head: dict[str, Any]
        if isinstance(value, Component):
            if (entry := registry().entry_of(cls)) is None or value.refusal_to_save():
                raise ModelFileError(f"The {value.kind} {value} cannot be saved: {value.refusal_to_save()}.")
            head = {"component": value.kind, "name": entry.qualified_name, "version": entry.version}
            head["state_version"] = value.state_version
        elif records.get(record_name(cls)) is cls:
            head = {"record": record_name(cls)}
        else:
            owner = "" if self._owner is None else f" in the {self._owner.kind} {self._owner}"
            raise ModelFileError(
                f"A value of type {cls.__name__}{owner} cannot be saved. State is made of numbers, text, arrays, "
                "containers, components, and attrs classes that the component's annotations mention."
            )
        records = {**records, **records_under(cls)}
        fields = {field.alias: getattr(value, field.name) for field in attrs.fields(cls) if field.init}
        outer, self._owner = self._owner, value if isinstance(value, Component) else self._owner
        written = {name: self.write(item, records) for name, item in fields.items()}
        self._owner = outer
        return {**head, "fields": written}


class StateReader:
    """Decodes what `StateWriter` wrote. Anything else raises an exception, of whatever type the damage leads to."""

    def __init__(self, records: Iterable[type], array: Callable[[int], Array]) -> None:
        self._records = records_under(*records)
        self._array = array
        self._objects: dict[int, tuple[Any, int]] = {}
        self._arrays_read: set[int] = set()
        self._depth = self._count = 0

    def read(self, written: Any, records: Mapping[str, type] | None = None) -> Any:
        self._depth += 1
        self._count += 1
        if self._depth > MAX_DEPTH or self._count > MAX_VALUES:
            raise ValueError(f"it is over the limit of {MAX_DEPTH} levels or of {MAX_VALUES:,} values")
        value = self._read(written, records or self._records)
        self._depth -= 1
        return value

    def _read(self, written: Any, records: Mapping[str, type]) -> Any:
        match written:
            case list():
                return [self.read(item, records) for item in written]
            case {"tuple": items}:
                return tuple(self.read(items, records))
            case {"dict": pairs}:
                return dict(self.read(pairs, records))
            case {"number": str(text), "type": str(name)}:
                return np.dtype(name).type(text)
            case {"number": str(text)}:
                return float(text)
            case {"same": number}:
                value, count = self._objects[number]
                self._count += count
                return value
            case dict():
                before, value = self._count, self._read_object(written, records)
                self._objects[written.get("id", -1)] = value, self._count - before
                return value
        return written

    def _read_object(self, written: dict[str, Any], records: Mapping[str, type]) -> Any:
        match written:
            case {"array": int(number)} if number not in self._arrays_read:
                self._arrays_read.add(number)
                return self._array(number)
            case {"objects": items, "shape": shape}:
                return np.fromiter(self.read(items, records), dtype=object).reshape(shape)
            case {"sparse": parts}:
                data, indices, starts, *shape = self.read(parts)
                matrix = sparse.csr_array((data, indices, starts), shape=tuple(shape))
                matrix.check_format()
                return matrix
            case {"component": kind, "name": name}:
                cls = component_class(kind, name)
            case {"record": name} if name in records:
                cls = records[name]
            case _:
                raise ValueError(f"it holds a value of unknown kind, {str(written)[:60]}")
        records = {**records, **records_under(cls)}
        fields = {name: self.read(item, records) for name, item in written["fields"].items()}
        if not issubclass(cls, Component):
            return cls(**fields)
        component = cls(**_migrated(cls, fields, written))
        if reason := component.refusal_to_save():
            raise ValueError(f"it holds the {cls.kind} {written['name']}, which cannot have been saved: {reason}")
        return component


def _migrated(cls: type[Component], fields: dict[str, Any], written: dict[str, Any]) -> dict[str, Any]:
    title = f"The {cls.kind} {written['name']} was saved by version {written['version']} of its plugin"
    if written["state_version"] > cls.state_version:
        raise ModelFileError(f"{title}, which is newer than the one installed. Upgrade it.")
    try:
        for version in range(written["state_version"], cls.state_version):
            fields = cls.migrate(fields, version)
    except NotImplementedError as error:
        raise ModelFileError(f"{title}, and {error}.") from error
    return fields


def record_name(cls: type) -> str:
    """The name under which files know a record. Declaring it leaves the class free to be renamed."""
    return vars(cls).get("saved_as") or hyphenated(cls.__name__)


def hyphenated(class_name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", class_name).lower()


@cache
def records_under(*roots: type) -> dict[str, type]:
    """The attrs classes, by name, that can be reached through the field annotations of `roots`."""
    found: dict[str, type] = {}
    pending: list[Any] = list(roots)
    while pending:
        annotation = pending.pop()
        pending += typing.get_args(annotation)
        cls = typing.get_origin(annotation) or annotation
        if not (isinstance(cls, type) and attrs.has(cls)) or record_name(cls) in found:
            continue
        if not issubclass(cls, Component):
            found[record_name(cls)] = cls
        elif cls not in roots:
            continue
        pending += [_evaluated(field.type, cls) for field in attrs.fields(cls)]
    return found


def _evaluated(annotation: Any, cls: type) -> Any:
    """An annotation with its quoted names looked up, or None if one is imported only for type checking."""
    names = ChainMap(*(vars(sys.modules[base.__module__]) for base in cls.__mro__))
    try:
        return typing.get_type_hints(SimpleNamespace(__annotations__={"field": annotation}), {}, names)["field"]
    except NameError:
        return None
