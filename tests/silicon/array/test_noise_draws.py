"""Read noise: Gaussian into the far tails, independent, and the same however the work is split."""

import numba
import numpy as np
import pytest
from scipy import stats

from kernsil.silicon import Chip
from kernsil.silicon.numerics.draws import derive, inverse_cdf, normals

NOISY = Chip.load("ideal").replace(
    {"noise.read_sigma": 1, "adc.bits": 16, "adc.range": (-8, 8), "array.columns": 1}
)


def noise(seed=0, index=0, slot=0, stream=0, vectors=300):
    """(vectors, rows, tiles, weight planes, input planes)"""
    array = NOISY.fabricate(seed, index).program(np.zeros((100, 4), int), 4, 4, slot=slot)
    return array.codes(np.zeros((vectors, 4), int), stream=stream) * (16 / 65535) - 8


def test_the_quantile_function_is_the_normal_one_to_its_last_value():
    bits = np.unique(
        np.r_[np.geomspace(1, 2**31, 10**5) - 1, np.linspace(0, 2**31 - 1, 10**5)].astype(np.uint32)
    )
    exact = stats.norm.isf((bits + 0.5) / 2**32)
    error = np.abs(inverse_cdf(bits) - exact)
    assert exact.max() > 6.3
    assert error.max() < 0.002
    assert error[exact < 3].max() < 0.0005
    assert np.array_equal(inverse_cdf(bits | 2**31), -inverse_cdf(bits))


def test_tails_are_gaussian_beyond_five_sigma():
    limits, counts, batches = np.array([3, 4, 4.5, 5]), 0, 100
    for batch in range(batches):
        z = np.abs(normals(derive(batch, np.arange(1000)), 2048))
        counts = counts + (z[z > 3][:, None] > limits).sum(axis=0)
    expected = 2 * stats.norm.sf(limits) * batches * 1000 * 2048
    assert expected[-1] > 100
    assert (np.abs(counts - expected) < 4 * np.sqrt(expected)).all()


def test_the_arrays_noise_is_standard_normal():
    z = noise().ravel()
    assert z.std() == pytest.approx(1, abs=4 / np.sqrt(2 * z.size))
    assert stats.kstest(z, "norm").pvalue > 0.001


def assert_independent(a, b):
    for f in (np.positive, np.square):  # squares would show a dependence that leaves the signs alone
        assert abs(np.corrcoef(f(a).ravel(), f(b).ravel())[0, 1]) < 4.5 / np.sqrt(a.size)


@pytest.mark.parametrize("axis", range(5), ids=["vectors", "rows", "tiles", "weight planes", "input planes"])
def test_no_correlation_along(axis):
    z = np.moveaxis(noise(), axis, 0)
    for lag in {1, 2, 3, 16, 64} & set(range(len(z))):
        assert_independent(z[lag:], z[:-lag])


@pytest.mark.parametrize("other", ["seed", "index", "slot", "stream"])
def test_no_correlation_with_another(other):
    assert_independent(noise(), noise(**{other: 1}))
    if other != "seed":
        assert_independent(noise(seed=1), noise(**{other: 1}))


def test_no_single_pair_of_lines_or_of_cycles_is_correlated():
    many_cycles, many_lines = normals(derive(np.arange(8192)), 512).T, normals(derive(np.arange(512)), 8192)
    for z in many_cycles, many_lines, many_cycles**2, many_lines**2:
        pairs = np.corrcoef(z)[np.triu_indices(512, 1)] * np.sqrt(8192)
        assert pairs.std() == pytest.approx(1, abs=0.02)
        assert np.abs(pairs).max() < 5.5


@pytest.mark.parametrize("preset", ["typical", "cid2001", "kerneltron", "adiabatic"])
def test_results_do_not_depend_on_batches_or_threads(preset, monkeypatch):
    rng = np.random.default_rng(0)
    W, V = rng.integers(0, 16, (90, 700)), rng.integers(0, 16, (600, 700))
    array = Chip.load(preset).fabricate(2).program(W, 4, 4, calibrate=V[:50])
    whole = array.run(V, first=10)
    for threads in 1, 2, 7:
        monkeypatch.setattr(numba, "get_num_threads", lambda count=threads: count)
        parts = [array.run(V[a:b], first=10 + a) for a, b in [(0, 1), (1, 1), (1, 338), (338, 600)]]
        assert np.array_equal(np.vstack([part.products for part in parts]), whole.products)
        assert sum(part.clipped for part in parts) == whole.clipped
    assert not np.array_equal(array.matmul(V, first=11), whole.products)


def test_seeded_draws_never_change():
    assert normals(derive(1, 2, 3), 3)[0].tolist() == [
        0.5662943124771118,
        0.22435152530670166,
        -0.04722940921783447,
    ]
