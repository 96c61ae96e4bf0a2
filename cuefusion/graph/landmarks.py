"""The low-rank path: where Gram matrices would not fit in memory, samples are compared with landmarks instead.

The training samples are clustered, without labels, on all their cues together. Each cluster gives every branch a
landmark: the mean of its features where the kernel can use one, and otherwise one of its samples. Means carry far
less noise than samples, which is why a thousand of them can stand in for tens of thousands.
"""

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import attrs
import numpy as np
from scipy import sparse

from cuefusion.arrays import Array, Batch, blocks, take
from cuefusion.components.component import name_of
from cuefusion.components.kernel import Kernel
from cuefusion.components.learner import BaseLearner
from cuefusion.errors import GraphError
from cuefusion.execution import execution
from cuefusion.graph.branch import Fusion
from cuefusion.graph.probes import Features
from cuefusion.graph.reference import Reference
from cuefusion.graph.samples import Samples
from cuefusion.threads import parallel_map

# Beside each branch's comparisons, training holds about this many matrices of the same size at once.
_WORKING_MATRICES = 4
_SKETCH_WIDTH = 64
_CLUSTERING_ROUNDS = 5

_among_landmarks: WeakKeyDictionary[Reference, Array] = WeakKeyDictionary()


def gram_gigabytes(graph: Fusion, n_samples: int) -> float:
    """The memory that the exact path would need."""
    return (count + _WORKING_MATRICES) * 4 * n_samples**2 / 1e9 if (count := _count_pairwise(graph)) else 0.0


def _count_pairwise(graph: Fusion) -> int:
    fused = graph.integrator.reads in ("kernel", "distance")
    return sum(
        _count_pairwise(node) if isinstance(node, Fusion) else fused or node.learner.reads != "features"
        for node in graph.branches.values()
    )


def check_scalable(graph: Fusion, n_samples: int) -> None:
    """Refuse a graph in which something needs whole Gram matrices, before any is allocated."""
    fused = graph.integrator.reads in ("kernel", "distance")
    if fused and not graph.integrator.handles_landmarks:
        raise _too_large(f"The integrator {name_of(graph.integrator)}", graph, n_samples)
    for name, node in graph.branches.items():
        if isinstance(node, Fusion):
            check_scalable(node, n_samples)
        elif (
            not fused
            and node.learner.reads != "features"
            and type(node.learner).fit_low_rank is BaseLearner.fit_low_rank
        ):
            raise _too_large(f"The learner {name_of(node.learner)} of the branch {name!r}", graph, n_samples)


def _too_large(subject: str, graph: Fusion, n_samples: int) -> GraphError:
    return GraphError(
        f"{subject} needs whole Gram matrices, about {gram_gigabytes(graph, n_samples):.3g} GB for {n_samples:,} "
        f"samples, and the budget is {execution().memory:g} GB. Raise `memory`, use fewer samples, or choose another."
    )


@attrs.frozen(eq=False)
class _LandmarkSamples(Samples):
    """The samples that name the clusters. In any comparison, they stand for their landmarks."""

    def compared(self, reference: Reference) -> Array:
        if reference.batch is None:
            return super().compared(reference)
        if reference not in _among_landmarks:
            _among_landmarks[reference] = reference.compare(reference.batch)
        return _among_landmarks[reference][np.searchsorted(reference.rows, self.rows)]


@attrs.frozen(eq=False)
class Landmarks:
    samples: Samples
    """One sample of each cluster, by which its landmarks are known."""
    members: sparse.csr_array
    """(clusters, training samples), 1 where a sample belongs."""
    cues: Sequence[Features]
    """The fitted cues that were clustered, which training goes on to use."""

    @staticmethod
    def count_for(n_samples: int, n_classes: int) -> int:
        affordable = int(execution().memory * 1e9 / (4 * n_samples * 3))
        return max(min(max(1024, 16 * n_classes), 4096, affordable, n_samples // 2), min(n_samples, 32))

    @classmethod
    def cluster(cls, training: Samples, cues: Sequence[Features], count: int, seed: int) -> Landmarks:
        rng = np.random.default_rng(seed)
        seeds = rng.choice(len(training), count, replace=False)
        sketches = [sketch for features in cues if (sketch := _sketch(features, training, rng)) is not None]
        if sketches:
            members, named_by = _k_means(np.hstack(sketches), seeds)
        else:
            members, named_by = (
                sparse.csr_array((np.ones(count), (np.arange(count), seeds)), (count, len(training))),
                seeds,
            )
        order = np.argsort(named_by)
        return cls(_LandmarkSamples(training.store, training.rows[named_by[order]]), members[order], cues)

    def reference(self, features: Features, kernel: Kernel, training: Samples) -> Reference:
        """A branch's landmarks, from the samples that were clustered."""
        own, present = features.present(self.samples), features.present(training)
        rows, batch = self.samples.rows[own], features(training.take(present))
        if features.cue.gives == "precomputed":
            return Reference(features, kernel, rows, None)
        examples = take(batch, np.searchsorted(training.rows[present], rows))
        if not isinstance(batch, np.ndarray):
            return Reference(features, kernel, rows, examples)
        members = self.members[own][:, present]
        means = (members @ batch / members.sum(axis=1)[:, None]).astype(np.result_type(batch, np.float32))
        others = batch[members.indices[members.indptr[1:] - 1]]
        return Reference(features, kernel, rows, means if _takes_means(kernel, others, means, examples) else examples)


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


def _k_means(points: Array, seeds: Array) -> tuple[sparse.csr_array, Array]:
    """Lloyd's algorithm, giving each cluster's members and its first member. Threads do not change the result."""

    def nearest(block: slice) -> Array:
        return (points[block] @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)

    centres = points[seeds]
    for _ in range(_CLUSTERING_ROUNDS):
        assigned = np.concatenate(parallel_map(nearest, blocks(len(points), 1024)))
        _, first, cluster = np.unique(assigned, return_index=True, return_inverse=True)
        members = sparse.csr_array((np.ones(len(points), np.float32), (cluster, np.arange(len(points)))))
        centres = members @ points / members.sum(axis=1)[:, None]
    return members, first
