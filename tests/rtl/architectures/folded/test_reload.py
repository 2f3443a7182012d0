"""A reloadable core runs a retrained model, and refuses one that does not fit."""

import json
import shutil
from pathlib import Path

import pytest
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from zoo import random_machine

from kernsil.rtl import describe, generate, reload_writes
from kernsil.silicon import FixedMachine, quantize
from kernsil.sim import verify


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_a_retrained_model_runs_on_the_same_verilog(need, tmp_path, kernel):
    need("iverilog")
    X, y = load_iris(return_X_y=True)

    def trained(rows, **parameters):
        model = make_pipeline(StandardScaler(), SVC(kernel=kernel, **parameters))
        return quantize(model.fit(X[rows], y[rows]), X[rows])

    generate(trained(slice(0, None, 2), C=1), tmp_path, lanes=6, reloadable=True, capacity=70)
    for retrained in (trained(slice(None), C=3), trained(slice(1, None, 5), C=100, gamma=0.05)):
        assert verify(tmp_path, X[::15], "icarus", reload=retrained).passed


@pytest.mark.parametrize(
    ("kernel", "readout", "simulator"),
    [
        ("Sum", "Gini", "icarus"),
        ("Bayesian", "forward, logistic", "icarus"),
        ("ChiSquare", "sign", "amaranth"),
    ],
)
def test_tables_weights_and_read_outs_are_reloaded_too(need, tmp_path, kernel, readout, simulator):
    need("iverilog")
    first, _ = random_machine(kernel, readout, {"bits": 3}, n_support=9)
    second, X = random_machine(kernel, readout, {"bits": 3}, n_support=11, seed=3)
    generate(first, tmp_path, lanes=4, reloadable=True)
    assert verify(tmp_path, X[9:15], simulator, reload=second).passed


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    fixed, _ = random_machine("Gaussian", "votes", {"bits": 6}, n_support=12)
    return generate(fixed, tmp_path_factory.mktemp("core"), reloadable=True).directory


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"n_support": 16}, "it has 16 support vectors, and the core holds 15"),
        ({"n_features": 5}, "its feature count is 5, and the core's is 4"),
        ({"widths": {"bits": 8}}, "its input width is 8, and the core's is 6"),
        ({"widths": {"bits": 6, "coef_bits": 20}}, "a coefficient runs from"),
        ({"widths": {"bits": 6, "kernel_bits": 22}}, "a kernel value runs from"),
        ({"kernel": "Polynomial"}, "its reduction is DotProduct, and the core's is SquaredDistance"),
        ({"readout": "argmax"}, "its read-out is Argmax over 3 classes, and the core's is Vote over 4"),
        ({"readout": "value"}, "its output is values"),
    ],
)
def test_a_misfit_is_refused_with_the_reason(folder, changes, reason):
    other, _ = random_machine(**{"kernel": "Gaussian", "readout": "votes", "widths": {"bits": 6}} | changes)
    with pytest.raises(ValueError, match=f"the model does not fit the core: {reason}"):
        reload_writes(folder, other)


def test_another_map_of_the_same_reduction_fits(need, folder):
    need("iverilog")
    other, X = random_machine("Cauchy", "votes", {"bits": 6}, n_support=15)
    assert verify(folder, X, "icarus", reload=other).passed


def test_a_smaller_model_takes_fewer_cycles(need, tmp_path):
    need("iverilog")
    large, _ = random_machine("Gaussian", "sign", {}, n_support=60)
    small, X = random_machine("Gaussian", "sign", {}, n_support=35)
    core = generate(large, tmp_path, lanes=1, reloadable=True)
    result = verify(core, X[:3], "icarus", reload=small)
    assert result.passed and (core.cycles_per_vector, result.cycles_per_vector) == (60 * 4, 35 * 4)


def test_a_fixed_core_cannot_be_reloaded(tmp_path):
    fixed, _ = random_machine("Linear", "sign", {})
    with pytest.raises(ValueError, match="not reloadable"):
        reload_writes(generate(fixed, tmp_path), fixed)


def test_a_released_core_keeps_its_id():
    """Otherwise the cores that users have built could no longer be reloaded."""
    fixed = FixedMachine.load(Path(__file__).parents[3] / "released" / "v1" / "fixed-polynomial.npz")
    assert describe(fixed, 4, reloadable=True)["registers"]["id"] == 0xAF36B362


def test_registers_that_were_laid_out_differently_are_not_written(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    manifest = json.loads((copy / "manifest.json").read_text())
    manifest["registers"]["id"] ^= 1
    (copy / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(ValueError, match="another version of kernsil"):
        reload_writes(copy, FixedMachine.load(copy / "model.npz"))
