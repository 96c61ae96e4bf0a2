"""Kernels, learners and integrators on generated data. Each side has every core."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.ensemble import AdaBoostClassifier, VotingClassifier
from sklearn.metrics import pairwise
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import OneClassSVM

from cuefusion import FusionClassifier
from cuefusion.api import resolve
from cuefusion.engine.comparisons import Reference
from cuefusion.runtime.threads import using_threads
from tests.benchmarks import sklearn_das
from tests.benchmarks.bench_scale import mixture
from tests.benchmarks.measuring import Case
from tests.benchmarks.sklearn_views import baselines
from tests.synthetic import task_of


def by_rows(function, rows):
    return np.vstack(sklearn_das.threaded(lambda some: function(some, rows), np.array_split(rows, sklearn_das.THREADS)))


def kernel_cases(large):
    count, cells = (2000, 512) if large else (200, 64)
    full = np.random.default_rng(0).dirichlet(np.ones(cells), count)
    thin = np.where(full > np.quantile(full, 0.95), full, 0)

    def manhattan(rows):
        return by_rows(partial(cdist, metric="cityblock"), rows)

    def case(name, kernel, rows, peer_name, peer):
        def ours():
            with using_threads(None):
                return Reference(None, resolve("kernel", kernel), np.arange(count), rows).compare(rows)

        return Case(name, f"{count:,} of {cells}", ours, {peer_name: peer})

    single, thin = full.astype(np.float32), thin.astype(np.float32)
    yield case("`chi2`", "chi2", single, "scikit-learn", lambda: sklearn_das.chi_square(single, single))
    yield case(
        "`chi2`, 5% filled", "chi2", sparse.csr_array(thin), "scikit-learn", lambda: sklearn_das.chi_square(thin, thin)
    )
    yield case(
        "`generalized`", {"name": "generalized", "a": 0.5, "b": 1}, single, "SciPy", lambda: manhattan(full**0.5)
    )
    yield case("`intersection`", "intersection", single, "SciPy", lambda: 1 - manhattan(full) / 2)
    yield case("`rbf`", "rbf", full, "scikit-learn", lambda: pairwise.euclidean_distances(full, squared=True))
    yield case("`linear`", "linear", full, "scikit-learn", lambda: pairwise.linear_kernel(full))
    yield case("`cosine`", "cosine", full, "scikit-learn", lambda: pairwise.cosine_similarity(full))


def learner_cases(large):
    """Five-fold out-of-fold margins for ten classes, from features or from a matrix that is given."""
    table, labels = mixture(3000 if large else 300)
    task, squared = task_of(labels, folds=5), pairwise.euclidean_distances(table, squared=True)
    distances = squared / squared.mean()
    gram = np.exp(-distances)

    def case(name, data, peers, learner=None, task=task):
        def ours():
            with using_threads(None):
                return resolve("learner", learner or name).held_out(data, task)

        folded = {
            peer: partial(sklearn_das.threaded, partial(fold, data), task.splits()) for peer, fold in peers.items()
        }
        return Case(f"`{name}`", f"{len(labels):,}", ours, folded)

    def pairwise_fold(fit_and_apply):
        return lambda data, split: fit_and_apply(
            data[split[0]][:, split[0]], labels[split[0]], data[split[1]][:, split[0]]
        )

    def intel(gram, labels, new):
        from sklearnex.svm import SVC

        return [
            SVC(C=100, kernel="precomputed").fit(gram, labels == label).decision_function(new) for label in range(10)
        ]

    def boosted(table, split):
        return AdaBoostClassifier(n_estimators=40).fit(table[split[0]], labels[split[0]]).predict(table[split[1]])

    def nearest(distances, labels, new):
        return KNeighborsClassifier(1, metric="precomputed").fit(distances, labels).predict(new)

    def density(_, labels, new):
        return [logsumexp(-8 * new[:, labels == label], axis=1) for label in range(10)]

    def enclose(gram, _, new):
        return OneClassSVM(kernel="precomputed", nu=0.1).fit(gram).decision_function(new)

    for peer, machines in {"scikit-learn": sklearn_das.one_vs_rest, "scikit-learn-intelex": intel}.items():
        yield case("svm", gram, {peer: pairwise_fold(machines)}, {"name": "svm", "C": 100})
    yield case("adaboost", table, {"scikit-learn, 40 rounds to our 10 × 400": boosted})  # noqa: RUF001
    yield case("nearest-neighbor", distances, {"scikit-learn": pairwise_fold(nearest)})
    yield case("sg-mrf", distances, {"SciPy": pairwise_fold(density)}, {"name": "sg-mrf", "rho": 4})
    yield case("one-class-svm", gram, {"scikit-learn": pairwise_fold(enclose)}, task=task_of(labels * 0, folds=5))


def integrator_cases(large):
    """Training and prediction on three views, with three kernel widths tried by five-fold cross-validation."""
    table, labels = mixture(1500 if large else 150)
    views = dict(zip("abc", np.hsplit(table, 3), strict=True))
    peers = baselines(list(views.values()))
    members = [
        (name, GridSearchCV(member, {"svc__gamma": np.array([0.25, 1, 4]) / 64}, n_jobs=-1))
        for name, member in peers["Stacking"].estimators
    ]

    def fitted(model):
        return lambda: model.fit(table, labels).predict(table)

    def kernel_ridge():
        from himalaya.kernel_ridge import MultipleKernelRidgeCV

        grams = np.array([pairwise.rbf_kernel(view) for view in views.values()])
        settings = {"n_iter": 20, "alphas": np.array([0.01, 0.1, 1]), "progress_bar": False}
        return (
            MultipleKernelRidgeCV("precomputed", solver_params=settings).fit(grams, np.eye(10)[labels]).predict(grams)
        )

    def easy_mkl():
        from MKLpy.algorithms import EasyMKL

        grams = [pairwise.rbf_kernel(view).astype(float) for view in views.values()]
        return EasyMKL(multiclass_strategy="ova").fit(grams, labels).predict(grams)

    voters = {"scikit-learn, voting of tuned SVCs": fitted(VotingClassifier(members))}
    stack = {"scikit-learn, stacking of untuned SVCs": fitted(peers["Stacking"])}
    joint = {"scikit-learn, tuned SVC": fitted(GridSearchCV(peers["Mean kernel"], {"svc__C": [1, 10, 100]}, n_jobs=-1))}
    beside = dict.fromkeys(["das", "das-dt", "voting", "majority", "probabilistic", "cascade"], voters)
    beside |= {"auto": stack, "stacking": stack, "kernel-sum": joint, "kernel-product": joint, "usg-mrf": joint}
    beside["mkl"] = {"himalaya": kernel_ridge} | (
        {} if large else {"MKLpy": easy_mkl}
    )  # MKLpy takes minutes on the large.
    for name, peer in beside.items():
        model = FusionClassifier(integrator=name)
        yield Case(f"`{name}`", f"{len(labels):,}", lambda model=model: model.fit(views, labels).predict(views), peer)


def cases(large):
    yield from kernel_cases(large)
    yield from learner_cases(large)
    yield from integrator_cases(large)
