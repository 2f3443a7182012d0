import csv
import json

import numpy as np
import pandas as pd
import pytest

from kernsil.algorithms import sparsify
from kernsil.silicon import Chip, model_cost, quantize
from kernsil.sim import read_results, run_study, simulate, summarize, sweep
from kernsil.sim.studies import sweep as module
from kernsil.sim.studies.grids import points_of
from kernsil.sim.studies.tables import csv_text

pytestmark = pytest.mark.filterwarnings("ignore:the fixed-point")


@pytest.fixture
def run(model, digits):
    def run(grid, **changes):
        shared = {"model": model, "X": digits[2][:60], "y": digits[3][:60], "calibrate": digits[0][:300]}
        return sweep(**shared | {"grid": grid, "dies": 2, "jobs": 1} | changes)

    return run


@pytest.fixture
def simulated(monkeypatch):
    """The points that were really run."""
    calls, real = [], module.simulate_lot
    monkeypatch.setattr(module, "simulate_lot", lambda *a, **k: calls.append(a) or real(*a, **k))
    return calls


def test_a_point_is_what_the_steps_give_by_hand(run, model, digits):
    table = run(
        {"n_support": [80], "bits": np.arange(3, 5), "adc.range": [(0, 64)], "adc": {"bits": [4, 5]}}, seed=3
    )
    X, X_test = digits[0][:300], digits[2][:60]
    fixed = quantize(sparsify(model, X, budget=80), X, bits=4)
    chip = Chip.load("typical").replace({"adc.range": (0, 64), "adc.bits": 4})
    result, rows = (
        simulate(fixed, X_test, digits[3][:60], chip=chip, dies=2, seed=3),
        table.query("point == 2"),
    )
    assert len(table) == 8 and table.attrs["grid"] == ["n_support", "bits", "adc.range", "adc.bits"]
    assert (
        rows.score.tolist() == result.dies.tolist()
        and rows.score_error.tolist() == result.score_error.tolist()
    )
    assert set(rows.energy_pj) == {model_cost(fixed, chip, X_test).energy_pj}
    assert set(rows.float_score) == {np.mean(model.predict(X_test) == digits[3][:60])}  # of the whole model
    assert set(table.seed) == {3} and "numpy" in table.versions[0]
    summary = summarize(table, threshold=result.dies.max()).iloc[2]
    assert summary["mean"] == result.mean and summary["yield"] == result.yield_at(result.dies.max()).share


def test_recovery_is_a_setting(run, noisy):
    mean = summarize(run({"bits": 4, "recovery": ["none", "noise_aware", "refit"]}, chip=noisy, dies=4))[
        "mean"
    ]
    assert mean[0] < min(mean[1], mean[2])


def test_failed_points_keep_the_rest_and_the_file_gives_the_table_back(run, tmp_path):
    table = run([{"bits": [3, 99]}, {"input.modulation_bits": 2}, {"chip": "ideal"}], out=tmp_path)
    errors = summarize(table).error
    assert [bool(error) for error in errors] == [False, True, True, False]
    assert "bits must be" in errors[1] and "cannot apply" in errors[2]
    pd.testing.assert_frame_equal(read_results(tmp_path), table, check_exact=True)
    with pytest.raises(ValueError, match=r"every point failed.*unknown chip key 'adc.bitz'"):
        run({"adc.bitz": [3]}, out=tmp_path)
    assert len(read_results(tmp_path)) == len(table)


def test_only_new_and_damaged_points_are_run_again(run, simulated, tmp_path):
    first = run({"bits": [2, 3]}, out=tmp_path)
    next((tmp_path / "points").iterdir()).write_text('[{"die": ')
    second = run({"bits": [2, 3, 4]}, out=tmp_path)
    assert len(simulated) == 2 + 2
    pd.testing.assert_frame_equal(second[:4], first, check_exact=True)


def test_no_change_reuses_a_stale_point(run, simulated, model, digits, tmp_path, monkeypatch):
    changes = [
        {},
        {"seed": 1},
        {"dies": 3},
        {"chip": Chip.load("typical").replace({"cost.cell_fj": 2})},
        {"X": digits[2][:60] + 1e-9},
        {"y": digits[3][1:61]},
        {"calibrate": digits[0][:299]},
        {"model": sparsify(model, digits[0][:300], budget=50)},
    ]
    for change in changes * 2:
        run({"bits": 2}, out=tmp_path, **change)
    assert len(simulated) == len(changes)
    monkeypatch.setattr("kernsil.sim.studies.study.versions", lambda: "newer")
    run({"bits": 2}, out=tmp_path)
    assert len(simulated) == len(changes) + 1


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"a": range(101), "b": range(100)}, "10,100 points"),
        ({"a": range(10**12)}, "more than 10,000"),
        ({"a": []}, "no values for a"),
        ({"a": [object()]}, "not a object"),
        ("bits", "a grid maps keys"),
    ],
)
def test_bad_grids(grid, message):
    with pytest.raises(ValueError, match=message):
        points_of(grid)


def test_settings_that_cannot_apply(run, fixed, tmp_path):
    with pytest.raises(ValueError, match="bits cannot apply to a model that is quantised"):
        run({"bits": [3]}, model=fixed)
    with pytest.raises(ValueError, match="test data is never used"):
        run({"bits": [3]}, calibrate=None)
    (tmp_path / "study.json").write_text(json.dumps({"format": "kernsil sweep", "version": 2}))
    with pytest.raises(ValueError, match="upgrade kernsil"):
        run({"bits": [3]}, out=tmp_path)


def test_text_is_no_formula_in_a_spreadsheet():
    table = pd.DataFrame({"=name": ["=1+1", " @x", "-a", "+b", "'q", "a=b", "a\rb"], "value": -1.5})
    rows = list(csv.reader(csv_text(table).split("\n")[:-1]))
    assert [row[0] for row in rows] == ["'=name", "'=1+1", "' @x", "'-a", "'+b", "''q", "a=b", "a\rb"]
    assert rows[1][1] == "-1.5"


STUDY = """version = 1
model = "model.npz"
data = "data.npz:test"
calibrate = "data.npz:train"
dies = 2
[set]
noise.read_sigma = 1
[grid]
chip = ["mine.toml", "ideal"]
adc.bits = [6]
bits = 3
"""


@pytest.fixture
def folder(model, digits, tmp_path):
    model.save(tmp_path / "model.npz")
    X, y, X_test, y_test = digits
    np.savez(tmp_path / "data.npz", X_train=X[:300], y_train=y[:300], X_test=X_test[:60], y_test=y_test[:60])
    Chip.load("typical").save(tmp_path / "mine.toml")
    return tmp_path


def test_a_study_file_is_the_same_sweep(run, folder):
    (folder / "study.toml").write_text(STUDY)
    table = run_study(folder / "study.toml", folder / "out", jobs=1)
    expected = run({"chip": ["typical", "ideal"], "noise.read_sigma": 1, "adc.bits": 6, "bits": 3})
    assert table.score_error.tolist() == expected.score_error.tolist()
    assert (folder / "out" / "report.html").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "", "begins with `version = 1`"),
        ("version = 1", "version = 2\nfuture = 1", "upgrade kernsil"),
        ("dies", "dyes", "dyes: unknown key"),
        ("dies = 2", 'dies = "2"', "dies: .*integer"),
        ("dies = 2", "dies = ", "line 5"),
        ('model = "model.npz"', "", "model: this key is needed"),
        ('"model.npz"', '""', "model: "),
        ("[set]", "[layout]\nlable = 0\n[set]", "layout.lable: unknown"),
        ("[set]", "[layout]\nskip_rows = 'a'\n[set]", "layout.skip_rows: "),
        ("bits = 3", "error = 3", "a column of the results"),
        ("read_sigma", "read_sigmas", "did you mean"),
        ("mine.toml", "yours.toml", "no such chip file"),
    ],
)
def test_bad_study_files(folder, old, new, message):
    (folder / "study.toml").write_text(STUDY.replace(old, new))
    with pytest.raises(ValueError, match=f"study.toml: .*{message}"):
        run_study(folder / "study.toml", jobs=1)
