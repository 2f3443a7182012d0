"""Test scores on public data, against those that scikit-learn reaches with the same parameters."""

import runpy

import numpy as np
import pandas as pd
import pytest
from sklearn import svm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from kernsil.algorithms import FDKM, SVC, SVR, GiniSVM
from kernsil.sim.data import read_data


def table(data_dir, name, **layout):
    data = read_data(data_dir / name / f"{name}.arff.gz", regression=name != "pendigits", **layout)
    return data.X, data.y


def score(model, X, y, train):
    return 100 * model.fit(X[train], y[train]).score(np.delete(X, train, axis=0), np.delete(y, train))


def test_usps(usps, usps_model):
    X, y, X_test, _ = usps
    assert (
        np.mean(usps_model.predict(X_test) == svm.SVC(gamma=1 / 32, C=10).fit(X, y).predict(X_test)) >= 0.998
    )


def test_svmguide1(data_dir):
    rows = np.vstack([pd.read_csv(data_dir / "svmguide1" / f"{part}.csv.gz") for part in ("train", "test")])
    model = make_pipeline(MinMaxScaler((-1, 1)), SVC(C=2, gamma=2))
    assert score(model, rows[:, 1:], rows[:, 0], slice(3089)) == pytest.approx(96.88, abs=0.3)


def test_letter(data_dir):
    frame = pd.read_csv(data_dir / "letter" / "letter.csv.gz")
    X, y = frame.iloc[:, 1:].to_numpy() / 7.5 - 1, frame.iloc[:, 0].to_numpy(str)
    assert score(SVC(C=16, gamma=2), X, y, slice(16000)) == pytest.approx(97.78, abs=0.3)


def test_pendigits(data_dir):
    X, y = table(data_dir, "pendigits")
    accuracy, gini = score(SVC(C=10, gamma=1), X / 100, y, slice(7494)), GiniSVM(C=10, gamma=1)
    assert accuracy == pytest.approx(98.40, abs=0.3)
    assert score(gini, X / 100, y, slice(7494)) == pytest.approx(accuracy, abs=1)
    assert len(gini.support_) < 7494 / 2
    np.testing.assert_allclose(gini.predict_proba(X[7494:] / 100).sum(axis=1), 1)


def test_abalone(data_dir):
    model = make_pipeline(StandardScaler(), SVR(C=10, gamma=0.1, epsilon=1))
    assert score(model, *table(data_dir, "abalone"), slice(3133)) == pytest.approx(56.46, abs=0.3)


def test_cpusmall(data_dir):
    model = make_pipeline(StandardScaler(), SVR(C=100, gamma=1 / 12, epsilon=2))
    assert score(model, *table(data_dir, "cpusmall"), np.arange(8192) % 4 != 3) == pytest.approx(
        95.78, abs=0.3
    )


def test_forward_decoding_helps_on_a_little_speech(data_dir, pytestconfig):
    frames = runpy.run_path(pytestconfig.rootpath / "benchmarks" / "fdkm_arctic.py")["frames"]
    data = dict(np.load(data_dir / "arctic" / "arctic.npz"))
    (X, y, lengths), (X_test, y_test, test_lengths) = frames(data, range(20)), frames(data, range(80, 110))
    X, X_test = X / X.std(axis=0), X_test / X.std(axis=0)
    static = GiniSVM().fit(X, y).score(X_test, y_test)
    gaps = np.where(np.random.default_rng(0).random(len(y)) < 0.2, None, y)
    assert FDKM().fit(X, y, lengths).score(X_test, y_test, test_lengths) >= static + 0.01
    assert FDKM().fit(X, gaps, lengths).score(X_test, y_test, test_lengths) > static
