"""Turns a fault in a component's own code into an error that names the component and says what to change."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import ClassVar, Protocol, TypeVar

import attrs

from cuefusion.errors import CuefusionError, PluginError, listing


class _Component(Protocol):
    kind: ClassVar[str]


SomeComponent = TypeVar("SomeComponent", bound=_Component)

_HOW_TO_FIT = "Declare `name_: Array = learned()`, and return attrs.evolve(self, name_=...)."


@contextmanager
def blaming(component: _Component) -> Iterator[None]:
    try:
        yield
    except (CuefusionError, CancelledError, MemoryError, Warning):
        raise
    except attrs.exceptions.FrozenError as error:
        raise PluginError(f"The {component.kind} {component} cannot change itself. {_HOW_TO_FIT}") from error
    except (Exception, SystemExit) as error:
        raise PluginError(f"The {component.kind} {component} failed: {type(error).__name__}: {error}") from error


def fitted_copy(component: SomeComponent, result: SomeComponent) -> SomeComponent:
    """`result`, if it is what fitting `component` should return."""
    if getattr(result, "kind", None) != component.kind:
        raise PluginError(f"The {component.kind} {component} must return a fitted copy of itself. {_HOW_TO_FIT}")
    return result


def check_class(cls: type) -> None:
    """Refuse the slips in a class body that attrs lets pass."""
    fields = attrs.fields_dict(cls)
    declared = [
        (name, "ClassVar" in str(hint)) for base in cls.__mro__ for name, hint in inspect.get_annotations(base).items()
    ]
    if lost := [name for name, constant in declared if not constant and name not in fields]:
        raise PluginError(
            f"{cls.__name__} has no setting {listing(lost)}. "
            "Put @attrs.frozen above the class, and give every field an annotation."
        )
    if shadowed := [name for name, constant in declared if constant and name in fields]:
        raise PluginError(
            f"{cls.__name__} makes {listing(shadowed)} a setting. Write `{shadowed[0]} = ...` without an annotation."
        )
