"""Five public sets of tables, on five stratified folds: against scikit-learn, by integrator, and with damaged views."""

import time

import numpy as np
from scipy.io import loadmat
from scipy.stats import gmean
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from threadpoolctl import threadpool_limits

from cuefusion import Branch, FusionClassifier, Views
from cuefusion.api import dense
from tests.benchmarks.measuring import duration, print_header, print_row
from tests.benchmarks.sklearn_views import baselines
from tests.multiview import calibration_error, with_gaps

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
INTEGRATORS = {
    **{f"`{name}`": name for name in ("auto", "das", "kernel-sum", "kernel-product", "mkl", "stacking", "cascade")},
    "`das`, per class": {"name": "das", "per_class": True},
    "`das`, LP-beta": {"name": "das", "objective": "lp-beta"},
}


def read_sets(data):
    """Each set's dict of views, and its labels."""
    files = sorted((data / "mfeat").glob("*.csv"))
    tables = {path.stem.removeprefix("mfeat-"): np.loadtxt(path, delimiter=",", skiprows=1) for path in files}
    sets = {"mfeat": ({name: table[:, :-1] for name, table in tables.items()}, tables["fou"][:, -1].astype(int))}
    for path in sorted((data / "multiview").glob("*.mat")):
        file = loadmat(path)
        views = {f"view{number}": dense(view).astype(float) for number, view in enumerate(file["X"].flat)}
        sets[path.stem] = views, file["y"].ravel()
    return sets


def error_and_seconds(model, samples, labels):
    """Over the five folds, on one thread."""
    with threadpool_limits(1):
        start = time.process_time()
        predicted = cross_val_predict(model, samples, labels, cv=FOLDS)
        return np.mean(predicted != labels), time.process_time() - start


def svms(views, **options):
    return FusionClassifier({name: Branch() for name in views}, **options)


def against_sklearn(sets):
    print_header("Set", "Default", "Concatenation", "Mean kernel", "Stacking", "SVMs' time", "Stacking's", "Speed-up")
    ratios = []
    for name, (views, labels) in sets.items():
        ours, _ = error_and_seconds(FusionClassifier(n_jobs=1), Views(views), labels)
        _, our_time = error_and_seconds(svms(views, n_jobs=1), Views(views), labels)
        tables = list(views.values())
        theirs = [error_and_seconds(model, np.hstack(tables), labels) for model in baselines(tables).values()]
        errors, their_time = [error for error, _ in theirs], theirs[-1][1]
        ratios.append(ours / min(errors))
        times = duration(our_time), duration(their_time), f"{their_time / our_time:.1f}x"
        print_row(name, *(f"{error:.2%}" for error in (ours, *errors)), *times)
    print(f"\nGeometric mean of our error over the best baseline's: {gmean(ratios):.2f}\n")


def by_integrator(sets):
    print_header("Integrator", *sets, "Time")
    for title, integrator in INTEGRATORS.items():
        runs = [(svms(views, integrator=integrator, n_jobs=1), Views(views), labels) for views, labels in sets.values()]
        results = np.array([error_and_seconds(*run) for run in runs])
        print_row(title, *(f"{error:.2%}" for error in results[:, 0]), duration(results[:, 1].sum()))
    print()


def damaged(views, labels):
    rng, gappy = np.random.default_rng(0), with_gaps(views, 0.3)
    noisy = views | {f"noise{width}": rng.normal(size=(len(labels), width)) for width in (10, 50, 200)}
    cases = {
        "Intact": (views, views),
        "30% of views missing in training and test": (gappy, gappy),
        "30% of views missing in test only": (views, gappy),
        "Three more views of noise": (noisy, noisy),
    }
    print_header("mfeat", "Error", "Expected calibration error")
    for title, (training, new) in cases.items():
        probabilities = np.empty((len(labels), labels.max() + 1))
        for train, test in FOLDS.split(labels, labels):
            model = svms(training).fit(Views(training)[train], labels[train])
            probabilities[test] = model.predict_proba(Views(new)[test])
        error = np.mean(probabilities.argmax(axis=1) != labels)
        print_row(title, f"{error:.2%}", f"{calibration_error(probabilities, labels):.3f}")


def main(data):
    sets = read_sets(data)
    views, labels = sets["MSRC-v5"]
    FusionClassifier().fit(Views(views), labels)  # Loads the compiled code before anything is timed.
    against_sklearn(sets)
    by_integrator(sets)
    damaged(*sets["mfeat"])
