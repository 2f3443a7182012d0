"""Pipelines as people write them score as in scikit-learn, and decide alike at 8 bits."""

import subprocess
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA, FastICA, KernelPCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.random_projection import SparseRandomProjection
from sklearn.svm import SVC, SVR, LinearSVC

from kernsil.algorithms import Expansion, sparsify, write_libsvm
from kernsil.rtl import generate
from kernsil.silicon import FixedMachine, quantize
from kernsil.sim import simulate

ROWS, MANY = make_classification(800, 10, n_informative=6, n_classes=3, class_sep=1.8, random_state=0)
X, NEW = np.split(ROWS * np.arange(1, 11) + 50, [300])
classes = pytest.mark.parametrize("y", [MANY[:300] == 1, MANY[:300]], ids=["two", "many"])
OVO = SVC(decision_function_shape="ovo")
EXACT = [
    [PCA(5), OVO],
    [PCA(5, whiten=True), MinMaxScaler(), OVO],
    [PCA(5, whiten=True), LinearSVC()],
    [PCA(7), SelectKBest(k=4), OVO],
    [SelectKBest(k=7), PCA(4), LogisticRegression()],
    [SimpleImputer(), VarianceThreshold(), RFE(LinearSVC(), n_features_to_select=5), OVO],
    [SelectFromModel(LogisticRegression()), SGDClassifier(random_state=0)],
    [TruncatedSVD(5), OVO],
    [FastICA(4, random_state=0), OVO],
    [SparseRandomProjection(8, random_state=0), OVO],
    [LinearDiscriminantAnalysis(), OVO],
    [make_column_transformer((PCA(2), [0, 1, 2]), (MinMaxScaler(), [8, 4]), remainder="passthrough"), OVO],
    [Nystroem(n_components=40, random_state=0), LinearSVC()],
    [PCA(6), Nystroem("poly", degree=2, n_components=15, random_state=0), StandardScaler(), LinearSVC()],
    [KernelPCA(8, kernel="rbf"), LogisticRegression()],
    [OneVsRestClassifier(LogisticRegression())],
    [linear_model.RidgeClassifier()],
]


def named(steps):
    return "-".join(type(step).__name__ for step in steps)


def fitted(steps, y):
    return clone(make_pipeline(StandardScaler(), *steps)).fit(X, y)


@classes
@pytest.mark.parametrize("steps", EXACT, ids=named)
def test_exact_pipelines(steps, y):
    ours = Expansion.of(theirs := fitted(steps, y))
    assert ours.decision_function(NEW) == pytest.approx(theirs.decision_function(NEW), abs=1e-8)
    assert (ours.predict(NEW) == theirs.predict(NEW)).all()
    assert np.mean(quantize(ours, X, 8).predict(NEW) == theirs.predict(NEW)) >= 0.98


@classes
@pytest.mark.filterwarnings("ignore:CalibratedClassifierCV is approximated")
@pytest.mark.parametrize("ensemble", [True, False])
@pytest.mark.parametrize("inner", [SVC(), LinearSVC(), make_pipeline(MinMaxScaler(), SVC())], ids=repr)
def test_calibrated_classifiers(inner, ensemble, y):
    theirs = fitted([CalibratedClassifierCV(inner, ensemble=ensemble)], y)
    assert np.mean(quantize(theirs, X, 8).predict(NEW) == theirs.predict(NEW)) >= 0.98


@pytest.mark.filterwarnings("error")
def test_probabilities_are_scikit_learns_or_absent():
    two, many = MANY[:300] == 1, MANY[:300]
    for last, y in [
        (LogisticRegression(), two),
        (SGDClassifier("log_loss", alpha=0.1, random_state=0), many),
        (CalibratedClassifierCV(SVC(), ensemble=False), two),
        (CalibratedClassifierCV(LinearSVC(), ensemble=False), many),
    ]:
        theirs = fitted([last], y)
        assert Expansion.of(theirs).predict_proba(NEW) == pytest.approx(theirs.predict_proba(NEW), abs=1e-9)
    theirs = fitted([CalibratedClassifierCV(SVC(), ensemble=False, method="isotonic")], two)
    assert (Expansion.of(theirs).predict(NEW) == theirs.predict(NEW)).all()
    with pytest.warns(UserWarning, match="approximated.* of decisions are scikit-learn's"):
        averaged = Expansion.of(fitted([CalibratedClassifierCV(SVC())], two))
    for model in (averaged, Expansion.of(fitted([LogisticRegression()], many))):
        with pytest.raises(ValueError, match="gives no probabilities"):
            model.predict_proba(NEW)


def test_a_step_that_cannot_be_folded_runs_in_encode(tmp_path):
    assert "encode" not in str(quantize(fitted([PCA(4), LinearSVC()], MANY[:300]), X).report)
    theirs = fitted([PCA(4), SVC()], MANY[:300])
    quantize(theirs, X).save(tmp_path / "fixed.npz")
    fixed = FixedMachine.load(tmp_path / "fixed.npz")
    assert "runs in encode" in str(fixed.report) and "projects 10 features on 4" in str(fixed.report)
    assert fixed.encode(NEW).shape == (len(NEW), 4)
    assert simulate(fixed, NEW, theirs.predict(NEW), chip="ideal", dies=1).mean >= 0.98
    assert np.mean(sparsify(theirs, X, budget=0.5).predict(NEW) == theirs.predict(NEW)) >= 0.98
    with pytest.raises(ValueError, match="first projects 10 features on 4"):
        write_libsvm(theirs, tmp_path / "model", tmp_path / "range")


@pytest.mark.parametrize("step", [PCA(4), SelectKBest(k=4)], ids=repr)
def test_the_c_header_encodes_through_the_step(need, tmp_path, step):
    need("g++")
    fixed = quantize(fitted([step, SVC()], MANY[:40].repeat(8)[:300]), X, 16)
    generate(fixed, tmp_path, name="k")
    (tmp_path / "main.cpp").write_text("""
        #include <stdio.h>
        #include "k.h"
        int main() {
            double raw[K_RAW_FEATURES];
            k_code_t codes[K_FEATURES];
            while (fread(raw, sizeof raw, 1, stdin))
                k_encode(raw, codes), fwrite(codes, sizeof codes, 1, stdout);
        }""")
    subprocess.run(["g++", "-O2", "-Wall", "-Werror", "main.cpp"], cwd=tmp_path, check=True)
    codes = subprocess.run(tmp_path / "a.out", input=NEW.tobytes(), capture_output=True, check=True).stdout
    assert np.array_equal(np.frombuffer(codes, np.uint16).reshape(-1, 4), fixed.encode(NEW))


def test_columns_that_a_pipeline_drops_are_not_needed():
    frame = pd.DataFrame(X).add_prefix("x").assign(note="text")
    columns = make_column_transformer((StandardScaler(), ["x3", "x1"]), ("passthrough", ["x7"]))
    theirs = make_pipeline(columns, SVR()).fit(frame, X[:, 3])
    assert Expansion.of(theirs).predict(frame[["x7", "x3", "x1"]]) == pytest.approx(theirs.predict(frame))


def test_a_class_of_zero_weight():
    with pytest.raises(ValueError, match="a class of this SVC had zero weight"):
        Expansion.of(SVC().fit(X, MANY[:300], sample_weight=MANY[:300] > 0))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_constant_column_far_from_zero():
    rows, y = np.c_[ROWS[:40, :2], np.full(40, 700_000.0)], ROWS[:40, 0]
    for theirs in (SVR(gamma=0.5).fit(rows, y), make_pipeline(StandardScaler(), SVR()).fit(rows, y)):
        assert Expansion.of(theirs).predict(rows) == pytest.approx(theirs.predict(rows), abs=1e-9)
    theirs = SVR(kernel="linear", max_iter=1000).fit(rows, y)
    with pytest.warns(UserWarning, match="scikit-learn's sums round"):
        ours = Expansion.of(theirs)
    exactly = np.vectorize(Fraction, otypes=[object])
    truth = exactly(rows) @ exactly(theirs.support_vectors_).T @ exactly(theirs.dual_coef_[0])
    assert ours.predict(rows) == pytest.approx(truth.astype(float) + theirs.intercept_, abs=1e-9)
