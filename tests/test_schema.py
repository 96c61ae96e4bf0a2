"""The manual's schema is the one that the code writes, and no class's name is part of it."""

import re
from pathlib import Path

import attrs
import numpy as np

from cuefusion import FusionClassifier, load
from cuefusion.contracts.component import component_class
from cuefusion.contracts.registry import COMPONENTS, registry
from cuefusion.persistence.schema import RECORDS
from cuefusion.persistence.state import records_under
from tests.synthetic import table_views

PAGE = Path(__file__).parent.parent / "docs" / "model-format.md"


def built_in_records():
    entries = [entry for entry in registry().entries if entry.distribution == "cuefusion" and entry.kind in COMPONENTS]
    return records_under(*RECORDS, *(component_class(entry.kind, entry.qualified_name) for entry in entries))


def test_the_manual_lists_every_record_with_its_fields():
    schema = PAGE.read_text("utf-8").partition("## Records")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `([\w-]+)` \| (.*?) \|", schema, re.MULTILINE)
    written = {
        name: [field.alias for field in attrs.fields(cls) if field.init] for name, cls in built_in_records().items()
    }
    assert {name: re.findall(r"`(\w+)`", fields) for name, fields in rows} == written


def test_renaming_every_record_class_changes_no_file(tmp_path):
    views, labels = table_views()
    model = FusionClassifier().fit(views, labels)
    model.save(tmp_path / "before")
    names, classes = set(built_in_records()), {cls: cls.__name__ for cls in built_in_records().values()}
    for number, cls in enumerate(classes):
        cls.__name__ = f"Renamed{number}"
    records_under.cache_clear()
    try:
        assert set(built_in_records()) == names
        (reloaded := load(tmp_path / "before")).save(tmp_path / "after")
    finally:
        for cls, name in classes.items():
            cls.__name__ = name
        records_under.cache_clear()
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()
    np.testing.assert_array_equal(reloaded.predict_proba(views), model.predict_proba(views))
