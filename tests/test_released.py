"""Files that released versions saved still open, and give the results that they gave then."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kernsil.algorithms import Expansion
from kernsil.silicon import Chip, FixedMachine
from kernsil.sim import read_results, run_study, summarize, verify

V1 = Path(__file__).parent / "released" / "v1"
RESULTS = json.loads((V1 / "results.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", RESULTS["float"])
def test_float_models(name):
    model, then = Expansion.load(V1 / name), RESULTS["float"][name]
    assert model.scores(then["X"]) == pytest.approx(np.array(then["scores"]), abs=1e-9)
    assert model.predict(then["X"]).tolist() == then["predictions"]
    if "probabilities" in then:
        assert model.predict_proba(then["X"]) == pytest.approx(np.array(then["probabilities"]), abs=1e-9)


@pytest.mark.parametrize("name", RESULTS["fixed"])
def test_fixed_point_models(name):
    fixed, then = FixedMachine.load(V1 / name), RESULTS["fixed"][name]
    assert fixed.scores(then["X"]).tolist() == then["scores"]
    assert fixed.predict(then["X"]).tolist() == then["predictions"]
    assert fixed.source.scores(then["X"]) == pytest.approx(np.array(then["float_scores"]), abs=1e-9)
    if "probabilities" in then:
        assert fixed.predict_proba(then["X"]).tolist() == then["probabilities"]


def test_a_chip_file():
    chip, then = Chip.load(V1 / "chip.toml"), RESULTS["chip"]
    assert json.loads(json.dumps({key: chip[key] for key in then["settings"]})) == then["settings"]
    assert chip.fabricate(seed=1).program(then["W"], 4, 4).matmul(then["V"]).tolist() == then["products"]


def test_a_study_and_its_results(tmp_path):
    folder = shutil.copytree(V1, tmp_path / "v1")
    then = read_results(folder / "sweep")
    assert summarize(then)["adc.bits"].tolist() == [3, 6]
    now = run_study(folder / "study.toml", folder / "sweep", jobs=1)
    columns = ["adc.bits", "die", "score", "score_error", "energy_pj"]
    pd.testing.assert_frame_equal(now[columns], then[columns], check_dtype=False)


def test_a_cores_folder(need):
    need("iverilog")
    result = verify(V1 / "core", simulator="icarus")
    assert result.passed and result.vectors > 1
