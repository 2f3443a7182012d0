"""Commands warn of a useless model, take other libraries' files, and leave users' own files alone."""

import shlex
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from kernsil.algorithms import Expansion, write_libsvm
from kernsil.cli import main

STUDY = (
    'version = 1\nmodel = "{}"\ndata = "test.csv"\ncalibrate = "train.csv"\ndies = 1\n[grid]\nbits = [4]\n'
)
rng = np.random.default_rng(0)


@pytest.fixture
def warned(run, capsys):
    """What a command that succeeds writes on stderr."""

    def command(line):
        capsys.readouterr()
        assert main(shlex.split(line)) == 0
        return capsys.readouterr().err

    return command


def table(X, y, name="data.csv"):
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(name, index=False)


def test_a_good_model_draws_no_warning(warned):
    assert not warned("train train.csv -o m.npz --cv 3 -C 1,10 --gamma 1 --test test.csv")
    assert not warned("quantize m.npz train.csv -o f.npz") + warned("predict f.npz test.csv")


def test_one_class_for_all_rows(warned):
    table(rng.normal(size=(120, 2)), np.where(np.arange(120) % 12, "ok", "fault"))
    for line in ("train data.csv -o m.npz", "predict m.npz data.csv", "quantize m.npz data.csv -o f.npz"):
        assert warned(line).count("gives one class, 'ok', for all 120 rows") == 1
    # This one knows its training rows by heart, and names no fault among others.
    assert "cross-validation chose" in warned("train data.csv -o m.npz --cv 3 -C 100 --gamma 1e5")


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_a_forgotten_range_file(warned, kernel):
    y = np.arange(100) % 2
    X = (rng.normal(size=(100, 3)) + y[:, None]) * [40, 300, 5] + [500, 400, 70]
    write_libsvm(make_pipeline(MinMaxScaler((-1, 1)), SVC(kernel=kernel)).fit(X, y), "m.svm", "m.range")
    dump_svmlight_file(X, y, "raw.txt", zero_based=False)
    for line in ("predict m.svm raw.txt", "quantize m.svm raw.txt -o f.npz"):
        assert warned(line).count("far from every support vector") == 1
        assert "--range" in warned(line) and not warned(f"{line} --range m.range")


@pytest.mark.parametrize(
    "y", [150 + np.arange(600) // 4, rng.integers(10**5, size=40), rng.poisson(9, 900) ** 3]
)
def test_a_quantity_is_not_taken_for_classes(run, y):
    y = y + rng.integers(0, 9, len(y))
    table(rng.normal(size=(len(y), 2)), y)
    refusal = run("train data.csv -o m.npz", 2)
    assert all(part in refusal for part in ("column 'y'", "regression", "--machine svr", "--all-classes"))
    run("train data.csv -o m.npz --machine svr")


@pytest.mark.parametrize(("y", "flag"), [(np.arange(500) % 100, ""), (7 * np.arange(30), "--all-classes")])
def test_many_real_classes(run, y, flag):
    table(rng.normal(size=(len(y), 2)), y)
    assert run(f"train data.csv -o m.npz --set multi_class=ovr --json {flag}")["classes"] == sorted(set(y))


def test_arff_weights_are_sample_weights(run):
    X, y, weights = rng.normal(size=(40, 2)), np.arange(40) % 2, rng.integers(1, 5, 40)
    rows = "".join(f"{a},{b},{label},{{{w}}}\n" for (a, b), label, w in zip(X, y, weights, strict=True))
    Path("w.arff").write_text("@attribute a real\n@attribute b real\n@attribute y {0,1}\n@data\n" + rows)
    run("train w.arff -o m.npz --scale none --gamma 1")
    theirs = SVC(gamma=1).fit(X, y, sample_weight=weights).decision_function(X)
    assert Expansion.load("m.npz").decision_function(X) == pytest.approx(theirs, abs=5e-3)
    run("train w.arff -o m.npz -C 1,2")
    assert "weights, which GaussianProcess cannot take" in run("train w.arff -o m.npz --machine gp", 2)


@pytest.mark.parametrize(
    "line",
    [
        "predict m.pkl test.csv",
        "quantize m.pkl train.csv -o f.npz",
        "sparsify m.pkl train.csv -o s.npz --budget 0.5",
        "sweep study.toml -o out --jobs 1",
        "search m.pkl test.csv --chip ideal --vary bits=6 --dies 1 --max-loss 0.5 --jobs 1",
    ],
)
def test_a_pickle_in_each_command(run, wine, line):
    rows = wine[0]
    pipeline = make_pipeline(StandardScaler(), PCA(5), SVC()).fit(rows.iloc[:, :-1], rows["target"])
    joblib.dump(pipeline, "m.pkl")
    Path("study.toml").write_text(STUDY.format("m.pkl"))
    assert "give --trust-pickle" in run(line, 2)
    run(f"{line} --trust-pickle")
    assert "kernsil quantize" in run("simulate m.pkl test.csv", 2)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("sweep study.toml --jobs 1", "results.csv"),
        ("sweep study.toml --jobs 1", "report.html"),
        ("search model.npz test.csv", "chosen.toml"),
        ("verilog fixed.npz --name top", "top.v"),
        ("demo", "train.csv"),
    ],
)
def test_a_users_own_file_is_not_overwritten(run, line, name):
    Path("study.toml").write_text(STUDY.format("model.npz"))
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    assert f"{name} would be overwritten" in run(f"{line} -o out", 2)
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {name: "mine"}


@pytest.mark.parametrize("fails_at", [0, 3, 12])
def test_a_failed_export_leaves_the_earlier_core(run, monkeypatch, fails_at):
    def contents():
        return {path.name: path.read_bytes() for path in Path("core").iterdir()}

    run("verilog fixed.npz -o core --lanes 1")
    run("quantize model.npz train.csv -o other.npz --bits 5")
    before, count, replace = contents(), iter(range(999)), Path.replace

    def failing(source, target):
        if Path("core") in (source.parent, Path(target).parent) and next(count) == fails_at:
            raise OSError("No space left on device")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    assert "No space" in run("verilog other.npz -o core --lanes 2", 2)
    assert contents() == before
