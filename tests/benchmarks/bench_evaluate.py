"""Whether `evaluate` and abstention keep their promises, and what sharing work between fusions saves."""

import time
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold

from cuefusion import Branch, FusionClassifier, evaluate
from cuefusion.data.datasets import read_dataset
from cuefusion.engine.classes import Classes
from cuefusion.engine.problem import Problem
from cuefusion.evaluation.contenders import contenders

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def svms(views):
    return FusionClassifier({name: Branch() for name in views.views})


def shuffled_once(dataset):
    print(evaluate(dataset.data, np.random.default_rng(0).permutation(dataset.labels), svms(dataset.data)), flush=True)


def shuffled_often(dataset, repeats=20):
    results = [
        evaluate(
            dataset.data, np.random.default_rng(seed).permutation(dataset.labels), svms(dataset.data), integrators=[]
        )
        for seed in range(repeats)
    ]
    print(
        f"{repeats} shuffles: mean error {np.mean([result.fused.error for result in results]):.2%} against "
        f"{results[0].chance:.2%} for guessing; {sum(result.beats_chance for result in results)} beat chance and "
        f"{sum(result.helped for result in results)} helped",
        flush=True,
    )


def sharing(dataset):
    views, labels = dataset.data, dataset.labels
    start = time.perf_counter()
    evaluate(views, labels, svms(views), cv=FOLDS, integrators=[])
    together = time.perf_counter() - start
    problem = Problem.pose(svms(views).as_fusion(), Classes(), views, labels)
    graphs = contenders(problem.graph, problem.samples, integrators=[]).graphs.values()
    start = time.perf_counter()
    for train, test in FOLDS.split(labels, labels):
        for graph in graphs:
            FusionClassifier(graph.branches, graph.integrator).fit(views[train], labels[train]).predict(views[test])
    print(f"{len(graphs)} graphs: {together:.1f} s together, {time.perf_counter() - start:.1f} s one by one")


def abstention(dataset, rates):
    views, labels = dataset.data, dataset.labels
    wrong = {rate: [] for rate in rates}
    for train, test in FOLDS.split(labels, labels):
        model = svms(views).fit(views[train], labels[train])
        for rate in rates:
            wrong[rate] += (model.predict_or_abstain(views[test], rate) != labels[test]).compressed().tolist()
    for rate, answers in wrong.items():
        print(f"at {rate:.1%}: {len(answers) / len(labels):.1%} answered, {np.mean(answers or [0]):.2%} of them wrong")


def main(data: Path):
    mfeat = read_dataset(data / "mfeat", label="-1")
    msrc, protein = (read_dataset(data / "multiview" / f"{name}.mat") for name in ("MSRC-v5", "ProteinFold"))
    for title, run in {
        "mfeat, shuffled labels": lambda: shuffled_once(mfeat),
        "MSRC-v5, shuffled labels": lambda: shuffled_often(msrc),
        "mfeat, the model with and without each cue": lambda: sharing(mfeat),
        "mfeat, abstaining": lambda: abstention(mfeat, [0.005]),
        "ProteinFold, abstaining": lambda: abstention(protein, [0.05, 0.1, 0.2]),
    }.items():
        print(f"\n### {title}\n", flush=True)
        run()
