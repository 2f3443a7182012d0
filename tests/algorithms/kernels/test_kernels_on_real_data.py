import runpy

import pytest


@pytest.fixture(scope="module")
def accuracies(pytestconfig, data_dir):
    experiments = runpy.run_path(str(pytestconfig.rootpath / "benchmarks" / "kernel_accuracy.py"))
    return lambda name: experiments[f"on_{name}"](data_dir)


@pytest.mark.parametrize("name", ["mutag", "promoters"])
def test_structured_kernels_clearly_beat_the_majority_class(accuracies, name):
    scores = accuracies(name)
    majority = scores.pop("majority class")
    assert min(scores.values()) > majority + 0.1


def test_mkl_beats_every_single_view(accuracies):
    scores = accuracies("mfeat")
    assert max(score for name, score in scores.items() if name.startswith("view")) == pytest.approx(0.976)
    assert min(score for name, score in scores.items() if "MKL" in name) > 0.976


def test_mkl_gives_a_view_of_noise_no_weight(accuracies):
    assert accuracies("noise")["weight of noise"] < 0.01


def test_context_adds_eight_points_on_cora(accuracies):
    scores = accuracies("cora")
    assert min(scores["three steps"], scores["converged"]) >= scores["no context"] + 0.08
