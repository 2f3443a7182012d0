"""LIBSVM text, ARFF and npz against other readers, and the limits on size."""

import gzip
import io
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.io import arff
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.svm import SVC

from kernsil.sim.data import read_data, read_model

X, Y = np.array([[0, 1.5, 0, 2], [0, 0, -3, 0], [0, 4, 5, 6]]), np.array([1, -1, 1])
ARFF = """% A comment
@RELATION 'a b'
@attribute 'first size' REAL
@attribute colour {red, 'dark, blue'}
@attribute class {"it's", no}
@data
1.5, 'dark, blue', no % remark
{0 2, 2 "it's"}
"""


def written(path, text):
    path.write_text(text)
    return path


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_text_keeps_its_columns(tmp_path, zero_based):
    model = SVC().fit(X, Y)
    dump_svmlight_file(X, Y, path := str(tmp_path / "data"), zero_based=zero_based, comment="made by a test")
    if zero_based:
        with pytest.raises(ValueError, match="first_index="):
            read_data(path, model)
    data = read_data(path, model, first_index=0 if zero_based else None)
    assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), Y.tolist())


def test_a_model_remembers_where_the_count_starts(tmp_path):
    data = read_data(written(tmp_path / "train", "+1 0:1 2:3\n-1 1: 2\n"))
    model = SVC().fit(pd.DataFrame(data.X, columns=data.feature_names), data.y)
    assert read_data(written(tmp_path / "test", "1:5\n"), model, labels=False).X.tolist() == [[0, 5, 0]]
    with pytest.raises(ValueError, match="line 2 has feature 3, and the model takes 0 to 2"):
        read_data(written(tmp_path / "test", "1 1:5\n1 3:1\n"), model)
    assert read_data(tmp_path / "train", features=5).X.shape == (2, 5)


def test_a_libsvm_model_widens_to_its_data(tmp_path):
    header = "svm_type nu_svr\nkernel_type rbf\ngamma 1\nnr_class 2\ntotal_sv 1\nrho 0\nSV\n"
    path = written(tmp_path / "data", "0 0:1 1:2 3:1\n")
    model = read_model(written(tmp_path / "model", header + "1 1:2 \n"), data=path)
    assert model.predict(read_data(path, model).X) == pytest.approx(np.exp(-2))


def test_arff(tmp_path):
    data = read_data(written(tmp_path / "data.arff", ARFF))
    assert data.feature_names == ("first size", "colour=red", "colour=dark, blue")
    assert (data.X.tolist(), data.y.tolist()) == ([[1.5, 0, 1], [2, 1, 0]], ["no", "it's"])


def test_npz(tmp_path):
    np.savez(path := tmp_path / "data.npz", X_test=X.reshape(3, 2, 2), y_test=Y * 1.0, other=["a", "b", "a"])
    data = read_data(f"{path}:test")
    assert (data.X.tolist(), data.y.tolist(), data.y.dtype) == (X.tolist(), Y.tolist(), np.int64)
    assert read_data(f"{path}:test", label="other").y.tolist() == ["a", "b", "a"]
    with pytest.raises(ValueError, match="no array X, only X_test"):
        read_data(path)
    np.savez(path, X=X[:, ::-1], y=Y, feature_names=list("dcba"))
    assert read_data(path, SVC().fit(pd.DataFrame(X, columns=list("abcd")), Y)).X.tolist() == X.tolist()
    for arrays, message in [({"X": X.astype(object)}, "allow_pickle"), ({"X": X * np.nan}, "NaN at row 0")]:
        np.savez(path, y=Y, **arrays)
        with pytest.raises(ValueError, match=message):
            read_data(path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("data", "1 1:2\n1 2000000000:1\n", "line 2: feature index 2,000,000,000 is over the limit"),
        ("data", "1 1000000:1\n" * 10_000, "line 151: 151 rows of 1,000,000 features are over the limit"),
        ("data", "1 1:2\n1 qid:3 1:1\n", "line 2: 'qid:3' is not index:number"),
        ("data", "1 1:2\n1 2 1:1\n", "line 2: '2' is not index:number"),
        ("data", "1 1:2\n1:1\n", "the label in line 2 is empty"),
        ("data.arff", ARFF.replace("1.5", "?"), r"row 7, column 'first size': '\?'"),
        ("data.arff", ARFF.replace("{0 2", "{2000000000 2"), "row 8: '2000000000 2' is not an attribute"),
        ("data.arff", ARFF.replace("1.5,", ""), "row 7: it has 2 cells for 3 attributes"),
        ("data.npz", "1,2,3", "not an .npz file"),
        ("data.xls", "", ".xls files are not read"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_take_little_memory(tmp_path, name, text, message):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            read_data(written(tmp_path / name, text))
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_an_npz_header_that_claims_too_much(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**9, 99)}
    )
    with zipfile.ZipFile(tmp_path / "data.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    with pytest.raises(ValueError, match="more than it holds"):
        read_data(tmp_path / "data.npz")


def test_an_endless_gzipped_line(tmp_path):
    (tmp_path / "data.csv.gz").write_bytes(gzip.compress(b"1," * 2**20) * 2000)
    with pytest.raises(ValueError, match="line 1 is over the limit"):
        read_data(tmp_path / "data.csv.gz")


def test_real_files_against_other_readers(data_dir):
    theirs = load_svmlight_file(data_dir / "heart_scale/heart_scale")
    ours = read_data(data_dir / "heart_scale/heart_scale")
    assert np.array_equal(ours.X, theirs[0].toarray()) and np.array_equal(ours.y, theirs[1])
    for name, label in (
        ("svmguide1/test.csv.gz", 0),
        ("letter/letter.csv.gz", 0),
        ("mfeat/mfeat-mor.csv.gz", -1),
    ):
        ours, theirs = read_data(data_dir / name, label=label), pd.read_csv(data_dir / name)
        assert ours.y.tolist() == theirs.pop(theirs.columns[label]).tolist()
        np.testing.assert_allclose(ours.X, theirs, rtol=1e-15)
    with gzip.open(path := data_dir / "cpusmall/cpusmall.arff.gz", "rt") as file:
        ours = read_data(path, regression=True)
        assert np.array_equal(np.c_[ours.X, ours.y], arff.loadarff(file)[0].tolist())
