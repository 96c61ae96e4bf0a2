"""Rewrites the manifest of a format-1 file as format 2. Its arrays stay as they are.

Format 1 named each record by its class, had a model record for each estimator, and had layouts where there are now
kinds of input. The order of fields is kept, since a shared value is written out only where it first occurs.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from cuefusion.persistence.state import hyphenated

Json: TypeAlias = dict[str, Any]


def from_format_1(written: Any) -> Any:
    if isinstance(written, list):
        return list(map(from_format_1, written))
    if not isinstance(written, dict):
        return written
    written = {key: from_format_1(value) for key, value in written.items()}
    if "record" not in written:
        return written
    name, fields = written["record"], written["fields"]
    # A plugin may have a record of the same name as one of the core's, but hardly with the same fields.
    change = _CHANGED.get(f"{name}({', '.join(fields)})", partial(_record, hyphenated(name)))
    return {"id": written["id"]} | change(fields)


def _record(name: str, fields: Json) -> Json:
    return {"record": name, "fields": fields}


def _kind(name: str, **fields: Any) -> Json:
    return {"component": "input", "name": f"cuefusion:{name}", "version": "0.1.0", "state_version": 1, "fields": fields}


def _model(fields: Json, classes: Json, calibration: Json, rank: int | None) -> Json:
    head = {"graph": fields["graph"], "kinds": fields["layouts"], "classes": classes}
    return _record("model", head | {"integrator": fields["integrator"], "calibration": calibration, "rank": rank})


def _classifier(fields: Json) -> Json:
    scale, exponent = (fields["calibration"]["fields"][name] for name in ("scale", "exponent"))
    scaling = {"inverse_temperature": scale, "exponent": exponent, "held_out": fields["held_out"]}
    return _model(fields, fields["classes"], _record("temperature-scaling", scaling), fields["n_landmarks"])


def _detector(fields: Json) -> Json:
    threshold = _record("alarm-threshold", {name: fields[name] for name in ("false_alarm_rate", "held_out")})
    return _model(fields, {"objects": ["good"], "shape": [1]}, threshold, None)


def _list_layout(fields: Json) -> Json:
    columns = None if fields["column"] is None else {"tuple": [fields["column"]]}
    if fields["kind"] == "images":
        return _kind("image", columns_=columns, ranges_=fields["ranges"], format_1_=True)
    return _kind("objects", columns_=columns)


def _precomputed_layout(fields: Json) -> Json:
    learned = {f"{name}_": fields[name] for name in ("checksum", "training_rows", "training_ids")}
    return _kind(f"{fields['kind']}-matrix", **learned)


_CHANGED: dict[str, Callable[[Json], Json]] = {
    "Saved(estimator, parameters, model)": partial(_record, "estimator"),
    "Model(graph, layouts, classes, integrator, calibration, held_out, n_landmarks)": _classifier,
    "OneClassModel(graph, layouts, integrator, held_out, false_alarm_rate)": _detector,
    "Machine(probe, learner, seen, n_classes)": lambda old: _record(
        "machine", {"transform" if name == "probe" else name: old[name] for name in old}
    ),
    "TableLayout(width, positions, names)": lambda old: _kind(
        "numbers", width_=old["width"], positions_=old["positions"], columns_=old["names"]
    ),
    "ListLayout(kind, column, ranges)": _list_layout,
    "StackedProbe(features, reads, kernel, rows, columns)": partial(_record, "stacked-transform"),
    "PrecomputedLayout(kind, checksum, training_rows, training_ids)": _precomputed_layout,
}
