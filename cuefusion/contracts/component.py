"""What kinds of input, cues, kernels, learners and integrators have in common."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import attrs

from cuefusion.contracts.faults import check_class
from cuefusion.contracts.fingerprints import LEARNED, fingerprint
from cuefusion.contracts.registry import registry
from cuefusion.errors import GraphError, PluginError, suggestion


@attrs.frozen
class Component:
    """An immutable value. Its attrs fields are its settings, and fitting returns a copy with `learned` fields set."""

    kind: ClassVar[str]
    state_version: ClassVar[int] = 1
    """Raise this when the fields change, and convert older states in `migrate`."""

    @classmethod
    def migrate(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Turn the fields that were saved under `version` into those of the next version."""
        raise NotImplementedError(f"it cannot read state version {version}")

    @classmethod
    def examples(cls) -> Sequence["Example"]:
        """What the conformance checks try. Override it if the class needs arguments, special data or branches."""
        return [Example(cls())]

    def candidates(self) -> Sequence[Self]:
        """Complete settings for cross-validation to choose among, where the user left some open."""
        return [self]

    def refusal_to_save(self) -> str | None:
        """Why this component cannot go into a model file, if it cannot."""
        if registry().entry_of(type(self)) is None:
            return f"no installed plugin registers {type(self).__name__}"
        return None

    def __str__(self) -> str:
        changed = ", ".join(f"{key}={_brief(value)}" for key, value in changed_settings(self).items())
        return name_of(self) + (f"({changed})" if changed else "")


@attrs.frozen(eq=False)
class Example:
    """A component, and what it needs in order to be checked. The checks make up whatever is left out."""

    component: Component
    data: Any = None
    labels: Any = None
    branches: Mapping[str, Any] | None = None
    """An integrator's branches, or one branch for a cue, kernel or learner to take its place in."""


def learned() -> Any:
    """Declare a field that fitting sets. By convention its name ends in an underscore."""
    return attrs.field(default=None, kw_only=True, repr=False, eq=False, metadata={LEARNED: True})


def nested(kind: str, default: str | None = None) -> Any:
    """Declare a setting that is itself a component, given as an instance or by name."""
    converter = attrs.converters.optional(partial(resolve, kind))
    return attrs.field(default=default, converter=converter)


def resolve(kind: str, given: Any) -> Any:
    """The component that an instance, a registered name, or a table with a `name` and settings stands for."""
    if isinstance(given, Component):
        if given.kind != kind:
            raise GraphError(f"{given} is a {given.kind}, but was given where a {kind} goes.")
        check_class(given.__class__)
        return given
    if isinstance(given, str):
        return build(kind, given, {})
    if isinstance(given, Mapping):
        values = dict(given)
        if not isinstance(name := values.pop("name", None), str):
            raise GraphError(f'The table for a {kind} needs a `name`, such as name = "..."; it has {list(given)}.')
        return build(kind, name, values)
    if isinstance(given, type) and issubclass(given, Component):
        return resolve(kind, given())
    if adapter := _adapter_for(kind, given):
        return component_class(kind, adapter)(given)
    raise GraphError(f"A {kind} must be an instance or a registered name, not {given!r}.")


def is_frozen(given: object) -> bool:
    """Whether it is scikit-learn's wrapper of a fitted estimator. That is told by name, since the import is slow."""
    return type(given).__name__ == "FrozenEstimator"


def _adapter_for(kind: str, given: object) -> str | None:
    if kind == "cue" and (hasattr(given, "transform") or is_frozen(given)):
        return "cuefusion:transformer"
    if kind == "cue" and callable(given):
        return "cuefusion:function"
    if kind == "learner" and hasattr(given, "fit"):
        return "cuefusion:sklearn"
    return None


def component_class(kind: str, name: str) -> Any:
    entry = registry().find(kind, name)
    cls = entry.load()
    if not (isinstance(cls, type) and issubclass(cls, Component) and cls.kind == kind):
        raise PluginError(f"{entry.qualified_name} is registered as a {kind}, but {entry.target} is not one.")
    check_class(cls)
    return cls


def build(kind: str, name: str, values: Mapping[str, Any]) -> Any:
    cls = component_class(kind, name)
    known = [field.name for field in setting_fields(cls)]
    for key in values:
        if key not in known:
            raise GraphError(f"The {kind} {name!r} has no setting {key!r}. {suggestion(key, known)}")
    try:
        return cls(**values)
    except (TypeError, ValueError) as error:
        # attrs validators put the field and the value after the message.
        raise GraphError(f"Bad setting for the {kind} {name!r}: {error.args[0]}") from error


def setting_fields(cls: type) -> list["attrs.Attribute[Any]"]:
    return [field for field in attrs.fields(cls) if field.init and not field.metadata.get(LEARNED)]


def settings(value: object) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in setting_fields(type(value))}


def changed_settings(value: object) -> dict[str, Any]:
    """The settings that differ from their defaults."""

    def default(field: "attrs.Attribute[Any]") -> Any:
        convert: Any = field.converter
        is_plain = field.default is not attrs.NOTHING and not hasattr(field.default, "factory")
        return convert(field.default) if is_plain and callable(convert) else field.default

    return {
        field.name: getattr(value, field.name)
        for field in setting_fields(type(value))
        if fingerprint(getattr(value, field.name)) != fingerprint(default(field))
    }


def name_of(component: Component) -> str:
    entry = registry().entry_of(type(component))
    return entry.name if entry else type(component).__name__


def _brief(value: object) -> str:
    if isinstance(value, tuple) and len(value) == 1:
        return _brief(value[0])
    return f"{value:.3g}" if isinstance(value, float) else str(value)
