import errno
import io
import json
import os
import pickle
import signal
import subprocess
import sys
import zipfile

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as np_st
from scipy import sparse

from cuefusion import Branch, CuefusionError, FusionClassifier, load
from cuefusion.errors import ModelFileError
from cuefusion.persistence.state import StateReader, StateWriter
from tests.limits import run_capped
from tests.synthetic import table_views

VIEWS, LABELS = table_views(per_class=5)
NOISE = st.one_of(
    st.none(), st.booleans(), st.integers(-2, 40), st.floats(), st.text(max_size=3), st.just([]), st.just({})
)


@pytest.fixture(scope="module")
def model():
    return FusionClassifier({"a": Branch(), "b": Branch(kernel="linear")}, "das").fit(VIEWS, LABELS)


@pytest.fixture(scope="module")
def content(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("models") / "model")
    return path.read_bytes()


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "scratch"


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def packed(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return path


def edited(path, content, old, new):
    members = members_of(content)
    assert old.encode() in members["manifest.json"]
    return packed(path, members | {"manifest.json": members["manifest.json"].replace(old.encode(), new.encode())})


def places(value):
    """Every (container, key) in a JSON value."""
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from places(value[key])


def assert_refused_or_the_same(path, model):
    try:
        opened = load(path)
    except CuefusionError:
        return
    np.testing.assert_array_equal(opened.predict_proba(VIEWS), model.predict_proba(VIEWS))


def assert_identical(first, second):
    assert type(first) is type(second)
    if isinstance(first, dict):
        assert_identical(list(first.items()), list(second.items()))
    elif isinstance(first, list | tuple):
        for pair in zip(first, second, strict=True):
            assert_identical(*pair)
    elif sparse.issparse(first):
        assert_identical(first.toarray(), second.toarray())
    else:
        np.testing.assert_array_equal(first, second, strict=True)


DTYPES = st.sampled_from(["bool", "uint8", "int64", "float32", "float64", "<U3"]).map(np.dtype)
SCALARS = st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), st.text())
LEAVES = st.one_of(
    SCALARS,
    st.sampled_from(["uint64", "int8", "float32", "float64"]).map(np.dtype).flatmap(np_st.from_dtype),
    np_st.arrays(DTYPES, np_st.array_shapes(min_dims=0, min_side=0)),
    np_st.arrays("float32", (2, 3)).map(sparse.csr_array),
    st.lists(st.lists(st.text(), max_size=2)).map(lambda items: np.fromiter(items, dtype=object)),
)


@settings(max_examples=60)
@given(
    st.recursive(
        LEAVES,
        lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text() | st.integers(), inner),
        max_leaves=8,
    )
)
def test_any_state_survives_exactly(value):
    writer = StateWriter([])
    text = json.dumps(writer.write(value), allow_nan=False)
    assert_identical(StateReader([], writer.arrays.__getitem__).read(json.loads(text)), value)


@settings(max_examples=12)
@given(
    st.sampled_from(["das", "das-dt", "majority", "kernel-sum"]),
    st.sampled_from(["rbf", "linear", "cosine"]),
    st.sampled_from([["007", "NA", "é"], [3, -1, 10**12], [True, False, False], [0.0, 1.0, 2.0]]),
)
def test_a_model_survives_exactly_and_saves_to_the_same_bytes(scratch, integrator, kernel, names):
    model = FusionClassifier({"a": Branch(kernel=kernel), "b": Branch(columns="1:")}, integrator)
    model.fit(VIEWS, np.array(names)[LABELS]).save(scratch)
    first, opened = scratch.read_bytes(), load(scratch)
    for method in ("predict", "predict_proba", "decision_function"):
        assert_identical(getattr(opened, method)(VIEWS), getattr(model, method)(VIEWS))
    opened.save(scratch)
    assert scratch.read_bytes() == first


@settings(max_examples=200)
@given(st.randoms(use_true_random=False), st.sampled_from(["flip", "cut", "drop"]))
def test_damaged_bytes(model, content, scratch, random, damage):
    at = random.randrange(len(content))
    middle = {"flip": bytes([content[at] ^ 1 << random.randrange(8)]), "cut": None, "drop": b""}[damage]
    scratch.write_bytes(content[:at] + (b"" if middle is None else middle + content[at + 1 :]))
    assert_refused_or_the_same(scratch, model)


@settings(max_examples=200)
@given(st.data(), NOISE)
def test_a_changed_manifest(model, content, scratch, data, noise):
    members = members_of(content)
    manifest = json.loads(members["manifest.json"])
    container, key = data.draw(st.sampled_from(list(places(manifest))))
    if data.draw(st.booleans()):
        container[key] = noise
    else:
        del container[key]
    assert_refused_or_the_same(packed(scratch, members | {"manifest.json": json.dumps(manifest)}), model)


def test_arrays_that_changed_places_never_reach_compiled_code(content, scratch):
    members = members_of(content)
    names = [name for name in members if name.endswith(".npy")]
    for name in names[1:]:
        if members[name] != members[names[0]]:
            with pytest.raises(ModelFileError, match="damaged"):
                load(packed(scratch, members | {name: members[names[0]], names[0]: members[name]}))


def test_repacking_alone_does_no_harm(model, content, scratch):
    assert load(packed(scratch, members_of(content))).weights_ == model.weights_


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format_version": 2', '"format_version": 3', "newer cuefusion"),
        ('"state_version": 1', '"state_version": 99', "newer than the one installed"),
        ('"cuefusion-model"', '"other"', "is not a cuefusion model"),
        ('"cuefusion:svm"', '"cuefusion-extra:svm"', "cuefusion-extra, which is not installed"),
        ('"cuefusion:svm"', '"os:system"', "not installed"),
        ('"record": "model"', '"record": "subprocess.Popen"', "unknown kind"),
    ],
)
def test_what_cannot_be_opened_is_named(content, scratch, old, new, cause):
    with pytest.raises(CuefusionError, match=cause):
        load(edited(scratch, content, old, new))


def test_foreign_files(scratch, tmp_path):
    np.savez(tmp_path / "arrays.npz", X=np.eye(2))
    scratch.write_bytes(pickle.dumps({}))
    for path in (tmp_path / "arrays.npz", scratch):
        with pytest.raises(ModelFileError, match="not a cuefusion model"):
            load(path)
    with pytest.raises(ModelFileError, match="No such file"):
        load(tmp_path / "absent")


@attrs.frozen
class MakesAFolder:
    path: str

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_opening_runs_no_pickle_and_writes_nothing(content, scratch, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save(array := io.BytesIO(), np.array([MakesAFolder("ran")]), allow_pickle=True)
    with pytest.raises(ModelFileError):
        load(packed(scratch, members_of(content) | {"arrays/0.npy": array.getvalue()}))
    load(packed(scratch, members_of(content) | {"../escaped.txt": b"text"}))
    assert not list(tmp_path.iterdir())
    assert not (tmp_path.parent / "escaped.txt").exists()


def test_files_over_the_limits_are_refused_in_little_memory_and_time(content, tmp_path):
    members = members_of(content)
    head = json.loads(members["manifest.json"])
    huge_header = io.BytesIO()
    np.lib.format.write_array_header_1_0(huge_header, {"descr": "<f8", "fortran_order": False, "shape": (2**40,)})
    doubling = [{"objects": [], "shape": [0], "id": 0}]
    doubling += [{"objects": [{"same": n}] * 2, "shape": [2], "id": n + 1} for n in range(60)]
    changes = {
        "over the limit of 67,108,864": {"manifest.json": b" " * (2**26 + 1)},
        "contents of": {"arrays/0.npy": bytes(2**26 + 2**24)},
        "does not match its shape": {"arrays/0.npy": huge_header.getvalue()},
        "20,000,000 values": {"manifest.json": json.dumps(head | {"content": doubling})},
        "damaged": {"manifest.json": "[" * 10**6},
    }
    paths = [packed(tmp_path / str(number), members | change) for number, change in enumerate(changes.values())]
    for cause, message in zip(
        changes, run_capped("cuefusion.persistence.model_file", "read_model", paths), strict=True
    ):
        assert cause in message


def test_a_full_disk_leaves_the_old_model_whole(model, content, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (tmp_path / "model").write_bytes(content)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ModelFileError, match="No space left"):
        FusionClassifier().fit(VIEWS["a"], LABELS).save(tmp_path / "model")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


def test_a_kill_leaves_the_old_file_whole(tmp_path):
    (tmp_path / "model").write_text("old")
    script = (
        "import os, sys; from cuefusion.runtime.output import replacing\n"
        "with replacing(sys.argv[1]) as file: file.write(b'new'); file.flush(); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "model"]).returncode == -signal.SIGKILL
    assert (tmp_path / "model").read_text() == "old"


def test_saving_keeps_links_and_permissions_and_spares_special_files(model, content, tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    model.save(tmp_path / "link")
    assert ((tmp_path / "private").read_bytes(), (tmp_path / "private").stat().st_mode & 0o777) == (content, 0o600)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ModelFileError, match="not an ordinary file"):
        model.save(tmp_path / "pipe")
