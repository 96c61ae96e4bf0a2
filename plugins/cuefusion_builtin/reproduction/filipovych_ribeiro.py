"""Figure 3 of Filipovych and Ribeiro (2007): the spatial fusion of three cues against each and their average."""

from collections.abc import Sequence
from pathlib import Path

import attrs
import numpy as np
from matplotlib.figure import Figure

from cuefusion import FusionClassifier
from cuefusion.api import Array, Experiment, Fusion, replacing, stage
from cuefusion_builtin.reproduction.filipovych_ribeiro_protocols import AgainstBackground
from cuefusion_builtin.reproduction.table import Table


@attrs.frozen(eq=False)
class Figure3:
    rates: dict[str, Array]
    """Each method's percentage of right answers on each draw. The spatial fusion is the first."""

    @classmethod
    def measure(cls, data: Path, seeds: Sequence[int] = range(5)) -> "Figure3":
        draws = []
        with stage("Draws", len(seeds)) as advance:
            for seed in seeds:
                draws.append(_rates(AgainstBackground(data, "faces", seed)))
                advance(1)
        return cls({name: np.array([draw[name] for draw in draws]) for name in draws[0]})

    def table(self) -> Table:
        return Table(
            "Figure 3 of Filipovych and Ribeiro: faces against background, right answers (%)",
            ["method", "mean", "each draw"],
            [[name, f"{row.mean():.2f}", " ".join(f"{rate:5.1f}" for rate in row)] for name, row in self.rates.items()],
            ["The paper's text gives only an order: the spatial fusion above each cue and the linear combination."],
        )

    def save_chart(self, path: Path) -> None:
        figure = Figure(figsize=(6.4, 2.8), dpi=100, layout="constrained")
        axes = figure.subplots()
        for place, rates in enumerate(self.rates.values()):
            axes.plot(rates, np.full(len(rates), place), ".", color="0.6")
            axes.plot(rates.mean(), place, "D", color="C0" if place else "C1")
            axes.text(rates.mean(), place - 0.2, f"{rates.mean():.1f}", ha="center")
        axes.set_yticks(range(len(self.rates)), list(self.rates))
        axes.set(ylim=(len(self.rates) - 0.5, -0.7), title="Faces against background")
        axes.set_xlabel("Right answers (%): the mean, and each draw in grey")
        with replacing(path) as file:
            figure.savefig(file, format="png")


def _rates(protocol: AgainstBackground) -> dict[str, float]:
    model = FusionClassifier.from_recipe("cuefusion:spatial")
    graph = model.as_fusion()
    alone = {name: Fusion({name: branch}, graph.integrator) for name, branch in graph.branches.items()}
    graphs = {
        "spatial fusion": graph,
        **{f"{name} alone": own for name, own in alone.items()},
        "linear combination": Fusion(alone, {"name": "cuefusion:probabilistic", "rule": "sum"}),
    }
    (train, train_labels), (test, test_labels) = protocol.training(), protocol.test()
    experiment = Experiment(model, train + test, np.concatenate([train_labels, test_labels]))
    outcomes = experiment.run(graphs, np.arange(len(train + test)) >= len(train))
    return {name: 100 * float(np.mean(outcome.place == 1)) for name, outcome in outcomes.items()}
