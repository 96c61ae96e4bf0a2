"""Workbooks, saved DataFrames and compressed files give what the same table gives as plain CSV."""

import re
import sys
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from cuefusion.data.datasets import read_dataset, read_inputs
from cuefusion.errors import DataError
from tests.data.test_tables import kinds_of

pytestmark = pytest.mark.filterwarnings("error")

FRAME = pd.DataFrame(
    {
        "id": [7, 12, 31],
        "size": [1.234, np.nan, 2.5],
        "zip": ["007", "010", None],
        "sent": pd.to_datetime(["2024-03-04", "2024-03-05", None]),
        "paid": [True, False, True],
        "label": ["NA", "1", "é"],
    }
)
PLAIN = pd.DataFrame({"a": [1.5, 2.5, 3.5], "label": list("xyx")})


def save(frame, path):
    method = {".xlsx": "excel", ".ods": "excel", ".parquet": "parquet", ".feather": "feather"}.get(path.suffix, "csv")
    getattr(frame, f"to_{method}")(path, **{} if method == "feather" else {"index": False})
    return path


def workbook(path, **sheets):
    with pd.ExcelWriter(path) as writer:
        for name, sheet in sheets.items():
            cells = sheet if hasattr(sheet, "columns") else pd.DataFrame(list(map(dict, map(enumerate, sheet))))
            cells.to_excel(writer, sheet_name=name, index=False, header=cells is sheet)
    return path


def columns(dataset, view="X"):
    frame = dataset.data[view].astype(object)
    return frame.where(frame.notna(), None).to_dict("list")


@pytest.mark.parametrize("suffix", "csv xlsx ods parquet feather csv.gz tsv.bz2 csv.xz csv.zip csv.zst".split())  # noqa: SIM905
def test_every_format_gives_the_same_values(tmp_path, suffix):
    save(FRAME.convert_dtypes() if suffix == "feather" else FRAME, tmp_path / f"d.{suffix}")
    dataset = read_dataset(tmp_path)
    assert (dataset.ids, dataset.labels.tolist()) == (["7", "12", "31"], ["NA", "1", "é"])
    assert columns(dataset) == {
        "size": [1.234, None, 2.5],
        "zip": ["007", "010", None],
        "sent": ["2024-03-04", "2024-03-05", None],
        "paid": [1, 0, 1],
    }


def test_a_sheet_may_have_a_title_a_margin_empty_rows_and_totals(tmp_path):
    rows = [["Mice"], [], [None, "id", "a", "label"], [None, "p", 1.234, 1], [], [None, "q", "2,5", 2.0]]
    with pytest.warns(UserWarning, match="line 7 is a row of totals"):
        dataset = read_dataset(workbook(tmp_path / "d.xlsx", one=[*rows, [None, "Total", 3.734]]))
    assert (dataset.ids, dataset.labels.tolist(), columns(dataset)) == (["p", "q"], ["1", "2"], {"a": [1.234, 2.5]})


def test_faulty_cells_of_a_sheet_are_named_by_line(tmp_path):
    with pytest.raises(DataError, match=r"line 3, 'a' is '2\.o'"):
        read_dataset(save(PLAIN.assign(a=[1, "2.o", 3]), tmp_path / "d.xlsx"))
    with pytest.warns(UserWarning, match="read as blanks, on lines 4"):
        assert columns(read_dataset(save(PLAIN.assign(a=[1, 2, "#DIV/0!"]), tmp_path / "d.xlsx"))) == {
            "a": [1, 2, None]
        }


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_a_merged_cell_counts_for_each_of_its_rows(tmp_path, suffix):
    frame = pd.DataFrame({"label": list("xxxyy"), "subject": list("ppqrr"), "id": range(5), "a": [1, None, 3, 4, 5]})
    frame.set_index(["label", "subject", "id"]).to_excel(tmp_path / f"d.{suffix}", startrow=2, startcol=1)
    dataset = read_dataset(tmp_path / f"d.{suffix}", group="subject")
    assert (dataset.labels.tolist(), dataset.groups.tolist()) == (list("xxxyy"), list("ppqrr"))
    assert columns(dataset) == {"a": [1, None, 3, 4, 5]}


def test_a_header_may_be_merged_over_two_rows(tmp_path):
    rows = [["Mice"], ["id", "Size", None, "label"], [None, "a", "b"], ["p", 1, 2, "x"], ["q", 3, 4], ["r", 5, 6, "y"]]
    book = openpyxl.load_workbook(path := workbook(tmp_path / "d.xlsx", one=rows))
    for area in ("A1:D1", "A2:A3", "B2:C2", "D2:D3", "D4:D5"):
        book.active.merge_cells(area)
    book.save(path)
    dataset = read_dataset(path)
    assert (dataset.labels.tolist(), columns(dataset)) == (list("xxy"), {"a": [1, 3, 5], "b": [2, 4, 6]})


def test_a_formula_needs_its_stored_value(tmp_path):
    path = save(PLAIN.assign(b=[3, "=A3*2", '=""']), tmp_path / "d.xlsx")
    with pytest.raises(DataError, match="line 3 has a formula with no stored value"):
        read_dataset(path)
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "computed.xlsx", "w") as new:
        for name in old.namelist():
            xml = re.sub(rb"(A3\*2</f>)<v ?(/>|></v>)", rb"\1<v>5</v>", old.read(name))
            new.writestr(name, xml.replace(b'<c r="C4"', b'<c r="C4" t="str"'))
    assert columns(read_dataset(tmp_path / "computed.xlsx"))["b"] == [3, 5, None]


@pytest.mark.parametrize("stray", [{"id": [8, 9]}, {"id": [1, 2, 3]}, {}])
def test_a_table_that_does_not_belong_is_met_with_advice(tmp_path, stray):
    save(PLAIN.assign(id=[1, 2, 3]), tmp_path / "visits.csv")
    save(pd.DataFrame(stray or {"row": [8, 9]}).assign(label="x"), tmp_path / "sample_submission.csv")
    with pytest.raises(DataError, match=r"give only those that are, such as .*visits\.csv"):
        read_dataset(tmp_path)


def test_a_stored_number_is_what_a_model_saw_as_text(tmp_path):
    (tmp_path / "old.csv").write_text("a;share;label\n1,5;12%;x\n2,25;7,5%;y\n")
    training = read_dataset(tmp_path / "old.csv")
    new = save(pd.DataFrame({"a": [1.234, 2.25], "share": [0.12, 0.075]}), tmp_path / "new.xlsx")
    found = columns(read_inputs(new, kinds_of(training.data), decimal=","))
    assert found == {"a": [1.234, 2.25], "share": columns(training)["share"]}


def test_a_workbook_is_a_folder_of_its_sheets(tmp_path):
    gene, lipid = PLAIN.assign(id=list("pqr")), pd.DataFrame({"id": list("rqp"), "b": [6, 5, 4]})
    path = workbook(tmp_path / "d.xlsx", notes=[["Read"], ["me"]], gene=gene, lipid=lipid, empty=[])
    with pytest.warns(UserWarning, match=r"hold no samples, and are left out: notes\.$"):
        dataset = read_dataset(path)
    assert (columns(dataset, "gene"), columns(dataset, "lipid")) == ({"a": [1.5, 2.5, 3.5]}, {"b": [4, 5, 6]})
    assert list(read_dataset(path / "gene").data.views) == ["X"]
    dataset = read_dataset(workbook(path, Test=PLAIN[:1], Train=PLAIN))
    assert (len(dataset), len(dataset.test)) == (3, 1)
    with pytest.raises(DataError, match=r"same features.*one sheet alone, give it as in .*d\.xlsx.May"):
        read_dataset(workbook(path, May=PLAIN, June=PLAIN))


def test_formats_are_joined_and_a_table_that_is_there_twice_is_read_once(tmp_path):
    save(PLAIN.assign(id=[1, 2, 3]), tmp_path / "gene.csv.gz")
    for name in ("lipid.csv", "lipid.xlsx"):
        save(pd.DataFrame({"id": [3, 2, 1], "b": [6, 5, 4]}), tmp_path / name)
    save(pd.DataFrame({"id": [2.0, 1.0, 3.0], "c": [8, 7, 9]}), tmp_path / "rna.parquet")
    with pytest.warns(UserWarning, match=r"lipid\.xlsx is left out"):
        views = read_dataset(tmp_path).data.views
    assert {name: view.iloc[0, 0] for name, view in views.items()} == {"gene": 1.5, "lipid": 4, "rna": 7}


@pytest.mark.parametrize(
    ("index", "ids"),
    [
        (pd.Index([31, 7, 12], name="mouse"), "31 7 12"),
        (pd.Index(list("pqr")), "p q r"),
        (pd.RangeIndex(5, 8), "1 2 3"),
    ],
)
def test_the_index_names_the_samples(tmp_path, index, ids):
    PLAIN.set_axis(index).to_parquet(tmp_path / "d.parquet")
    dataset = read_dataset(tmp_path / "d.parquet")
    assert (dataset.ids, list(columns(dataset))) == (ids.split(), ["a"])


def test_the_types_of_parquet(tmp_path):
    frame = pd.DataFrame(
        {
            "shop": pd.Categorical(["30", "10", "30"]),
            "visits": pd.array([1, None, 1], dtype="Int64"),
            "price": [Decimal("1.250"), None, Decimal("2")],
            "seen": pd.to_datetime(["2024-03-04 10:00+01:00"] * 3),
            "wait": pd.to_timedelta([1, 2, 3], "min"),
            "vector": [[1.5, 2.5], None, [3.5, 4.5]],
            "tags": [["a"], [], ["b", "c"]],
            "label": pd.Categorical([1, 0, 1]),
        }
    )
    with pytest.warns(UserWarning, match="lists or records, and are left out: 'tags'"):
        dataset = read_dataset(save(frame, tmp_path / "d.parquet"))
    (kind,) = kinds_of(dataset.data).values()
    assert dataset.labels.tolist() == ["1", "0", "1"]
    nouns = {name: own.noun for name, own in kind.column_kinds.items()}
    assert (nouns["shop"], nouns["seen"], nouns["wait"]) == ("categories", "dates", "rows of numbers")
    assert dataset.data["X"].iloc[0].tolist() == ["30", 1, 1.25, "2024-03-04 10:00:00+01:00", frame.wait[0], 1.5, 2.5]


def test_test_labels_are_spelt_as_in_training(tmp_path):
    training = save(PLAIN.assign(label=[1.0, 0.0, 1.0]), tmp_path / "old.csv")
    test = save(PLAIN.assign(label=[0, 1, 2]), tmp_path / "new.parquet")
    assert read_dataset(training, test=test).test.labels.tolist() == ["0.0", "1.0", "2"]


def test_what_a_mac_adds_is_no_table(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "d.zip", "w") as archive:
        archive.writestr("d.csv", PLAIN.to_csv(index=False))
        archive.writestr("__MACOSX/._d.csv", b"\0\5\26\7")
    assert len(read_dataset(path)) == 3
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("e.csv", "")
    with pytest.raises(DataError, match=r"holds d\.csv, e\.csv\. Unpack"):
        read_dataset(path)
    (tmp_path / "._d.csv").write_bytes(b"\0\5\26\7")
    assert len(read_dataset([tmp_path / "._d.csv", save(PLAIN, tmp_path / "d.csv")])) == 3


@pytest.mark.parametrize("name", ["d.xlsx", "d.parquet", "d.feather", "d.csv.gz", "d.csv.zip", "d.csv.zst"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(b"PK\x03\x04" * 50)
    with pytest.raises(DataError, match=f"^Cannot read .*{name}: [^\n]*$"):
        read_dataset(tmp_path / name)


@pytest.mark.parametrize(("name", "package"), [("d.xlsx", "openpyxl"), ("d.csv.zst", "zstandard")])
def test_a_missing_reader_is_named_with_its_command(tmp_path, monkeypatch, name, package):
    path = save(PLAIN, tmp_path / name)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(DataError, match=f"needs {package}: pip install {package}$"):
        read_dataset(path)


def test_a_tar_file_is_no_table(tmp_path):
    with pytest.raises(DataError, match="is an archive"):
        read_dataset(save(PLAIN, tmp_path / "d.tar.gz"))


def test_no_output_replaces_a_workbook(tmp_path, cli):
    path = workbook(tmp_path / "d.xlsx", mice=PLAIN)
    for data in (tmp_path, path / "mice"):
        assert "an input" in cli("train", data, "-o", path).stderr


def test_a_line_may_be_longer_than_the_csv_module_allows_a_cell(tmp_path):
    assert len(read_dataset(save(PLAIN.assign(note="a b " * 40_000), tmp_path / "d.csv"))) == 3
