"""An evaluation as one HTML file, with no script and nothing to fetch. `templates/report.html` lists its sections."""

from base64 import b64encode
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from cuefusion.estimators.diagram import diagram
from cuefusion.evaluation.results import Figures, Tested
from cuefusion.evaluation.statistics import calibration_bins
from cuefusion.reporting import charts, wording
from cuefusion.runtime.templates import render

_THUMBNAIL_SIDE = 128


def report_html(result: Figures, title: str) -> str:
    tested, fused = result.tested, result.tested.fused
    right = fused.predicted == tested.labels
    wrong = np.flatnonzero(~right)
    wrong = wrong[np.argsort(-fused.confidence[wrong], kind="stable")]
    # A sample that several splits got wrong is shown once.
    wrong = wrong[np.sort(np.unique(tested.rows[wrong], return_index=True)[1])]
    return render(
        "cuefusion.reporting",
        "report.html",
        title=title,
        result=result,
        wording=wording,
        geometry=charts,
        worst_error=max(map(result.judged_error, [*result.cues.values(), *result.fusions.values()])),
        diagram=diagram(result.outlines[0]),
        confusion=charts.ConfusionMatrix(tested.labels.tolist(), fused.predicted.tolist(), tested.classes),
        calibration=list(zip(*calibration_bins(fused.confidence, right), strict=True)),
        mistakes=wrong.tolist(),
        thumbnail=partial(_thumbnail, tested),
    )


class _Thumbnail(NamedTuple):
    base64_png: str
    blocky: bool
    """Whether it is so small that smoothing would blur it."""


def _thumbnail(tested: Tested, row: int) -> _Thumbnail | None:
    for source in tested.files:
        if source.present[row] and source.kind.holds == "image":
            pixels = source.kind.decode(source.data[row], _THUMBNAIL_SIDE).within(_THUMBNAIL_SIDE).rgb8
            encoded = b64encode(cv2.imencode(".png", pixels[..., ::-1])[1].tobytes()).decode()
            return _Thumbnail(encoded, max(pixels.shape) < _THUMBNAIL_SIDE // 2)
    return None
