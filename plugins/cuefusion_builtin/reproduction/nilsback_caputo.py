"""Tables 1 to 5 of Nilsback and Caputo, "Cue Integration through Discriminative Accumulation" (CVPR 2004)."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import attrs
import numpy as np

from cuefusion import FusionClassifier
from cuefusion.api import Fusion, resolve
from cuefusion_builtin.reproduction import protocols
from cuefusion_builtin.reproduction.runs import Run, run
from cuefusion_builtin.reproduction.table import Table

_CH, _MFH, _JETS = ("color",), ("shape",), ("jets",)
_BOTH = _CH + _MFH
_CUE_NAMES = {"color": "CH", "shape": "MFH", "jets": "jets"}
_CASES_SHOWN = 3
# The default grows with the width, which would slow the ten rounds on ETH-80's sparse histograms.
_LEARNER_SETTINGS = {"adaboost": {"max_features": 16}}


class Method(NamedTuple):
    """Some of a recipe's branches, with this learner and integrator."""

    learner: str
    cues: tuple[str, ...]
    integrator: str = "das"
    rule: str | None = None

    def graph(self, model: FusionClassifier) -> Fusion:
        branches = {name: branch for (name,), branch in model.as_fusion().leaves()}
        chosen = {name: branches[name] for name in self.cues}
        # The recipes' own learners are SVMs, with the paper's settings.
        if self.learner != "svm":
            learner = resolve(
                "learner", {"name": f"cuefusion:{self.learner}", **_LEARNER_SETTINGS.get(self.learner, {})}
            )
            chosen = {name: attrs.evolve(branch, learner=learner) for name, branch in chosen.items()}
        settings = {"rule": self.rule} if self.rule else {}
        return Fusion(chosen, {"name": f"cuefusion:{self.integrator}", **settings})

    def cells(self) -> list[str]:
        cues = " + ".join(_CUE_NAMES[name] for name in self.cues)
        integrator = self.integrator + (f", {self.rule} only" if self.rule else "")
        return [self.learner, cues, integrator if len(self.cues) > 1 else "-"]


def _published(learner: str, integrator: str, *errors: float | None) -> dict[Method, float | None]:
    """The paper's errors, if it gives them, for colour, for shape, and for both."""
    methods = Method(learner, _CH), Method(learner, _MFH), Method(learner, _BOTH, integrator)
    return dict(zip(methods, errors, strict=True))


_ADABOOST = _published("adaboost", "das", None, None, None)
_SUMMED_ENERGIES = Method("sg-mrf", _BOTH, "usg-mrf", "sum")
_TABLE_1 = _published("svm", "das", 16.18, 5.33, 1.82) | _published("sg-mrf", "usg-mrf", 20.10, 6.28, 3.55)
_TABLE_1 |= {_SUMMED_ENERGIES: 3.55} | _ADABOOST
_TABLE_3 = _published("svm", "das", 6.63, 3.11, 1.55) | _published("sg-mrf", "usg-mrf", 11.93, 8.12, 3.39)
_TABLE_3 |= {_SUMMED_ENERGIES: 3.39} | _ADABOOST
_TABLE_4 = _published("nearest-neighbor", "voting", 35.15, 20.21, 13.6) | _published("svm", "das", 19.97, 6.07, 4.0)
_TABLE_4 |= {Method("svm", _BOTH, "voting"): 3.6, Method("svm", _BOTH, "das-dt"): 2.89} | _ADABOOST
_TABLE_5 = [
    Method("svm", cues, integrator)
    for cues in (_MFH + _JETS, _BOTH, _BOTH + _JETS)
    for integrator in ("voting", "das", "das-dt")
]


@attrs.define(slots=False)
class NilsbackCaputo:
    """The paper's tables on the data sets in a folder. Tables on the same data share one run."""

    data: Path

    def table_1(self) -> Table:
        return _errors("Table 1: COIL-100", self._coil, _TABLE_1)

    def table_2(self) -> Table:
        color, shape, fused = (self._coil.places[Method("svm", cues)] for cues in (_CH, _MFH, _BOTH))
        kinds = {
            "MFH": (color == 1) & (shape > 1),
            "CH": (color > 1) & (shape == 1),
            "both cues": (color > 1) & (shape > 1),
        }
        rows, notes = [], []
        for (wrong, cases), paper in zip(kinds.items(), ("1, 35, 1", "52, 1, 1", "59, 2, 1"), strict=True):
            saved = np.flatnonzero(cases & (fused == 1))
            notes.append(f"Of {cases.sum()} images that are wrong under {wrong}, DAS gets {len(saved)} right.")
            for row in saved[np.argsort(-(color + shape)[saved], kind="stable")[:_CASES_SHOWN]]:
                rows.append([wrong, Path(self._coil.paths[row]).stem, f"{color[row]}, {shape[row]}, 1", paper])
                paper = ""
        title = "Table 2: COIL-100 images that DAS gets right, with the true class's place under CH, MFH and DAS"
        return Table(title, ["wrong", "image", "ours", "paper"], rows, notes)

    def table_3(self) -> Table:
        return _errors("Table 3: Caltech", self._caltech, _TABLE_3)

    def table_4(self) -> Table:
        return _errors("Table 4: ETH-80", _run(protocols.eth80(self.data), "das-eth80", _TABLE_4), _TABLE_4)

    def table_5(self) -> Table:
        results, rows, notes = self._caltech, [], []
        classes = np.unique(results.labels).tolist()
        for method in [Method("svm", _JETS), *_TABLE_5]:
            _, cues, integrator = method.cells()
            rows.append([cues, integrator, *(f"{results.error(method, label):.2f}" for label in (None, *classes))])
            if method in _TABLE_5:
                notes += [f"{cues}, {integrator}:", *(f"  {line}" for line in results.details[method])]
        title = "Table 5: Caltech, error (%) for each class. The paper gives its own only in a figure"
        return Table(title, ["cues", "integrator", "all", *classes], rows, notes)

    @cached_property
    def _coil(self) -> Run:
        return _run(protocols.coil(self.data), "das-coil-paper", _TABLE_1)

    @cached_property
    def _caltech(self) -> Run:
        return _run(protocols.caltech(self.data), "das-caltech-jets", [*_TABLE_3, Method("svm", _JETS), *_TABLE_5])


def _run(protocol: protocols.Protocol, recipe_name: str, methods: Iterable[Method]) -> Run:
    model = FusionClassifier.from_recipe(f"cuefusion:{recipe_name}")
    return run(protocol, model, {method: method.graph(model) for method in methods})


def _errors(title: str, results: Run, published: Mapping[Method, float | None]) -> Table:
    rows = [
        [*method.cells(), f"{results.error(method):.2f}", "-" if error is None else f"{error:.2f}"]
        for method, error in published.items()
    ]
    title = f"{title}, error (%) on {len(results.labels):,} test images"
    searched = [method for method in published if method.integrator == "usg-mrf" and not method.rule]
    notes = [f"usg-mrf chose {line}." for method in searched for line in results.details[method]]
    return Table(title, ["learner", "cues", "integrator", "ours", "paper"], rows, notes)
