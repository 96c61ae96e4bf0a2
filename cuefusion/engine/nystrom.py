"""Nyström's method, for Gram matrices that would not fit in memory: samples are compared with landmarks instead.

The training samples are clustered, without labels, on all their cues together. Each cluster gives every branch a
landmark: the mean of its features where the kernel can use one, and otherwise one of its samples. Means carry far
less noise than samples, which is why a thousand of them can stand in for tens of thousands.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from cuefusion.arrays import Array, Batch, blocks, take
from cuefusion.contracts.abilities import FitsLowRank, able, handles_low_rank
from cuefusion.contracts.component import Component, name_of
from cuefusion.contracts.evidence import Transform
from cuefusion.contracts.faults import blaming
from cuefusion.contracts.kernel import Kernel
from cuefusion.contracts.learner import BaseLearner
from cuefusion.contracts.samples import Samples
from cuefusion.contracts.task import Task
from cuefusion.engine.comparisons import Prototypes, Reference
from cuefusion.engine.evidence import first_needs, fitted_cue
from cuefusion.engine.features import Features, extract_together
from cuefusion.engine.gram import ExactGram, room_for
from cuefusion.engine.k_means import k_means
from cuefusion.engine.machine import Machine
from cuefusion.errors import GraphError
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.runtime.execution import execution
from cuefusion.runtime.progress import logger
from cuefusion.runtime.threads import parallel_map

# Beside each branch's comparisons, training holds about this many matrices of the same size at once.
_WORKING_MATRICES = 4
_SKETCH_WIDTH = 64
_CLUSTERING_ROUNDS = 5
_MOST_SAMPLES_SEARCHED = 6000
_FOLDS_SEARCHED = 2


def refuse_if_too_large(graph: Fusion, n_samples: int) -> None:
    """Before any work, refuse a graph that needs whole Gram matrices if they would not fit in memory."""
    if _exact_gigabytes(graph, n_samples) > execution().memory:
        Nystrom.check(graph, n_samples)


def with_gram_that_fits(task: Task, graph: Fusion) -> Task:
    """The task as it is, or set for the low-rank path if the graph's Gram matrices would not fit in memory."""
    if (needed := _exact_gigabytes(graph, len(task))) <= execution().memory:
        return task
    Nystrom.check(graph, len(task))
    extract_together(first_needs(graph, task), task.samples)
    firsts = [(leaf.input, leaf.cues[0]) for leaf in _compared_leaves(graph)]
    cues = [fitted_cue(input, cue, task) for input, cue in firsts if not cue.reads_labels]
    gram = Nystrom.clustered(task, {(each.input, each.cache_key): each for each in cues}.values())
    logger.warning(
        f"Exact Gram matrices would take {needed:.3g} GB and the budget is {execution().memory:g} GB, "
        f"so training takes the low-rank path, with {gram.rank:,} landmarks."
    )
    return attrs.evolve(task, samples=attrs.evolve(task.samples, keeps_comparisons=False), gram=gram)


def exact_if_it_fits(part: Task, node: Branch | Fusion) -> Task:
    """A part of a task, off the low-rank path if it is small enough to do without."""
    if _exact_gigabytes(Fusion({"node": node}), len(part)) > execution().memory:
        return part
    return attrs.evolve(part, samples=attrs.evolve(part.samples, keeps_comparisons=True), gram=ExactGram())


@attrs.frozen(eq=False)
class Nystrom(ExactGram):
    training: Array
    """The rows that were clustered."""
    landmarks: Array
    """One row of each cluster, ascending, by which its landmarks are known."""
    members: sparse.csr_array
    """(clusters, training rows), 1 where a sample belongs."""

    @classmethod
    def clustered(cls, task: Task, cues: Iterable[Features]) -> Nystrom:
        rng, rows = np.random.default_rng(task.seed), task.samples.rows
        affordable = int(execution().memory * 1e9 / (4 * len(task) * 3))
        count = max(min(max(1024, 16 * task.n_classes), 4096, affordable, len(task) // 2), min(len(task), 32))
        seeds = rng.choice(len(task), count, replace=False)
        if sketches := [sketch for each in cues if (sketch := _sketch(each, task.samples, rng)) is not None]:
            points = np.hstack(sketches)
            members = k_means(points[None], points[seeds], _CLUSTERING_ROUNDS).members
        else:
            members = sparse.csr_array((np.ones(count), (np.arange(count), seeds)), (count, len(task)))
        firsts = members.indices[members.indptr[:-1]]
        order = np.argsort(firsts)
        return cls(rows, rows[firsts[order]], members[order])

    def columns(self, samples: Samples) -> Samples:
        return Prototypes(samples.sources, self.landmarks, samples.cache)

    @property
    def rank(self) -> int:
        return len(self.landmarks)

    @staticmethod
    def check(graph: Fusion, n_samples: int) -> None:
        for subject, reader in _pairwise_readers(graph):
            if not handles_low_rank(reader):
                raise GraphError(
                    f"{subject} needs whole Gram matrices, about {_exact_gigabytes(graph, n_samples):.3g} GB for "
                    f"{n_samples:,} samples, and the budget is {execution().memory:g} GB. Raise `memory`, use fewer "
                    "samples, or choose another."
                )

    def for_search(self, task: Task) -> Task:
        """A trial costs in proportion to its samples and folds here, so the search uses few of both."""
        some = task.take(np.sort(np.random.default_rng(task.seed).permutation(len(task))[:_MOST_SAMPLES_SEARCHED]))
        return some.holding_out(some.folds < _FOLDS_SEARCHED)

    def reference(self, features: Features, kernel: Kernel, samples: Samples) -> tuple[Reference, Array]:
        training = attrs.evolve(samples, rows=self.training)
        own, present = features.present(self.columns(samples)), features.present(training)
        rows, batch, landmarks = self.landmarks[own], features(training.take(present)), None
        if features.cue.gives != "precomputed":
            landmarks = take(batch, np.searchsorted(self.training[present], rows))
        if isinstance(landmarks, np.ndarray):
            members = self.members[own][:, present]
            means = (members @ batch / members.sum(axis=1)[:, None]).astype(np.result_type(batch, np.float32))
            last_members = batch[members.indices[members.indptr[1:] - 1]]
            landmarks = means if _takes_means(kernel, last_members, means, landmarks) else landmarks
        reference = Reference(features, kernel, rows, landmarks)
        return reference, reference(samples.take(slice(None, None, -(-len(samples) // len(rows)))))

    def fit(self, learner: BaseLearner, transform: Transform, task: Task) -> Machine[Any]:
        if learner.reads == "features":
            return super().fit(learner, transform, task)
        return self._fit_low_rank(learner, transform, attrs.evolve(task, folds=np.zeros_like(task.folds)))[1]

    def cross_validate(
        self, learner: BaseLearner, transform: Transform, task: Task
    ) -> tuple[Array, Machine[Any] | None]:
        fit = super().cross_validate if learner.reads == "features" else self._fit_low_rank
        return fit(learner, transform, task)

    def _fit_low_rank(self, learner: BaseLearner, transform: Transform, task: Task) -> tuple[Array, Machine[Any]]:
        present, held_out = transform.present(task.samples), np.full((len(task), task.n_classes), np.nan)
        usable, seen = task.take(present).condensed()
        landmarks = task.columns.take(transform.present(task.columns))
        if len(seen) < task.target.fewest_classes or not len(landmarks):
            return held_out, Machine(transform, None, seen, task.n_classes)
        with room_for(learner, usable), blaming(learner):
            if not able(learner, FitsLowRank):
                raise GraphError(f"The learner {learner} needs whole Gram matrices. Raise `memory`, or choose another.")
            data = np.empty((len(usable), len(landmarks)), np.float32)
            parallel_map(
                lambda rows: np.copyto(data[rows], transform(usable.samples.take(rows))), blocks(len(data), 512)
            )
            fitted, held_out[np.ix_(present, seen)] = learner.fit_low_rank(data, transform(landmarks), usable)
        return held_out, Machine.on_support(transform, fitted, seen, task.n_classes)


def _pairwise_readers(graph: Fusion) -> Iterator[tuple[str, Component]]:
    """For each Gram matrix that the graph needs, who reads it."""
    for name, node in graph.branches.items():
        if isinstance(node, Fusion):
            yield from _pairwise_readers(node)
        elif graph.integrator.reads in ("kernel", "distance"):
            yield f"The integrator {name_of(graph.integrator)}", graph.integrator
        elif node.learner.reads != "features":
            yield f"The learner {name_of(node.learner)} of the branch {name!r}", node.learner


def _compared_leaves(graph: Fusion) -> Iterator[Branch]:
    for node in graph.branches.values():
        if isinstance(node, Fusion):
            yield from _compared_leaves(node)
        elif _is_compared(node, graph):
            yield node


def _exact_gigabytes(graph: Fusion, n_samples: int) -> float:
    count = _kept_matrices(graph)
    return (count + _WORKING_MATRICES) * 4 * n_samples**2 / 1e9 if count else 0.0


def _kept_matrices(graph: Fusion) -> int:
    """How many stay through training. A fusion that offers one kernel branch keeps only that one's."""
    nodes = graph.branches.values()
    count = sum(_kept_matrices(node) if isinstance(node, Fusion) else _is_compared(node, graph) for node in nodes)
    return min(count, 1) if getattr(graph.integrator, "offers_kernel_branch", False) else count


def _is_compared(branch: Branch, parent: Fusion) -> bool:
    return parent.integrator.reads in ("kernel", "distance") or branch.learner.reads != "features"


def _takes_means(kernel: Kernel, members: Batch, means: Batch, examples: Batch) -> bool:
    """Whether members resemble their cluster's mean as much as a fellow member. For category codes they do not."""
    to_means, to_examples = (kernel.compare(members[:256], kernel.prepare(each[:256])) for each in (means, examples))
    widths = kernel.widths(to_examples)
    similarity = widths[len(widths) // 2].similarity
    return bool(similarity(to_means).trace() >= 0.9 * similarity(to_examples).trace())


def _sketch(features: Features, training: Samples, rng: np.random.Generator) -> Array | None:
    """Dense features in a few dimensions, with a total variance of 1. A sample without them sits at the mean."""
    from sklearn.utils.extmath import randomized_svd  # Slow to import, and prediction does not need it.

    present = features.present(training)
    batch = features(training.take(present))
    if not isinstance(batch, np.ndarray) or features.cue.gives == "precomputed":
        return None
    values = np.sqrt(np.abs(batch), dtype=np.float32) if features.cue.gives == "histogram" else batch.astype(np.float32)
    values -= values.mean(axis=0)
    if values.shape[1] > _SKETCH_WIDTH:
        some = values[rng.permutation(len(values))[:4096]]
        values = values @ randomized_svd(some, _SKETCH_WIDTH, n_iter=2, random_state=0)[2].T
    sketch = np.zeros((len(training), values.shape[1]), np.float32)
    sketch[present] = values / (np.sqrt(values.var(axis=0).sum()) or 1)
    return sketch
