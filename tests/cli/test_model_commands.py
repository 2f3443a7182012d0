"""train, sparsify, quantize, predict and export, against the library and scikit-learn."""

import csv
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import is_regressor
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from kernsil import algorithms
from kernsil.algorithms import Expansion
from kernsil.algorithms.kernels import VectorKernel
from kernsil.algorithms.machines.named_kernels import kernel_classes
from kernsil.silicon import FixedMachine, quantize
from kernsil.silicon.spec.parts import PARTS
from kernsil.sim.training import MACHINES

KERNELS = [name.replace("_", "-") for name, cls in kernel_classes().items() if issubclass(cls, VectorKernel)]


def split(table):
    return table.drop(columns="target"), table["target"]


@pytest.mark.parametrize(
    ("options", "peer"),
    [
        ("-C 3 --gamma .5", make_pipeline(MinMaxScaler(), SVC(C=3, gamma=0.5))),
        ("--scale none", make_pipeline(SVC())),
        (
            "--scale standard --kernel poly --degree 2 --coef0 1 --set class_weight=balanced",
            make_pipeline(StandardScaler(), SVC(kernel="poly", degree=2, coef0=1, class_weight="balanced")),
        ),
    ],
)
def test_train_agrees_with_scikit_learn(run, wine, options, peer):
    result = run(f"train train.csv -o m.npz --test test.csv --json --set tol=1e-7 {options}")
    peer.set_params(svc__tol=1e-7, svc__decision_function_shape="ovo").fit(*split(wine[0]))
    X, y = split(wine[1])
    np.testing.assert_allclose(
        Expansion.load("m.npz").decision_function(X), peer.decision_function(X), atol=1e-3
    )
    assert run("predict m.npz test.csv").splitlines() == peer.predict(X).tolist()
    assert result["test"] == pytest.approx(peer.score(X, y))


def test_cross_validation_agrees_with_scikit_learn(run, wine):
    result = run("train train.csv -o m.npz -C 0.1,0.3,5 --gamma 0.01,0.1 --cv 3 --json")
    grid, folds = (
        {"svc__C": [0.1, 0.3, 5], "svc__gamma": [0.01, 0.1]},
        StratifiedKFold(3, shuffle=True, random_state=0),
    )
    peer = GridSearchCV(make_pipeline(MinMaxScaler(), SVC()), grid, cv=folds).fit(*split(wine[0]))
    assert {f"svc__{name}": value for name, value in result["chosen"].items()} == peer.best_params_
    assert result["validation"] == pytest.approx(peer.best_score_)
    assert Expansion.load("m.npz").kernel.gamma == result["chosen"]["gamma"]
    assert set(run("train train.csv -o m.npz --cv 2 --json")["chosen"]) == {"C", "gamma"}


@pytest.mark.parametrize("machine", sorted(set(MACHINES) - {"pca"}))
def test_every_machine_is_the_librarys(run, wine, machine):
    estimator = getattr(algorithms, MACHINES[machine])(**{"ridge": {"kernel": "rbf"}}.get(machine, {}))
    label, options = ("hue", "--label hue --ignore target") if is_regressor(estimator) else ("target", "")
    result = run(f"train train.csv -o m.npz --machine {machine} {options} --test test.csv --json")
    train, test = ((table.drop(columns=[label, "target"]), table[label]) for table in wine)
    assert result["metric"] == ("r2" if is_regressor(estimator) else "accuracy")
    assert result["test"] == pytest.approx(make_pipeline(MinMaxScaler(), estimator).fit(*train).score(*test))


def test_projections(run):
    run("train train.csv -o m.npz --machine pca --set n_components=2")
    assert np.loadtxt(run("predict m.npz test.csv").splitlines(), delimiter=",").shape == (89, 2)


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_vector_kernel_trains(run, kernel):
    assert kernel in " ".join(run("train --help").replace("│", "").split())
    options = "--gamma 0.1" * (kernel == "sigmoid")
    assert run(f"train train.csv -o m.npz --kernel {kernel} {options} -C 10 --json")["training"] > 0.9
    assert type(Expansion.load("m.npz").kernel) is kernel_classes()[kernel.replace("-", "_")]
    assert len(run("predict m.npz test.csv").splitlines()) == 89


def test_several_kernels_are_summed(run):
    run("train train.csv -o m.npz --kernel linear --kernel gaussian --gamma 2")
    assert Expansion.load("m.npz").kernel.kernels[1].gamma == 2


def test_quantize(run, wine):
    run("quantize model.npz train.csv -o f.npz --bits 5 --support-bits 6 --kernel-bits 11 --coef-bits 9")
    X, new = split(wine[0])[0], split(wine[1])[0]
    fixed = quantize(Expansion.load("model.npz"), X, 5, support_bits=6, kernel_bits=11, coef_bits=9)
    assert np.array_equal(FixedMachine.load("f.npz").scores(new), fixed.scores(new))
    assert run("predict f.npz test.csv").splitlines() == fixed.predict(new).tolist()
    assert run("quantize fixed.npz train.csv -o f.npz --json")["bits"] == 8
    chosen = run("quantize model.npz train.csv -o f.npz --error 0.05 --coef-bits 12 --json")
    assert chosen["bits"] < 8 and chosen["coef_bits"] == 12 and chosen["relative_error"] <= 0.05


def test_sparsify(run):
    assert run("sparsify model.npz train.csv -o s.npz --budget 12 --json")["agreement"] > 0.95
    assert Expansion.load("s.npz").n_support <= 12


def test_a_spreadsheets_table_gives_the_clean_result(run, wine):
    text = wine[1].iloc[:, ::-1].to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    Path("sheet.csv").write_bytes(f"Weine 2024;;\r\n\r\n{text}".encode("utf-8-sig"))
    assert run("predict fixed.npz sheet.csv") == run("predict fixed.npz test.csv")


def test_labels_stay_text_in_csv(run, wine):
    run("train train.csv -o m.npz --machine logistic")
    run("predict m.npz test.csv --scores --probabilities -o out.csv")
    text = Path("out.csv").read_text("utf-8")
    assert run("predict m.npz test.csv --scores --probabilities") == text
    header, *rows = csv.reader(text.splitlines())
    assert {row[0] for row in rows} == {"*/ endmodule", "'=1+1", "<script>[/b]é"}
    model = Expansion.load("m.npz")
    assert header[-3:] == [f"probability {label}" for label in model.classes]
    assert np.array_equal(np.array(rows)[:, -3:].astype(float), model.predict_proba(split(wine[1])[0]))


def test_export_runs_in_libsvm_and_reads_back(run, wine, need):
    need("svm-scale", "svm-predict")
    assert "--number-classes" in run("export model.npz -o m.svm", 2)
    classes = run("export model.npz -o m.svm --number-classes --json")["classes"]
    rows = (" ".join(f"{i}:{x}" for i, x in enumerate(row, 1)) for row in split(wine[1])[0].to_numpy())
    Path("raw").write_text("".join(f"0 {row}\n" for row in rows))
    subprocess.run(
        "svm-scale -r m.svm.range raw >scaled && svm-predict scaled m.svm out", shell=True, check=True
    )
    theirs = Path("out").read_text()
    assert [classes[int(number)] for number in theirs.split()] == run(
        "predict model.npz test.csv"
    ).splitlines()
    assert run("predict m.svm raw --range m.svm.range") == theirs
    assert run("predict m.svm test.csv --range m.svm.range") == theirs


def test_other_peoples_libsvm_files(run, data_dir):
    files = data_dir / "libsvm_files"
    run(f"quantize {files}/arduino_poly.model {files}/arduino_raw.txt --range {files}/arduino.range -o f.npz")
    assert run(f"simulate f.npz {files}/arduino_raw.txt --chip ideal --dies 1 --json")["float"] == 0.9
    found = run(
        f"predict {files}/ffsvm_nusvc_rbf_prob.model {files}/ffsvm_problem.txt --probabilities --json"
    )
    theirs = np.loadtxt(files / "ffsvm_nusvc_rbf_prob.predicted", skiprows=1)
    np.testing.assert_allclose(found["probabilities"], theirs[:, 1:], atol=1e-6)


def test_a_users_effect_comes_from_a_file(run):
    Path("mine.py").write_text(
        "from kernsil.silicon import Effect, Key\n"
        "class Shift(Effect, name='shift'):\n"
        "    cells = Key('line.shift', 0.0)\n"
        "    def on_lines(self, lines): lines.offset += self.cells\n"
    )
    line = "simulate fixed.npz test.csv --chip ideal --set line.shift=1 --dies 1 --engine reference"
    assert "unknown chip key 'line.shift'" in run(line, 2)
    assert "\n  shift " in run(f"--parts mine.py {line} --error-budget")
    assert "absent.py" in run(f"--parts absent.py {line}", 2)
    del PARTS["shift"]
