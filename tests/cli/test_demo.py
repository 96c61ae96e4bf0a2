import io
import re

import pandas as pd

from cuefusion import load


def test_the_saved_model_has_the_printed_error(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = cli("demo").stdout
    answers = cli("predict", "demo-output/parts.cuefusion", "demo-output/new-parts.csv").stdout
    error = (pd.read_csv(io.StringIO(answers)).label != pd.read_csv("demo-output/new-parts.csv").label).mean()
    assert error < 0.1
    assert re.search(rf"\(model\) +{error:.2%}", printed)
    assert all(f"taken for {kind}:" in printed for kind in ("numbers", "categories", "dates", "text", "image"))
    cues = load("demo-output/parts.cuefusion").weights_
    assert all(re.search(rf"^{name} +\d+\.\d\d%", printed, re.MULTILINE) for name in cues)
    assert "data:image/png" in (tmp_path / "demo-output" / "report.html").read_text("utf-8")
