"""Conformance checks for plugins. They work from what a component declares, on small made-up data."""

from collections.abc import Iterator

from cuefusion.contracts.component import Component, Example, component_class
from cuefusion.contracts.registry import COMPONENTS, Registered, registry
from cuefusion.errors import warn
from cuefusion.testing import common, contracts, packaging
from cuefusion.testing.outcomes import Outcome, attempt
from cuefusion.testing.subjects import Subject, subjects_of

__all__ = ["Outcome", "check_plugin", "run_checks"]


def check_plugin(plugin: str | type[Component] | Component | Example) -> None:
    """Raise an AssertionError that lists every failed check of `run_checks`."""
    __tracebackhide__ = True
    failed = [outcome for outcome in run_checks(plugin) if outcome.status == "failed"]
    # Plugins for 0.1.0 test themselves with this, and had no `use_mask` to declare.
    for outcome in [each for each in failed if each.check == "undeclared masks"]:
        warn(str(outcome))
        failed.remove(outcome)
    if failed:
        raise AssertionError("\n".join(map(str, failed)))


def run_checks(plugin: str | type[Component] | Component | Example) -> Iterator[Outcome]:
    """Check what is installed under a component's, recipe's or distribution's name, or a class, instance or example."""
    if isinstance(plugin, str):
        entries = registry().named(plugin)
        for distribution in dict.fromkeys(entry.distribution for entry in entries):
            yield attempt(distribution, packaging.light_import, distribution)
        for entry in entries:
            yield from _check_entry(entry)
    elif isinstance(plugin, type):
        yield from _check_class(f"{plugin.kind} {plugin.__name__}", plugin)
    else:
        yield from _check_example(plugin if isinstance(plugin, Example) else Example(plugin))


def _check_entry(entry: Registered) -> Iterator[Outcome]:
    title = f"{entry.kind} {entry.name}"
    check = {"recipe": packaging.recipe, "command": packaging.command}.get(entry.kind, packaging.registration)
    yield (loaded := attempt(title, check, entry))
    if entry.kind in COMPONENTS and loaded.status == "passed":
        yield from _check_class(title, component_class(entry.kind, entry.qualified_name))


def _check_class(title: str, cls: type[Component]) -> Iterator[Outcome]:
    yield (built := attempt(title, common.construction, cls))
    if built.status == "passed":
        for example in cls.examples():
            yield from _check_example(example)


def _check_example(example: Example) -> Iterator[Outcome]:
    component = example.component
    yield (declared := attempt(f"{component.kind} {component}", common.declarations, example))
    if declared.status == "failed":
        return
    for subject in subjects_of(example):
        yield from _check_subject(subject)


def _check_subject(subject: Subject) -> list[Outcome]:
    """A check that would only repeat an earlier failure is left out."""
    first, *others = contracts.CHECKS[subject.component.kind]
    outcomes = [attempt(subject.title, first, subject)]
    if outcomes[0].status == "passed":
        outcomes += [attempt(subject.title, check, subject) for check in (*others, *common.CHECKS)]
        if all(outcome.status != "failed" or "masks" in outcome.check for outcome in outcomes):
            outcomes.append(attempt(subject.title, common.whole_model, subject))
    return outcomes
