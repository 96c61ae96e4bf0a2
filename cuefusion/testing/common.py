"""The checks for components of every kind. Each function's name is the name of its check."""

import copy
import pickle
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from cuefusion.arrays import length, take
from cuefusion.contracts.component import Component, Example
from cuefusion.contracts.faults import check_class
from cuefusion.contracts.fingerprints import fingerprint
from cuefusion.errors import suggestion
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.graph.checks import declarable
from cuefusion.graph.recipes import Recipe, read_recipe, write_recipe
from cuefusion.runtime.threads import using_threads
from cuefusion.testing.comparing import close, identical
from cuefusion.testing.outcomes import Fault, Inapplicable, described, only_if, require
from cuefusion.testing.subjects import Subject

_THREADS = 4
_DECLARED = {
    "cue": ("takes", "gives"),
    "kernel": ("accepts",),
    "learner": ("accepts", "reads"),
    "integrator": ("reads",),
}


def construction(cls: type[Component]) -> None:
    check_class(cls)
    try:
        examples = cls.examples()
    except TypeError as error:
        raise Fault(
            f"{described(error)} Give each setting a default, or override the classmethod `examples`."
        ) from None
    require(examples and all(isinstance(item, Example) for item in examples), "`examples` must list some Example.")


def declarations(example: Example) -> None:
    component = example.component
    check_class(type(component))
    for name in _DECLARED.get(component.kind, ()):
        values, allowed = getattr(component, name), declarable(name) + ("margins",) * (component.kind == "integrator")
        if name == "accepts":
            require(values and isinstance(values, tuple), f'`accepts` is {values!r}. Make it a tuple, as ("vector",).')
        for value in values if name == "accepts" else [values]:
            require(value in allowed, f"`{name}` cannot be {value!r}. {suggestion(value, allowed)}")
    candidates = component.candidates()
    require(
        candidates and all(type(candidate) is type(component) for candidate in candidates),
        "`candidates` must list one or more copies of the component, made with attrs.evolve.",
    )
    require((example.data is None) == (example.labels is None), "An example needs both data and labels, or neither.")


def determinism(subject: Subject) -> None:
    require(
        identical(subject.outputs, subject.apply(subject.fit(subject.inputs()), subject.inputs())),
        "The same data and seed gave another result. Draw random numbers only from np.random.default_rng(seed), "
        "with the seed that fit is given, and keep nothing between calls. If only the last digit differs, suspect a "
        "routine that rounds by memory alignment, as cv2.magnitude does.",
    )


def batch_independence(subject: Subject) -> None:
    count = length(subject.outputs)
    for rows in (np.array([count - 1]), np.arange(1, count, 4)):
        require(
            close(take(subject.outputs, rows), subject.apply(subject.fitted, take(subject.inputs(), rows))),
            "A sample's result depends on the others in its batch. Learn any statistics in fit and keep them in "
            "learned() fields, and return a new array for each sample.",
        )


def unchanged_inputs(subject: Subject) -> None:
    inputs = subject.inputs()
    subject.apply(subject.fit(inputs), inputs)
    require(
        identical(inputs, subject.inputs()),
        "It wrote to its input, which other components share. Write `x = x - 1` for `x -= 1`, or work on a copy.",
    )


def thread_safety(subject: Subject) -> None:
    advice = "Keep no scratch arrays or counters between calls, and add up parallel results in a fixed order."
    parts = [np.arange(start, length(subject.outputs), _THREADS) for start in range(_THREADS)]
    apply = partial(subject.apply, subject.fitted)
    serial = [copy.deepcopy(apply(take(subject.inputs(), rows))) for rows in parts]
    batches = [take(subject.inputs(), rows) for rows in parts * 2]
    with using_threads(_THREADS):
        refitted = subject.apply(subject.fit(subject.inputs()), subject.inputs())
    interval = sys.getswitchinterval()
    # Frequent switches make a race show within a few calls.
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(_THREADS) as pool:
            concurrent = list(pool.map(apply, batches))
    finally:
        sys.setswitchinterval(interval)
    require(all(map(identical, serial * 2, concurrent)), f"Calls from several threads disturb each other. {advice}")
    require(identical(subject.outputs, refitted), f"The result depends on the number of threads. {advice}")


def pickling(subject: Subject) -> None:
    try:
        pickle.dumps(type(subject.component))
    except (pickle.PicklingError, AttributeError):
        raise Inapplicable("Its class cannot be imported by name.") from None
    restored = pickle.loads(pickle.dumps(subject.fitted))
    require(
        identical(subject.outputs, subject.apply(restored, subject.inputs())),
        "It gives another result after pickling. Keep all that it learns in learned() fields.",
    )


def save_and_load(subject: Subject) -> None:
    _only_if_savable(subject.component)
    require(
        identical(subject.outputs, subject.apply(subject.reloaded(subject.fitted), subject.inputs())),
        "It gives another result after saving and loading. Keep all that it learns in learned() fields, "
        "and let each converter accept its own output.",
    )


def recipe_round_trip(subject: Subject) -> None:
    _only_if_savable(subject.component)
    component = subject.component
    only_if(component.kind != "input")
    graph = subject.graph if component.kind == "integrator" else Fusion({"a": Branch(**{component.kind: component})})
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "recipe.toml")).write_text(write_recipe(Recipe(graph)), "utf-8")
        read = read_recipe(path).graph
    require(
        fingerprint(read) == fingerprint(graph),
        "Its settings change on the way through a TOML recipe. Let each converter accept its own output.",
    )


def whole_model(subject: Subject) -> None:
    subject.train(subject.data).predict(subject.data)


def _only_if_savable(component: Component) -> None:
    if reason := component.refusal_to_save():
        raise Inapplicable(f"It cannot be saved: {reason}.")


CHECKS = (determinism, batch_independence, unchanged_inputs, thread_safety, pickling, save_and_load, recipe_round_trip)
