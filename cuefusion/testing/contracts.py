"""The checks that belong to a single kind of component. Each function's name is the name of its check."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from cuefusion.arrays import Array, Batch, length, take
from cuefusion.contracts.abilities import Additive, able, handles_low_rank, handles_missing, handles_one_class
from cuefusion.contracts.reading import recognise
from cuefusion.errors import DataError
from cuefusion.estimators.detector import FusionDetector
from cuefusion.samples.views import as_views
from cuefusion.testing.comparing import close, identical, numbers_in
from cuefusion.testing.data import unusual_images
from cuefusion.testing.masking import masks, undeclared_masks
from cuefusion.testing.outcomes import Fault, Inapplicable, described, only_if, require
from cuefusion.testing.subjects import FOLDS, CueSubject, InputSubject, IntegratorSubject, KernelSubject, Subject

_AXES = {"points": ("points", "values"), "map": ("height", "width", "values")}


def recognition(subject: InputSubject) -> None:
    kind = subject.component
    require(
        all(isinstance(getattr(kind, name, None), str) for name in ("holds", "noun")),
        "Declare `holds` and `noun` as text.",
    )
    require(
        isinstance(kind.suffixes, tuple) and all(re.fullmatch(r"\.[^A-Z]+", suffix) for suffix in kind.suffixes),
        f'`suffixes` is {kind.suffixes!r}. Make it a tuple in lower case, as (".png",).',
    )
    require(
        type(found := recognise(subject.view)) is type(kind),
        f"Its own example is taken for {found.noun}. Install it, and make `recognises` give 1 for such a view.",
    )
    require(length(subject.outputs) == len(subject.labels), "`read` must give an item for each sample.")


def declared_features(subject: CueSubject) -> None:
    _check_features(subject.outputs, subject.cue.gives)


def other_images(subject: CueSubject) -> None:
    only_if(subject.cue.takes == "image")
    usual = take(subject.inputs(), np.array([0]))
    for title, image in unusual_images().items():
        try:
            with suppress(DataError):
                batch = [*usual, image.within(subject.cue.max_side)]
                _check_features(subject.apply(subject.fitted, batch), subject.cue.gives)
        except Exception as error:
            reason = error if isinstance(error, Fault) else described(error)
            raise Fault(f"On {title}: {reason} Handle such images, or refuse them with a DataError.") from None


def _check_features(features: Batch, gives: str) -> None:
    arrays = numbers_in(features)
    require(all(np.isfinite(array).all() for array in arrays), "It gave NaN or infinity. Guard divisions and logs.")
    if gives == "histogram":
        require(all((array >= 0).all() for array in arrays), 'It gave negative values. Declare gives = "vector".')
    if axes := _AXES.get(gives):
        shapes = sorted({np.shape(item) for item in features})
        require(
            all(len(shape) == len(axes) and shape[-1] == shapes[0][-1] for shape in shapes),
            f"It declares {gives!r}, so each sample needs an array of shape ({', '.join(axes)}) with as many values "
            f"as the others, but it gave {shapes[:3]}.",
        )


def declared_matrix(subject: KernelSubject) -> None:
    inputs = subject.inputs()
    count = length(inputs)
    shape = np.shape(subject.compare(subject.fitted, take(inputs, slice(2)), inputs))
    require(shape == (2, count), f"compare gave shape {shape} for 2 rows and {count} columns. Return (rows, columns).")
    require(np.shape(subject.outputs) == (count, count), "similarity must work element by element.")
    require(np.isfinite(subject.outputs).all(), "It gave NaN or infinity. Guard divisions, roots and logs.")


def symmetry(subject: KernelSubject) -> None:
    require(
        close(subject.outputs, subject.outputs.T),
        "k(x, y) differs from k(y, x), and the core computes only one of them. Return the mean of the two.",
    )


def tiling(subject: KernelSubject) -> None:
    only_if(subject.given != "precomputed")
    inputs, some = subject.inputs(), np.arange(0, len(subject.outputs), 4)
    whole = subject.compare(subject.fitted, inputs, inputs)
    require(
        close(whole[:, some], subject.compare(subject.fitted, inputs, take(inputs, some))),
        "A comparison depends on the other columns, which the core cuts into tiles. Take any scale in `widths`.",
    )


def shared_comparisons(subject: KernelSubject) -> None:
    compared = np.array(subject.compare(subject.fitted, subject.inputs(), subject.inputs()), dtype=np.float32)
    subject.fitted.similarity(given := compared.copy())
    require(identical(compared, given), "similarity wrote to its argument, which every width shares. Use a new array.")


def definiteness(subject: KernelSubject) -> None:
    only_if(subject.component.definite)
    values = np.linalg.eigvalsh(subject.outputs.astype(np.float64))
    require(
        values[0] >= -1e-4 * abs(values[-1]),
        f"Its Gram matrix has the eigenvalue {values[0]:.3g}. Declare `definite = False`, and the core will clip it. "
        "If compare gives a distance, subclass DistanceKernel.",
    )


def sparse_features(subject: Subject) -> None:
    only_if(subject.given in ("vector", "histogram") and isinstance(subject.inputs(), np.ndarray))
    advice = "Some cues give scipy.sparse rows. Pass them through cuefusion.api.dense, or handle both forms."
    rows = sparse.csr_array(subject.inputs())
    try:
        if isinstance(subject, KernelSubject):
            compared = subject.compare(subject.fitted, rows, rows)
            right = close(subject.compare(subject.fitted, subject.inputs(), subject.inputs()), compared)
        else:
            right = _accuracy(subject.apply(subject.fit(rows), rows), subject.task.labels) > _chance(
                subject.task.labels
            )
    except DataError as refusal:
        raise Inapplicable(f"It refuses them: {refusal}") from None
    except Exception as error:
        raise Fault(f"{described(error)} {advice}") from None
    require(right, f"It gave wrong values on sparse rows. {advice}")


def declared_margins(subject: Subject) -> None:
    expected = (len(subject.task), subject.task.n_classes)
    shape = np.shape(subject.outputs)
    require(shape == expected, f"Its margins have shape {shape}, not (samples, classes), which is {expected}.")
    require(np.isfinite(subject.outputs).all(), "Its margins are NaN or infinite on complete data.")


def margin_sign(subject: Subject) -> None:
    _check_sign(subject.outputs, subject.task.labels, "Its margins")
    if subject.example.data is None:
        binary = type(subject)(subject.example, subject.given, n_classes=2)
        declared_margins(binary)
        _check_sign(binary.outputs, binary.task.labels, "With two classes, its margins")


def held_out_margins(subject: Subject) -> None:
    task = subject.task
    _check_sign(subject.handle(task).train(task).held_out, task.labels, "Its out-of-fold margins")
    # Nothing can predict shuffled labels but a fit that saw them.
    shuffled = attrs.evolve(task, labels=np.random.default_rng(0).permutation(task.labels))
    with suppress(DataError):
        accuracy = _accuracy(subject.handle(shuffled).train(shuffled).held_out, shuffled.labels)
        require(
            accuracy < (2 + _chance(task.labels)) / 3,
            f"Its out-of-fold margins get {accuracy:.0%} of shuffled labels right, so they come from a fit that saw "
            "those samples. Compute each fold of task.splits() without that fold, for example with cross_fit.",
        )


def one_class(subject: Subject) -> None:
    only_if(handles_one_class(subject.component))
    good, views = subject.labels == subject.labels[0], as_views(subject.data)
    detector = FusionDetector(subject.graph.branches, subject.graph.integrator, cv=FOLDS, false_alarm_rate=0.5)
    scores = detector.fit(views[good]).score_samples(views)
    require(
        scores[good].mean() > scores[~good].mean(),
        "Trained on one class, it scores the others as high. Give one column that is higher for samples like the "
        "training samples, or drop `handles_one_class`.",
    )


def low_rank(subject: Subject) -> None:
    only_if(handles_low_rank(subject.component))
    # No Gram matrix fits in a byte.
    margins = subject.train(subject.data, memory=1e-9).model_.predict(subject.data, attrgetter("margins"))
    _check_sign(margins, subject.task.labels, "On the low-rank path, its margins")


def _check_sign(margins: Array, labels: Array, title: str) -> None:
    accuracy = _accuracy(margins, labels)
    require(
        accuracy > _chance(labels),
        f"{title} get only {accuracy:.0%} of an easy problem right. Make them higher for the likelier class, with "
        "columns in the order of task.classes. A single column is the second class's.",
    )


def _accuracy(margins: Array, labels: Array) -> float:
    return float(np.mean(np.nan_to_num(margins, nan=-np.inf).argmax(axis=1) == labels))


def _chance(labels: Array) -> float:
    return float(np.bincount(labels).max() / len(labels))


def shares(subject: IntegratorSubject) -> None:
    given = subject.fitted.integrator_.shares()
    require(
        set(given) <= set(subject.graph.branches) and all(0 <= share < np.inf for share in given.values()),
        f"shares gave {given}. Map the names of its branches to non-negative numbers.",
    )


def contributions(subject: IntegratorSubject) -> None:
    only_if(able(subject.fitted.integrator_, Additive))
    terms = subject.fitted.integrator_.contributions(subject.samples(subject.inputs()))
    only_if(terms is not None)
    require(
        close(subject.outputs, sum(terms.values())),
        "Its contributions do not add up to its margins. Make them do so, or return None.",
    )


def missing_cues(subject: IntegratorSubject) -> None:
    views = as_views(subject.data).views
    only_if(handles_missing(subject.component) and len(views) > 1)
    patchy = {
        name: [None if row % 5 == gap else sample for row, sample in enumerate(view)]
        for gap, (name, view) in enumerate(views.items())
    }
    advice = "Skip the NaN margins of missing cues, for example with fill_missing, or drop `handles_missing`."
    try:
        margins = subject.train(patchy).model_.predict(patchy, attrgetter("margins"))
    except Exception as error:
        raise Fault(f"{described(error)} {advice}") from None
    _check_sign(margins, subject.task.labels, "With cues missing, its margins")


CHECKS: dict[str, Sequence[Callable[[Any], None]]] = {
    "input": (recognition,),
    "cue": (declared_features, other_images, masks, undeclared_masks),
    "kernel": (declared_matrix, symmetry, tiling, shared_comparisons, definiteness, sparse_features),
    "learner": (declared_margins, margin_sign, held_out_margins, one_class, low_rank, sparse_features),
    "integrator": (
        declared_margins,
        margin_sign,
        held_out_margins,
        one_class,
        low_rank,
        shares,
        contributions,
        missing_cues,
    ),
}
