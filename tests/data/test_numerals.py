"""Numbers written as text, in files and in DataFrames."""

import numpy as np
import pandas as pd
import pytest

from cuefusion import FusionClassifier, load
from cuefusion.contracts.input_kind import Input
from cuefusion.contracts.reading import fit_sources, read_sources
from cuefusion.data.datasets import read_dataset, read_inputs
from cuefusion.errors import DataError
from cuefusion.samples.numerals import is_number
from cuefusion.samples.views import Views, as_views

WHOLE = Input("X")
COMMAS = "x\tp\tlabel\n0,36\t1.959,58\ta\n-1,21\t825,18\tb\n"
POINTS = 'x,p,label\n0.36,"1,959.58",a\n-1.21,825.18,b\n'


@pytest.fixture
def write(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def fitted(data):
    return fit_sources(as_views(data), [WHOLE])[WHOLE]


def new_rows(kind, data):
    views = as_views(data) if hasattr(data, "columns") else read_inputs(data, {WHOLE: kind}).data
    return read_sources(views, {WHOLE: kind})[WHOLE].data


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.959,58 €", "1.960 €", "-825 €"], [1959.58, 1960, -825]),
        (["1 959,58", "2\N{NARROW NO-BREAK SPACE}000", ",5"], [1959.58, 2000, 0.5]),
        (["65,3%", "7 %", "1,250%"], [0.653, 0.07, 0.0125]),
        (["($1,959.58)", "$-174.82", "-$3", "$(4)"], [-1959.58, -174.82, -3, -4]),
        (["₹1960", "₹1,23,456", "₹7"], [1960, 123456, 7]),
        (["1'959.5", "2e3", "7"], [1959.5, 2000, 7]),
        (["$1,200", "$950", "$7"], [1200, 950, 7]),
    ],
)
def test_files_and_dataframes_give_the_same_numbers(write, cells, values):
    frame = pd.DataFrame({"p": cells})
    assert fitted(frame).data[:, 0].tolist() == values
    assert read_dataset(write(frame.assign(label="a").to_csv(index=False))).data["X"].p.tolist() == values


@pytest.mark.parametrize("cell", ["11.09.2024", "1.2.3", "1,2,3", "1,23.4", "--1", "-$-1", "(1", "$", "1 2", ".", "e5"])
def test_not_every_run_of_digits_is_a_number(cell):
    assert not is_number(cell)


def test_dates_and_versions_are_handed_on(write):
    table = read_dataset(write("d,v,label\n11.09.2024,1.2.3,a\n30.06.2025,1.10.0,b\n")).data["X"]
    assert table.to_numpy().tolist() == [["11.09.2024", "1.2.3"], ["30.06.2025", "1.10.0"]]


def test_an_amount_in_doubt_needs_its_mark(write):
    path, frame = write("p,label\n1.960 €,a\n825 €,b\n"), pd.DataFrame({"p": ["1.960 €", "825 €"]})
    with pytest.raises(DataError, match=r"line 2.*--decimal"):
        read_dataset(path)
    with pytest.raises(DataError, match="decimals or thousands"):
        fitted(frame)
    assert read_dataset(path, decimal=",").data["X"].p.tolist() == [1960, 825]
    assert fitted(Views({"X": frame}, decimals={"p": ","})).data[:, 0].tolist() == [1960, 825]
    assert read_dataset(write("x;p;label\n0,5;1.960 €;a\n2;825 €;b\n")).data["X"].p.tolist() == [1960, 825]


@pytest.mark.parametrize(
    ("training", "new", "row"),
    [
        (COMMAS, "x\tp\n1\t1.250\n", [1, 1250]),
        (COMMAS, "x\tp\n1\t1,250\n", [1, 1.25]),
        (COMMAS, "x;p\n1;1.250\n", [1, 1250]),
        (COMMAS, "x,p\n0.5,12.5\n", [0.5, 12.5]),
        (COMMAS, "x\tp\n0.5\t1.250\n", None),
        (POINTS, 'x,p\n1,"1,250"\n', [1, 1250]),
        (POINTS, "x\tp\n1\t1.250\n", [1, 1.25]),
        (POINTS, 'x,p,tags\n0.5,1.250,"1,5"\n', [0.5, 1.25]),
        (POINTS, "x;p\n1;1,250\n", None),
        (POINTS, "x\tp\n0,5\t1,250\n", None),
        (POINTS, "x,p\n1,3 days\n", None),
    ],
)
def test_a_small_file_is_read_as_training_was_or_refused(write, training, new, row):
    kind = fitted(read_dataset(write(training)).data).kind
    if row is None:
        with pytest.raises(DataError, match="line 2, 'p'"):
            new_rows(kind, write(new))
    else:
        assert new_rows(kind, write(new)).tolist() == [row]


def test_the_mark_reaches_the_test_part_and_a_saved_model(write, tmp_path):
    rows = "".join(f"{1 + n % 2}.{100 + n * 37},5\t{'ab'[n % 2]}\n" for n in range(12))
    dataset = read_dataset(write("p\tlabel\n" + rows), test=write("p\tlabel\n2.250\tb\n", "new.tsv"))
    assert dataset.test.data["X"].p.tolist() == [2250]
    FusionClassifier().fit(dataset.data, dataset.labels).save(tmp_path / "model")
    assert load(tmp_path / "model").predict(pd.DataFrame({"p": ["2.250", "1.250"]})).tolist() == ["b", "a"]


def test_stored_numbers_among_text_keep_their_values():
    assert fitted(pd.DataFrame({"p": ["1,5", 1.125, "1.250"]})).data[:, 0].tolist() == [1.5, 1.125, 1250]


def test_a_cell_of_text_does_not_change_the_mark(write):
    table = read_dataset(write('x,tags,label\n1.250,"1,2",a\n2.375,red,b\n3.125,blue,b\n')).data["X"]
    assert table.x.tolist() == [1.25, 2.375, 3.125]


@pytest.mark.parametrize("blank", ["NA,NA", ","])
def test_a_row_of_unknown_values_keeps_its_place(write, blank):
    kind = fitted(read_dataset(write(POINTS)).data).kind
    rows = new_rows(kind, write(f"x,p\n0.5,12\n\n{blank}\n2,100\n,\n\n"))
    np.testing.assert_array_equal(rows, [[0.5, 12], [np.nan, np.nan], [2, 100]])


@pytest.mark.parametrize("seconds", [[1960, -5.5, np.nan, 90000], [86400, 0, np.nan, 172800]])
def test_durations_may_come_back_as_text(write, seconds):
    frame = pd.DataFrame({"x": [0.5, 1, 2, 0.1], "took": pd.to_timedelta(seconds, unit="s")})
    for training in (frame, frame.astype({"took": object})):
        for new in (frame.astype(object), write(frame.to_csv(index=False))):
            np.testing.assert_array_equal(new_rows(fitted(training).kind, new)[:, 1], seconds)


def test_durations_and_plain_numbers_do_not_stand_for_each_other(tmp_path):
    frame = pd.DataFrame({"x": [0.5, 1, 2], "took": pd.to_timedelta([12, 36, 48], unit="h")})
    frame.to_excel(tmp_path / "d.xlsx", index=False)
    for new in (tmp_path / "d.xlsx", days := frame.assign(took=[0.5, 1.5, 2]), days.astype(str)):
        with pytest.raises(DataError, match="'took' had durations in training, but holds plain numbers"):
            new_rows(fitted(frame).kind, new)
    with pytest.raises(DataError, match="'took' holds durations, but had plain numbers"):
        new_rows(fitted(days).kind, frame)
    assert np.isnan(new_rows(fitted(frame).kind, frame.assign(took=np.nan))[:, 1]).all()


@pytest.mark.parametrize("text", ['p,label\n1.250,a\n"2,5",b\n', "x\tp\tlabel\n0.5\t1.250\ta\n1\t2,5\tb\n"])
def test_one_stray_comma_does_not_make_thousands_of_decimals(write, text):
    with pytest.raises(DataError, match=r"line 2, 'p' is '1\.250'"):
        read_dataset(write(text))
