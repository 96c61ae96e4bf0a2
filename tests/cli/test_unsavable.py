import sys

import numpy as np
import pandas as pd
import pytest

KEEPS = """
    SEEN = []

    @attrs.frozen
    class It({base}):
        kept_: object = learned()

        def {method}:
            SEEN.append(len(data{rows}))
            return attrs.evolve(self, kept_={kept})

        {rest}
"""
PARTS = {
    "learner": ("BaseLearner", "fit(self, data, task)", "", "def margins(self, data): return data[:, 0]"),
    "cue": ("Cue", "fit(self, data, labels, seed)", "", "takes, extract = 'vector', lambda self, row: row"),
    "integrator": ("MarginIntegrator", "learn(self, data, task)", "[0]", "def combine(self, data): return data[0]"),
}


@pytest.mark.parametrize(("kind", "kept"), [*((kind, "{1, 2}") for kind in PARTS), ("learner", "[1, 2]")])
def test_state_that_cannot_be_saved_is_refused_before_training(kind, kept, site, cli, tmp_path):
    base, method, rows, rest = PARTS[kind]
    site.provide("acme", kind, "keeper", KEEPS.format(base=base, method=method, rows=rows, kept=kept, rest=rest))
    labels = np.arange(60) % 2
    pd.DataFrame({"size": np.random.default_rng(0).normal(labels), "label": labels}).to_csv(
        tmp_path / "d.csv", index=False
    )
    line = f'{kind} = "keeper"\n'
    (tmp_path / "r.toml").write_text(f"{line}[branches.a]" if kind == "integrator" else f"[branches.a]\n{line}")
    result = cli("train", tmp_path / "d.csv", "--recipe", tmp_path / "r.toml", "-o", tmp_path / "model")
    is_refused = f"type set in the {kind} keeper cannot be saved" in result.stderr
    expected = (1, True, 12) if kept == "{1, 2}" else (0, False, 60)
    assert (result.exit_code, is_refused, max(sys.modules["acme.part"].SEEN)) == expected
