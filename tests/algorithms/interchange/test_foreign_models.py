"""A model from another library's file, or from bare arrays, gives that library's answers."""

import gzip
import pickle
from pathlib import Path

import cv2
import joblib
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from liblinear import liblinearutil
from libsvm import svmutil
from scipy import sparse
from scipy.io import savemat
from skl2onnx import to_onnx
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, Normalizer, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, OneClassSVM

from kernsil.algorithms import from_arrays
from kernsil.algorithms.kernels import Gaussian
from kernsil.sim import read_model

rng = np.random.default_rng(0)
X, NEW = (rng.random((n, 4)).astype(np.float32) * np.float32([1, 2, 3, 1]) for n in (90, 200))
VALUES = np.sin(2 * X[:, 0]) + X[:, 1] - 0.5 * X[:, 2]
RANKS = (VALUES + rng.normal(0, 0.3, len(X))).argsort().argsort()
LABELS = {"two": np.array([7, 3])[RANKS // 45], "many": np.array([9, 2, 5, -1])[RANKS // 23]}
classes = pytest.mark.parametrize("y", LABELS.values(), ids=LABELS)


def assert_same(path, theirs, **options):
    ours, theirs = read_model(path, **options).predict(NEW), np.ravel(theirs)
    assert len(set(theirs)) > 1
    assert ours == pytest.approx(theirs, abs=1e-4) if ours.dtype.kind == "f" else (ours == theirs).all()


@pytest.mark.parametrize("how", [0, 2, 5, "zlib", "gzip", "bz2", "xz", "lzma"])
def test_pickles(tmp_path, how):
    model, path = make_pipeline(StandardScaler(), SVC()).fit(X, LABELS["many"]), tmp_path / "model.sav"
    joblib.dump(model, path, how) if isinstance(how, str) else path.write_bytes(pickle.dumps(model, how))
    with pytest.raises(ValueError, match=r"can run any code.* trust_pickle=True"):
        read_model(path)
    assert_same(path, model.predict(NEW), trust_pickle=True)


def test_a_pickle_runs_only_when_trusted(tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (path := tmp_path / "model.xml").write_bytes(pickle.dumps({"model": Marker()}))
    with pytest.raises(ValueError, match="trust_pickle"):
        read_model(path)
    assert not (tmp_path / "ran").exists()
    with pytest.raises(ValueError, match="holds a dict"):
        read_model(path, trust_pickle=True)
    assert (tmp_path / "ran").exists()


def exported(path, model, rows=X):
    """The model's answers from onnxruntime, having written it to `path`."""
    path.write_bytes(to_onnx(model, rows[:1]).SerializeToString())
    session = onnxruntime.InferenceSession(path.read_bytes())
    feeds = [NEW] if len(session.get_inputs()) == 1 else np.hsplit(NEW, 4)
    return session.run(None, {each.name: x for each, x in zip(session.get_inputs(), feeds, strict=True)})[0]


ONNX_CLASSIFIERS = [
    *(SVC(kernel=kernel, C=5, coef0=0.5, gamma=0.3) for kernel in ("linear", "poly", "rbf")),
    SVC(kernel="sigmoid", gamma=0.05, C=20),
    NuSVC(),
    LinearSVC(),
    LogisticRegression(),
    SGDClassifier(random_state=0),
    make_pipeline(StandardScaler(), SVC()),
    make_pipeline(MinMaxScaler(), SelectKBest(k=3), PCA(2, whiten=True), SVC()),
]


@pytest.mark.parametrize("y", [*LABELS.values(), LABELS["two"].astype(str)], ids=[*LABELS, "words"])
@pytest.mark.parametrize("model", ONNX_CLASSIFIERS, ids=lambda model: type(model).__name__)
def test_onnx_classifiers(tmp_path, model, y):
    assert_same(path := tmp_path / "model", exported(path, clone(model).fit(X, y)))


@pytest.mark.parametrize(
    "model", [SVR(), SVR(kernel="linear"), LinearSVR(max_iter=10**5), Ridge(), OneClassSVM()], ids=repr
)
def test_onnx_regressors(tmp_path, model):
    model = make_pipeline(StandardScaler(), model).fit(X, VALUES)
    assert_same(path := tmp_path / "model.onnx", exported(path, model))


def test_onnx_with_an_input_for_each_column(tmp_path):
    frame = pd.DataFrame(X, columns=list("abcd"))
    columns = make_column_transformer((StandardScaler(), ["c", "a"]), ("passthrough", ["b", "d"]))
    model = make_pipeline(columns, SVC()).fit(frame, LABELS["many"])
    assert_same(path := tmp_path / "model.onnx", exported(path, model, frame))
    assert read_model(path).feature_names == tuple("abcd")
    exported(path, make_pipeline(Normalizer(), SVC()).fit(X, LABELS["two"]))
    with pytest.raises(ValueError, match="its Normalizer node: it cannot be mapped"):
        read_model(path)


def opencv(path, kind, kernel, y):
    svm = cv2.ml.SVM_create()
    svm.setType(getattr(cv2.ml, f"SVM_{kind}"))
    svm.setKernel(getattr(cv2.ml, f"SVM_{kernel}"))
    gamma = 0.05 if kernel == "SIGMOID" else 0.4
    for name, value in {"C": 9, "Gamma": gamma, "Coef0": 0.1, "Degree": 2, "Nu": 0.4, "P": 0.1}.items():
        getattr(svm, f"set{name}")(value)
    svm.train(X, cv2.ml.ROW_SAMPLE, y.astype(np.float32 if "SVR" in kind else np.int32))
    svm.save(str(path))
    return svm.predict(NEW)[1]


@classes
@pytest.mark.parametrize("suffix", ["xml", "yml", "json", "yaml.gz"])
@pytest.mark.parametrize("kernel", ["LINEAR", "POLY", "RBF", "SIGMOID", "CHI2", "INTER"])
def test_opencv_classifiers(tmp_path, kernel, suffix, y):
    assert_same(path := tmp_path / f"svm.{suffix}", opencv(path, "C_SVC", kernel, y))
    assert read_model(path).groups.fan_out == len(set(y)) - 1


@pytest.mark.parametrize("kernel", ["LINEAR", "RBF"])
@pytest.mark.parametrize("kind", ["NU_SVC", "ONE_CLASS", "EPS_SVR", "NU_SVR"])
def test_opencvs_other_types(tmp_path, kind, kernel):
    y = VALUES if "SVR" in kind else LABELS["many"]
    assert_same(path := tmp_path / "svm.yml", opencv(path, kind, kernel, y))


@classes
@pytest.mark.parametrize("options", ["-s 0", "-s 1 -B 2", "-s 4 -B 1", "-s 5 -B 1", "-s 11 -B 1", "-s 21"])
def test_liblinear(tmp_path, options, y):
    model = liblinearutil.train(y.tolist(), X.tolist(), f"-q {options}")
    liblinearutil.save_model(str(path := tmp_path / "model"), model)
    assert_same(path, liblinearutil.predict([], NEW.tolist(), model, "-q")[0])
    wider = read_model(path, features=6)
    assert wider.scores(np.c_[NEW, NEW[:, :2]]) == pytest.approx(read_model(path).scores(NEW))
    if options == "-s 0":
        theirs = np.array(liblinearutil.predict([], NEW.tolist(), model, "-q -b 1")[2])
        order = [model.get_labels().index(label) for label in wider.classes]
        assert read_model(path).predict_proba(NEW) == pytest.approx(theirs[:, order])


def matlab_struct(svm):
    """What LIBSVM's MATLAB interface returns: doubles in columns, and sparse support vectors."""
    n, param, classifies = svm.nr_class, svm.param, svm.param.svm_type < 2
    columns = {
        "Parameters": [param.svm_type, param.kernel_type, param.degree, param.gamma, param.coef0],
        "nr_class": [n],
        "totalSV": [svm.l],
        "rho": svm.rho[: n * (n - 1) // 2],
        "Label": svm.get_labels() if classifies else [],
        "nSV": svm.nSV[:n] if classifies else [],
        "ProbA": [],
    }
    support = sparse.csc_matrix([[row.get(i, 0.0) for i in range(1, 5)] for row in svm.get_SV()])
    fields = {name: np.array(values, float).reshape(-1, 1) for name, values in columns.items()}
    return fields | {"sv_coef": np.array(svm.get_sv_coef()), "SVs": support}


@classes
@pytest.mark.parametrize("options", ["-c 9", "-t 1 -d 2 -r 1", "-t 0", "-s 2", "-s 3 -t 3"])
def test_libsvms_matlab_struct(tmp_path, options, y):
    svm = svmutil.svm_train(y.tolist(), X.tolist(), f"-q {options}")
    theirs = svmutil.svm_predict([], NEW.tolist(), svm, "-q")[0]
    for variables in ({"X": X, "mine": matlab_struct(svm)}, matlab_struct(svm)):
        savemat(path := tmp_path / "model.mat", variables, do_compression=True)
        assert_same(path, theirs)


@pytest.mark.parametrize("seed", range(30))
def test_arrays_of_any_number_of_classes(seed):
    rng, n = np.random.default_rng(seed), 2 + seed % 6
    y = rng.permutation(np.arange(len(X)) % n)
    rows = X + rng.choice([0, 1, 4]) * rng.normal(size=(n, 4))[y]
    svc = SVC(C=rng.choice([0.1, 1, 100]), gamma=0.3, decision_function_shape="ovo").fit(rows, y + 10)
    arrays, kernel = (svc.support_vectors_, svc.dual_coef_, svc.intercept_), Gaussian(np.array(0.3))
    try:
        model = from_arrays(*arrays, kernel=kernel, classes=svc.classes_)
    except ValueError as error:
        assert "give n_support=" in str(error) and np.ptp(np.abs(svc.dual_coef_[svc.dual_coef_ != 0])) < 0.1
        model = from_arrays(*arrays, kernel=kernel, classes=svc.classes_, n_support=svc.n_support_)
    assert model.decision_function(rows) == pytest.approx(svc.decision_function(rows), abs=1e-9)
    assert (model.predict(rows) == svc.predict(rows)).all()


def test_arrays_of_values_and_refusals():
    svr = SVR(kernel="linear").fit(X, VALUES)
    support, coef, bias = svr.support_vectors_, svr.dual_coef_[0], svr.intercept_[0]
    assert from_arrays(support, coef, bias, kernel="linear").predict(NEW) == pytest.approx(svr.predict(NEW))
    for arguments, options, message in [
        ((support, coef[1:], bias), {}, "needs a column for each"),
        ((support, coef, [1, 2]), {}, "intercept has 2 entries"),
        ((support, coef, bias), {"classes": [1, 2, 3]}, "classes must be 2 different labels"),
        ((support, coef, bias), {"kernel": "rbf"}, "must hold its parameters"),
        ((support, coef, bias), {"kernel": Gaussian()}, "give a number"),
    ]:
        with pytest.raises(ValueError, match=message):
            from_arrays(*arguments, **{"kernel": "linear"} | options)


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b"\x89PNG\r\n", b"<html></html>", b"1 1:2\n"])
def test_another_kind_of_file_gets_the_list(tmp_path, content):
    (tmp_path / "model").write_bytes(content)
    (tmp_path / "model.gz").write_bytes(gzip.compress(content))
    for name in ("model", "model.gz"):
        with pytest.raises(
            ValueError, match=r"LIBSVM, LIBLINEAR, ONNX, OpenCV.* MATLAB.* pickle.*from_arrays"
        ):
            read_model(tmp_path / name)


def test_a_truncated_file_is_refused_by_name(tmp_path):
    y = LABELS["many"]
    opencv(tmp_path / "svm.xml", "C_SVC", "RBF", y)
    opencv(tmp_path / "svm.yml", "C_SVC", "RBF", y)
    exported(tmp_path / "svm.onnx", SVC().fit(X, y))
    joblib.dump(SVC().fit(X, y), tmp_path / "svm.pkl")
    liblinearutil.save_model(str(tmp_path / "linear"), liblinearutil.train(y.tolist(), X.tolist(), "-q"))
    savemat(tmp_path / "svm.mat", {"model": matlab_struct(svmutil.svm_train(y.tolist(), X.tolist(), "-q"))})
    for path in tmp_path.iterdir():
        whole = path.read_bytes()
        for share in (0.1, 0.5, 0.9, 0.99):
            path.write_bytes(whole[: int(share * len(whole))])
            with pytest.raises(ValueError, match=path.name):
                read_model(path, trust_pickle=True)
