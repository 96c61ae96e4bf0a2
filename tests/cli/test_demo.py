import re

import numpy as np
from sklearn.datasets import load_digits

from cuefusion import load


def test_the_saved_model_has_the_printed_error(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = cli("demo").stdout
    model, digits = load("demo-output/digits.cuefusion"), load_digits()
    error = 1 - model.score(np.round(digits.images[599:] * 255 / 16).astype(np.uint8), digits.target[599:])
    assert error < 0.1
    assert re.search(rf"\(model\) +{error:.2%}", printed)
    assert all(re.search(rf"^{name} +\d+\.\d\d%", printed, re.MULTILINE) for name in model.weights_)
    assert "data:image/png" in (tmp_path / "demo-output" / "report.html").read_text("utf-8")
