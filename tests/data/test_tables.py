import numpy as np
import pytest

from cuefusion.contracts.input_kind import Input
from cuefusion.contracts.reading import fit_sources
from cuefusion.data.datasets import read_dataset, read_inputs
from cuefusion.errors import DataError
from cuefusion.samples.views import Views

pytestmark = pytest.mark.filterwarnings("error")

PLAIN = "id,height,weight,label\na,1.5,20,007\nb,-2.25,,NA\nc,3,1e3,1.0\n"
VALUES = [[1.5, 20], [-2.25, np.nan], [3, 1000]]


def kinds_of(views):
    return {input: source.kind for input, source in fit_sources(views, map(Input, views.views)).items()}


@pytest.fixture
def write(tmp_path):
    def write(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def numbered(header, row):
    return "\n".join([header, *(row(number) for number in range(20))])


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", ";").replace("1.5", "1,5").replace("2.25", "2,25"),
        PLAIN.replace("1.5", '"1,5"').replace("-2.25", '"-2,25"'),
        PLAIN.replace(",", " , "),
        PLAIN.replace("id", " ID").replace("label", "Label "),
        PLAIN.replace("id", ""),
        PLAIN.replace("\n", "\n\n,,,\n"),
        PLAIN.replace("\n", ",,\n"),
        PLAIN.replace(",,", ",#N/A,"),
        "Mice, spring 2020\n\n" + PLAIN,
        "Mice,,,\n,,,\n" + PLAIN,
        "sep=,\n" + PLAIN,
        "Mice, spring, 2020\n" + PLAIN,
        PLAIN.replace("id,", ""),
        PLAIN.replace("id,", "").replace(",", "\t"),
    ],
)
def test_every_spelling_gives_the_same_values(write, text):
    dataset = read_dataset(write(text))
    assert (dataset.ids, dataset.labels.tolist()) == (["a", "b", "c"], ["007", "NA", "1.0"])
    assert list(dataset.data["X"].columns) == ["height", "weight"]
    np.testing.assert_array_equal(dataset.data["X"], VALUES)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_must_be_named(write, encoding):
    path = write(PLAIN.replace("NA", "é"), encoding=encoding)
    with pytest.raises(DataError, match="--encoding"):
        read_dataset(path)
    assert read_dataset(path, encoding=encoding).labels[1] == "é"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN.replace("-2.25", "2.2o"), r"line 3, 'height' is '2.2o'"),
        (
            PLAIN.replace("1e3", '"1,234"').replace("1.5", "1").replace("2.25", "2"),
            r"line 4, 'weight' is '1,234'.*--decimal",
        ),
        (PLAIN.replace(",", ";").replace("1.5", "1,5"), r"line 3, 'height' is '-2.25'"),
        (PLAIN.replace("1e3", "inf"), r"line 4, 'weight' is infinite"),
        (PLAIN.replace("1.5", "1,5"), "line 2 has more cells than the header"),
        (PLAIN.replace("label", "class").replace("weight", "y"), "could be any of 'class', 'y'"),
        (PLAIN.replace("weight", "label"), "could be any of 'label', 'label'"),
        ("5.1,3.5,4.4,setosa\n4.9,3.0,1.4,setosa\n", "needs a header"),
        ("0.13,-0.13,a\n3.1,2.46,b\n1.3,0.95,a\n", "needs a header"),
        ("0.13,-0.13,0.64\n3.1,2.46,3.36\n", "needs a header"),
        ("5.1,3.5,1.4,0.2,0\n4.9,3.0,1.4,0.2,1\n", "needs a header"),
        ("s0,0.13,-0.13,a\ns1,3.1,2.46,b\n", "needs a header"),
        ("p,q,label\n0.1,0.2,0.3,a\n0.4,0.5,0.6,b\n", "needs a header"),
        ('a,label,note\n1,x,"big\n2,y,ok\n3,x,5"\n4,y,ok\n', "quotation mark on line 2 makes one cell of 3 lines"),
        ("a;label\n" + "907;x\n" * 300 + "1.086;y\n", r"1\.086 could mark decimals or thousands.*--decimal"),
        ("x,y,z,activity\n0,0,1,a\n3,2,3,b\n", "'y' would be the label.*--label"),
        (numbered("a,target", lambda n: f"{n % 3},{n / 7}"), "'target' would be the label.*20 values in 20 rows"),
        ("a,b\n1,2\n", "no labels"),
        ("a,label\n", "at least one row"),
        ("", "at least one row"),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_place(write, text, cause):
    with pytest.raises(DataError, match=cause):
        read_dataset(write(text))


@pytest.mark.parametrize("header", ["0,1,2,0", "1,2,3,kind", "450,550,650,kind", "7,3,5,label"])
def test_numbers_can_name_columns(write, header):
    table = read_dataset(write(f"{header}\n0.5,4,6,x\n2,1,3,y\n"), label="-1").data["X"]
    assert (list(table.columns), len(table)) == (header.split(",")[:3], 2)


def test_wavelengths_can_name_columns_of_larger_counts(write):
    text = "400,410,425,430,460,500,kind\n900,800,950,700,990,600,x\n500,700,600,800,400,900,y\n"
    assert read_dataset(write(text), label="kind").data["X"].shape == (2, 6)


def test_a_quoted_cell_may_have_several_lines(write):
    assert len(read_dataset(write('a,label,note\n1,x,"big,\nand red"\n2,y,ok\n'), ignore=["note"])) == 2


def test_a_point_among_semicolons_is_settled_by_another_number_or_an_option(write):
    assert read_dataset(write("a;label\n1.086;x\n0.907;y\n")).data["X"]["a"].tolist() == [1.086, 0.907]
    path = write("a;label\n907;x\n1.086;y\n")
    assert read_dataset(path, decimal=".").data["X"]["a"].tolist() == [907, 1.086]
    assert read_dataset(path, decimal=",").data["X"]["a"].tolist() == [907, 1086]


def test_a_coordinate_is_a_feature_once_the_label_is_named(write):
    dataset = read_dataset(write("x,y,z,activity\n0,0,1,a\n3,2,3,b\n"), label="activity")
    assert (list(dataset.data["X"].columns), dataset.roles) == (["x", "y", "z"], {"label": "activity"})
    assert read_dataset(write("x,y\n0.5,0\n0.7,1\n")).labels.tolist() == ["0", "1"]


def test_rows_with_one_id_are_a_group(write):
    path = write("id,a,label\np,1,x\np,2,x\nq,3,y\n,4,y\n,5,y\n")
    with pytest.warns(UserWarning, match=r"no fold splits: p\."):
        assert read_dataset(path).groups.tolist() == ["p", "p", "q", "row 4", "row 5"]
    assert read_dataset(path, ignore=["id"]).groups is None


def test_a_column_of_subjects_is_the_group_unless_it_is_the_label(write):
    path = write("Patient ID,a,label\np,1,x\np,2,x\nq,3,y\n")
    assert read_dataset(path).groups.tolist() == ["p", "p", "q"]
    assert read_dataset(path, label="Patient ID", ignore=["label"]).groups is None


@pytest.mark.parametrize(("name", "cells"), [("subject", "math art"), ("Group", "1 2")])
def test_a_group_that_could_be_a_feature_is_named_and_can_be_overruled(write, name, cells):
    path = write(numbered(f"{name},a,label", lambda n: f"{cells.split()[n % 3 // 2]},{n / 7},{'xy'[n % 2]}"))
    with pytest.warns(UserWarning, match=f"taken for the group.*--keep {name}"):
        assert set(read_dataset(path).groups) == set(cells.split())
    assert read_dataset(path, group=name).groups is not None
    kept = read_dataset(path, keep=[name])
    assert (kept.groups, set(read_inputs(path, kinds_of(kept.data)).data["X"])) == (None, {name, "a"})


def test_a_category_is_the_label_only_until_another_is_named(write):
    path = write("category,a,sold\ntoy,1,x\nbook,2,y\n")
    with pytest.warns(UserWarning, match="'category' is taken for the label.*--label"):
        assert read_dataset(path).labels.tolist() == ["toy", "book"]
    assert list(read_dataset(path, label="sold").data["X"]) == ["category", "a"]


def test_prediction_need_not_know_which_column_is_the_label(write):
    path = write("category,a,class\ntoy,1,x\nbook,2,y\n")
    assert len(read_inputs(path, kinds_of(read_dataset(path, label="class", ignore=["category"]).data))) == 2


def test_test_labels_take_the_type_of_the_training_labels(write, tmp_path):
    table, arrays = write("a,b,label\n1,2,1.0\n3,4,0.0\n"), tmp_path / "d.npz"
    np.savez(arrays, X=np.eye(2), y=[0, 1])
    assert read_dataset(table, test=arrays).test.labels.tolist() == ["0.0", "1.0"]
    assert read_dataset(arrays, test=table).test.labels.tolist() == [1, 0]
    with pytest.raises(DataError, match="test labels 0, 1 match none of x, y"):
        read_dataset(write("a,b,label\n1,2,x\n3,4,y\n"), test=arrays)


def test_labels_that_look_alike_stay_apart_but_are_named(write):
    with pytest.warns(UserWarning, match=r"or the like.*: cat, cat\.\.$"):
        read_dataset(write("a,label\n1,cat\n2,cat.\n3,A+\n4,A-\n"))
    with pytest.warns(UserWarning, match="only in case or spacing.*: Cat, cat"):
        assert read_dataset(write("a,label\n1,cat\n2,Cat\n3,dog\n")).labels.tolist() == ["cat", "Cat", "dog"]


def test_a_misspelt_column_is_offered_its_nearest(write):
    for options in ({"label": "heigth"}, {"ignore": ["heigth"]}, {"views": {"size": ["heigth"]}}):
        with pytest.raises(DataError, match="Did you mean 'height'"):
            read_dataset(write(PLAIN), **options)


def test_image_paths_are_relative_to_the_table(write, tmp_path):
    dataset = read_dataset(write("Image,Label,Group,Mask\ncats\\1.png,cat,01,m/1.png\n../2.png,dog,1,\n", "sub/t.csv"))
    first, second = dataset.data["X"]
    assert (first.image, first.mask) == (tmp_path / "sub/cats/1.png", tmp_path / "sub/m/1.png")
    assert second.resolve() == tmp_path / "2.png"
    assert (dataset.groups.tolist(), dataset.ids) == (["01", "1"], ["cats\\1.png", "../2.png"])


def test_numbers_beside_images_are_features(write):
    path = write("image,label,age\n1.png,cat,3\n2.png,dog,5\n")
    assert read_dataset(path).data["X"].to_dict("list") == {
        "image": [path.parent / "1.png", path.parent / "2.png"],
        "age": [3, 5],
    }
    assert list(read_dataset(path, views={"record": ["age"]}).data.views) == ["image", "record"]


@pytest.mark.parametrize("key", ["id", "Sample ID", "mouse"])
@pytest.mark.parametrize("ids", ["abc", (31, 7, 12)])
def test_views_are_joined_by_id(write, key, ids):
    a, b, c = ids
    gene = write(f"{key},g,label\n{a},0.1,x\n{b},0.2,y\n{c},0.3,x\n", "gene.csv")
    lipid = write(f"l,{key}\n3.5,{c}\n1.5,{a}\n2.5,{b}\n", "lipid.csv")
    dataset = read_dataset([gene, lipid])
    assert dataset.data["gene"].to_dict("list") == {"g": [0.1, 0.2, 0.3]}
    assert dataset.data["lipid"].to_dict("list") == {"l": [1.5, 2.5, 3.5]}


def test_unmatched_ids_are_named_and_become_missing_views(write):
    paths = [write("id,g,label\na,1,x\nb,2,y\n", "gene.csv"), write("id,l\nb,5\nz,6\n", "lipid.csv")]
    with pytest.warns(UserWarning, match="ids|label") as caught:
        dataset = read_dataset(paths)
    messages = "\n".join(str(warning.message) for warning in caught)
    assert "lipid.csv has no row for these ids: a." in messages
    assert "have no label, and are left out: z." in messages
    np.testing.assert_array_equal(dataset.data["lipid"], [[np.nan], [5]])


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("id,g\na,1\nb,2\n", "id,label\na,x\na,y\nb,x\n", "more than one row for these ids: a"),
        ("id,g\n1,1\n2,2\n", "id,label\n01,x\n02,y\n", "No other table has any of the ids"),
        ("id,g\na,1\nb,2\n", "l,label\n1,x\n2,y\n", "second.csv has none"),
        ("g\n1\n2\n3\n", "label\nx\ny\n", "first.csv has 3, .*second.csv has 2"),
        ("g,label\n1,x\n2,y\n", "l,label\n1.5,y\n2.5,x\n", "line 2 has the label 'y', but another table has 'x'"),
        ("mouse,g\na,1\nb,2\n", "animal,label\nb,x\na,y\n", "same ids in different rows"),
    ],
)
def test_tables_that_do_not_line_up_are_refused(write, first, second, cause):
    with pytest.raises(DataError, match=cause):
        read_dataset([write(first, "first.csv"), write(second, "second.csv")])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("scan_id", lambda n: n * n),
        ("recordID", lambda n: n * n),
        ("nr", lambda n: n),
        ("nr", lambda n: n + 50 * (n > 6)),
        ("nr", lambda n: n or ""),
        ("code", lambda n: n % 2),
        ("code", lambda n: n % 2 if n else ""),
    ],
)
def test_ids_and_copies_of_the_label_are_no_features_unless_kept(write, name, value):
    path = write(numbered(f"{name},lipid,label", lambda n: f"{value(n)},{n / 7},{'xy'[n % 2]}"))
    with pytest.warns(UserWarning, match=f"not features: '{name}'"):
        assert list(read_dataset(path).data["X"].columns) == ["lipid"]
    assert list(read_dataset(path, keep=[name]).data["X"].columns) == [name, "lipid"]


def test_columns_are_grouped_into_views(write):
    path = write("gene_1,Gene_2,a,b,c,diet\n1,2,3,4,5,x\n6,7,8,9,0,y\n")
    dataset = read_dataset(path, label="-1", views={"gene": ["GENE_*"], "rest": ["2:"]}, ignore=["b"])
    assert {name: list(view.columns) for name, view in dataset.data.views.items()} == {
        "gene": ["gene_1", "Gene_2"],
        "rest": ["a", "c"],
    }


def test_new_columns_are_found_by_name_wherever_they_are(write):
    training = read_dataset(write("a,b,c,label\n1,2,3,x\n4,5,6,y\n"), views={"one": ["a", "b"], "two": ["c"]})
    kinds = kinds_of(training.data)
    new = read_inputs(write("C,note,B,A\n30,hello,20,10\n", "new.csv"), kinds)
    assert [view.to_dict("list") for view in new.data.views.values()] == [{"a": [10], "b": [20]}, {"c": [30]}]
    with pytest.raises(DataError, match="lacks columns that the model was trained on: b"):
        read_inputs(write("a,c\n1,2\n"), kinds)
    with pytest.warns(UserWarning, match="lack these views.*two"):
        assert read_inputs(write("a,b\n1,2\n"), kinds).data["two"] is None


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("id,a,b,label\np,1,2,x\nq,3,4,y\n", "id,b,a,label\nr,6,5,x\ns,8,7,y\n"),
        ("a,b,label\n1,2,x\n3,4,x\n", "a,b,label\n5,6,y\n7,8,y\n"),
    ],
)
def test_batches_with_their_own_ids_or_classes_are_stacked(write, first, second):
    with pytest.warns(UserWarning, match="batches of one table"):
        dataset = read_dataset([write(first, "b1.csv"), write(second, "b2.csv")])
    assert dataset.data["X"].to_dict("list") == {"a": [1, 3, 5, 7], "b": [2, 4, 6, 8]}
    assert dataset.labels.tolist() == [row[-1] for text in (first, second) for row in text.split()[1:]]


@pytest.mark.parametrize("text", ["a,label\n1,x\n2,y\n", ",a,label\n0,1,x\n1,2,y\n"])
def test_tables_that_could_be_batches_or_views_are_refused(write, text):
    with pytest.raises(DataError, match=r"same features.*one table.*--id"):
        read_dataset([write(text, "b1.csv"), write(text, "b2.csv")])


def test_tables_with_the_same_columns_and_ids_are_views(write):
    paths = [write("id,a,label\np,1,x\nq,2,y\n", "left.csv"), write("id,a\nq,4\np,3\n", "right.csv")]
    views = read_dataset(paths).data.views
    kinds = kinds_of(Views(views))
    for found in (views, read_inputs(paths, kinds).data.views):
        assert {name: view["a"].tolist() for name, view in found.items()} == {"left": [1, 2], "right": [3, 4]}


def test_no_new_table_goes_unused(write):
    kinds = kinds_of(read_dataset(write("a,b,label\n1,2,x\n3,4,y\n")).data)
    old, feb = write("a,b\n1,2\n", "X_old.csv"), write("b,a\n4,3\n6,5\n", "feb.csv")
    new = read_inputs([old, feb], kinds)
    assert (new.ids, new.data["X"]["a"].tolist()) == ([f"{old}:1", f"{feb}:1", f"{feb}:2"], [1, 3, 5])
    with pytest.raises(DataError, match=r"wider\.csv and another table have the columns"):
        read_inputs([old, write("a,b,c\n3,4,5\n", "wider.csv")], kinds)
    with pytest.warns(UserWarning, match=r"in no view.*other\.csv"):
        read_inputs([old, write("c\n5\n", "other.csv")], kinds)


def test_parts_may_be_given_side_by_side(write):
    train, test = write("a,label\n1,x\n2,y\n", "iris_train.csv"), write("a,label\n3,x\n", "iris_test.csv")
    dataset = read_dataset([test, train])
    assert (len(dataset), len(dataset.test)) == (2, 1)


def test_the_test_part_gets_the_training_columns(write, tmp_path):
    write("a,b,label\n1,2,x\n3,4,y\n", "train.csv")
    write("label,b,a\ny,6,5\n", "test.csv")
    test = read_dataset(tmp_path).test
    assert (test.data["X"].to_dict("list"), test.labels.tolist()) == ({"a": [5], "b": [6]}, ["y"])


def test_mfeat_and_nutrimouse(data):
    digits = read_dataset(data / "mfeat", label="-1")
    assert [view.shape[1] for view in digits.data.views.values()] == [216, 76, 64, 6, 240, 47]
    table = np.loadtxt(data / "mfeat/mfeat-kar.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(digits.data["mfeat-kar"], table[:, :-1], rtol=1e-14)
    np.testing.assert_array_equal(digits.labels.astype(int), table[:, -1])
    mice = read_dataset(data / "nutrimouse", label="diet", ignore=["genotype"])
    assert {name: view.shape for name, view in mice.data.views.items()} == {"gene": (40, 120), "lipid": (40, 21)}
