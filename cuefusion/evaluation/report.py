"""An evaluation as one HTML file, with no script and nothing to fetch."""

from __future__ import annotations

from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from importlib.resources import files
from os import PathLike
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

import cv2
import numpy as np

from cuefusion.data.layouts import ListLayout
from cuefusion.evaluation import charts, wording
from cuefusion.evaluation.statistics import Interval, calibration_bins
from cuefusion.evaluation.wording import duration, percent
from cuefusion.graph.drawing import drawing
from cuefusion.markup import Content, as_html, tag
from cuefusion.output import replacing

if TYPE_CHECKING:
    from cuefusion.evaluation.results import Evaluation, Score, Tested

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MISTAKES_SHOWN, _CONFUSIONS_LISTED, _THUMBNAIL_SIDE = 24, 6, 128


def write_report(result: Evaluation, path: str | PathLike[str], title: str) -> None:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", files(__package__).joinpath("report.css").read_text("utf-8")),
    )
    sections = _opening(result), _comparison(result), _worth(result), _quality(result), _mistakes(result.tested)
    page = tag("html", head, tag("body", tag("main", sections, _skipped(result))), lang="en")
    with replacing(path) as file:
        file.write(f"<!doctype html>\n{as_html(page)}\n".encode())


def _opening(result: Evaluation) -> Element:
    answer, colon, evidence = result.verdict.partition(":")
    return tag(
        "header",
        tag("h1", tag("strong.helped" if result.helped else "strong", answer + colon), evidence),
        tag("p", wording.protocol(result)),
        (tag("p.note", note) for note in wording.notes(result)),
    )


def _comparison(result: Evaluation) -> Element:
    worst = max(map(result.judged_error, [*result.cues.values(), *result.fusions.values()])) or 1.0
    axis = charts.IntervalAxis.around(score.gain for score in result.fusions.values())

    def row(name: str, score: Score, style: str) -> Element:
        badge = "model" if score is result.fused else "best cue" if score.gain is None else ""
        return tag(
            "tr.chosen" if badge else "tr",
            tag("th", name, tag(f"span.badge.{style}", badge) if badge else None),
            tag("td.graphic", charts.bar(result.judged_error(score) / worst, style)),
            map(_number, [percent(score.error), percent(score.balanced_error), f"{score.log_loss:.3f}"]),
            _interval_cells(axis, score.gain),
        )

    return _section(
        "Comparison",
        "Every row is scored on the same samples. A gain is the points of error saved against the best single cue; "
        "it is green or red where its 95% interval excludes zero.",
        _table(
            _headings("Fusion", "", "Error", "Balanced", "Log-loss", "", "Gain", "95% interval"),
            (row(name, result.fusions[name], "fusion") for name in wording.ranked(result, result.fusions)),
            _headings("Cue alone", *[""] * 7),
            (row(name, result.cues[name], "cue") for name in wording.ranked(result, result.cues)),
        ),
    )


def _worth(result: Evaluation) -> Element:
    axis = charts.IntervalAxis.around(cue.error_when_dropped for cue in result.cues.values())
    heaviest = max(cue.weight for cue in result.cues.values())
    rows = (
        tag(
            "tr",
            tag("th", name),
            tag("td.graphic", charts.bar(cue.weight / heaviest, "fusion")),
            _number(f"{cue.weight:.0%}"),
            _interval_cells(axis, cue.error_when_dropped),
            map(_number, map(duration, [cue.extraction_seconds, cue.training_seconds])),
        )
        for name, cue in sorted(result.cues.items(), key=lambda item: -item[1].weight)
    )
    return _section(
        "What each cue is worth",
        "The loss is the points of error added when the model is trained without the cue. Cues that repeat each other "
        "can each be dropped cheaply, but not all at once. Extraction is for one sample, and training for one split.",
        _table(_headings("Cue", "", "Weight", "", "Loss", "95% interval", "Extraction", "Training"), rows),
        tag("h3", "The model" + " of the first fold" * (len(result.outlines) > 1)),
        drawing(result.outlines[0]),
    )


def _quality(result: Evaluation) -> Element:
    tested = result.tested
    classes = [str(label) for label in tested.classes]
    pairs = Counter(zip(tested.labels.tolist(), tested.fused.predicted.tolist(), strict=True))
    confusions = [
        tag("tr", tag("th", classes[true], tag("span.muted", " taken for "), classes[predicted]), _number(str(count)))
        for (true, predicted), count in pairs.most_common()
        if true != predicted
    ]
    matrix = _section(
        "Confusion",
        "Shades follow the share of each true class. Point at a cell for its classes and count.",
        charts.confusion_matrix(pairs, classes),
    )
    calibration = _section(
        "Calibration",
        f"On the diagonal, confidence is deserved. The mean gap is {result.fused.calibration_error:.1%}.",
        charts.reliability_diagram(calibration_bins(tested.fused.confidence, tested.fused.predicted == tested.labels)),
    )
    # A small matrix says as much as the list.
    listed = _table(_headings("Commonest mistakes", "Samples"), confusions[:_CONFUSIONS_LISTED])
    commonest = tag("section.brief", listed) if confusions and len(classes) > 3 else None
    return tag("div.columns", matrix, tag("div.stack", calibration, commonest))


def _mistakes(tested: Tested) -> Element:
    wrong = np.flatnonzero(tested.fused.predicted != tested.labels)
    if not len(wrong):
        return _section("Mistakes", "The model made none.")
    shown = wrong[np.argsort(-tested.fused.confidence[wrong], kind="stable")[:_MISTAKES_SHOWN]]
    return _section(
        "Mistakes",
        (f"All {len(wrong)}" if len(shown) == len(wrong) else f"{len(shown)} of {len(wrong):,}")
        + ", the most confident first, with what each cue says alone. A confident mistake can be a wrong label.",
        tag("div.cards", (_card(tested, position) for position in shown)),
    )


def _card(tested: Tested, position: int) -> Element:
    row, truth = int(tested.rows[position]), tested.labels[position]

    def opinions() -> Iterator[Element]:
        for name, outcome in tested.cues.items():
            if not outcome.answered[position]:
                yield tag("tr", tag("th", name, title=name), tag("td.muted", "missing", colspan=2))
                continue
            label = str(tested.classes[outcome.predicted[position]])
            yield tag(
                "tr.agrees" if outcome.predicted[position] == truth else "tr",
                tag("th", name, title=name),
                tag("td", label, title=label),
                _number(f"{outcome.confidence[position]:.0%}"),
            )

    facts = tag(
        "div.facts",
        tag("span.muted", "true class"),
        tag("b.agrees", str(tested.classes[truth])),
        tag("span.muted", f"predicted, at {tested.fused.confidence[position]:.0%}"),
        tag("b.errs", str(tested.classes[tested.fused.predicted[position]])),
    )
    name = tested.name_of(row)
    caption = tag("figcaption", tag("bdi", name), title=name)
    return tag("figure", tag("div.subject", _thumbnail(tested, row), facts), tag("table", opinions()), caption)


def _thumbnail(tested: Tested, row: int) -> Element | None:
    for source in tested.images:
        if source.present[row] and isinstance(source.layout, ListLayout):
            pixels = source.layout.image(source.data[row], _THUMBNAIL_SIDE).within(_THUMBNAIL_SIDE).rgb8
            encoded = b64encode(cv2.imencode(".png", pixels[..., ::-1])[1].tobytes()).decode()
            blocky = "blocky" * (max(pixels.shape) < _THUMBNAIL_SIDE // 2)
            return tag(f"img.{blocky}", src=f"data:image/png;base64,{encoded}", alt=tested.name_of(row))
    return None


def _skipped(result: Evaluation) -> Element | None:
    reasons = [tag("p", tag("b", f"{name}. "), why) for name, why in result.skipped.items()]
    return _section("Not tried", "These fusions cannot work on this graph or this data.", reasons) if reasons else None


def _section(title: str, introduction: str, *content: Content) -> Element:
    return tag("section", tag("h2", title), tag("p.muted", introduction), *content)


def _table(*rows: Content) -> Element:
    return tag("div.scrolls", tag("table", *rows))


def _headings(first: str, *others: str) -> Element:
    return tag("tr.headings", tag("th", first), (tag("th.number", text) for text in others))


def _number(text: str) -> Element:
    return tag("td.number", text)


def _interval_cells(axis: charts.IntervalAxis, interval: Interval | None) -> Iterator[Element]:
    yield tag("td.graphic", axis.plot(interval))
    yield _number(wording.points(interval.value) if interval else "")
    yield tag("td.number.muted", wording.span(interval) if interval else "")
