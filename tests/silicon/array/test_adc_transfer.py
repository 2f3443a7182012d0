"""Each ADC against its textbook behaviour."""

from fractions import Fraction

import numpy as np
import pytest

from kernsil.silicon import Chip

IDEAL = Chip.load("ideal")


def adc(line=0, **keys):
    return IDEAL.replace({f"adc.{key}": value for key, value in keys.items()}).fabricate().adc(line)


def staircase(chip):
    """The codes of charges 0, 1, ..., 256."""
    array = chip.fabricate().program(np.ones((1, 256), int), 1, 1)
    return array.codes(np.arange(257)[:, None] > np.arange(256)).ravel()


@pytest.mark.parametrize("bits", [1, 3, 6, 7, 8, 12])
@pytest.mark.parametrize("ends", [(0, 256), (0, 189), (0, 126), (10, 52), (-3.5, 200), (0, 140)])
@pytest.mark.parametrize("kind", ["ideal", "delta_sigma"])
def test_codes_follow_the_formula_in_exact_fractions_with_ties_upward(bits, ends, kind):
    top, (lo, hi) = 2**bits - 1, map(Fraction, ends)
    expected = [min(max(int((q - lo) * top / (hi - lo) + Fraction(1, 2)), 0), top) for q in range(257)]
    codes = staircase(IDEAL.replace({"adc.type": kind, "adc.bits": bits, "adc.range": ends}))
    if kind == "ideal":
        assert codes.tolist() == expected
    else:  # its integrator rounds in every cycle, which can move a tie
        tie = [((q - lo) * top / (hi - lo)) % 1 == Fraction(1, 2) for q in range(257)]
        assert (np.abs(codes - expected) <= tie).all()


@pytest.mark.parametrize(("bits", "step"), [(3, 37), (6, 5), (8, 2), (9, 1), (16, 1)])
def test_the_full_range_has_the_smallest_whole_step(bits, step):
    ranges = IDEAL.replace({"adc.bits": bits}).fabricate().program([[1]], 1, 1).ranges
    assert (ranges.lo.item(), ranges.hi.item()) == (0, step * (2**bits - 1))


@pytest.mark.parametrize("kind", ["ideal", "flash", "sar", "delta_sigma"])
def test_an_adc_without_errors_is_linear_and_has_all_its_bits(kind):
    transfer = adc(type=kind, bits=8)
    assert transfer.thresholds == pytest.approx(np.arange(255) + 0.5, abs=1e-3)
    assert np.abs(np.r_[transfer.inl, transfer.dnl]).max() < 1e-3
    assert transfer.enob == pytest.approx(8, abs=0.03)


def test_flash_offsets_give_inl_dnl_and_lose_bits():
    sigma = 0.2
    transfer = adc(type="flash", bits=10, comparator_sigma=sigma)
    assert abs(np.mean(transfer.thresholds - np.arange(1023) - 0.5)) < 4 * sigma / 32
    assert transfer.inl.std() == pytest.approx(sigma, rel=0.08)
    assert transfer.dnl.std() == pytest.approx(sigma * np.sqrt(2), rel=0.08)
    assert transfer.enob == pytest.approx(10 - np.log2(1 + 12 * sigma**2) / 2, abs=0.06)


def test_sar_mismatch_peaks_at_the_major_carry():
    bits, sigma = 5, 0.02
    dnl = np.array([adc(line, type="sar", bits=bits, capacitor_sigma=sigma).dnl for line in range(250)])
    # At a carry into bit b, 2^b unit capacitors replace 2^b − 1 others.
    for code, units in (15, 31), (7, 15), (3, 7):
        assert dnl[:, code - 1].std() == pytest.approx(sigma * np.sqrt(units), rel=0.15)
        assert abs(dnl[:, code - 1].mean()) < 4 * sigma * np.sqrt(units / 250)


def test_delta_sigma_gives_8_bits_in_twice_16_cycles():
    chip = IDEAL.replace({"adc.type": "delta_sigma", "adc.bits": 8, "input.coding": "unary"})
    rng = np.random.default_rng(0)
    W = rng.random((40, 256)) < np.linspace(0, 1, 40)[:, None]
    V = rng.binomial(15, np.linspace(0, 1, 80)[:, None], (80, 256))
    array = chip.fabricate().program(W, 1, 4)
    assert (array.schedule.integrate, array.schedule.resample, array.schedule.cycles) == (16, 16, 32)
    stream = array.bitstreams(V)[:, :, 0, 0, 0]
    codes = 16 * stream[..., :16].sum(axis=-1) + stream[..., 16:].sum(axis=-1)
    assert np.array_equal(codes, (V @ W.T + 8) // 16)  # 3840 levels in steps of 16
    assert np.array_equal(16 * codes, array.matmul(V))
    assert len(np.unique(codes)) > 220
    assert adc(type="delta_sigma", bits=8).enob > 7.97


def test_a_residue_gain_error_stretches_the_fine_steps():
    sigma = 0.03
    fine = np.array(
        [adc(line, type="delta_sigma", residue_gain_sigma=sigma, bits=8).thresholds[7] for line in range(150)]
    )
    gains = 8 / (fine + 0.5)  # code 8 is reached when gain · (x + ½) = 8
    assert gains.mean() == pytest.approx(1, abs=4 * sigma / np.sqrt(150))
    assert gains.std() == pytest.approx(sigma, rel=0.2)


def test_a_leaky_integrator_raises_the_first_threshold_as_a_geometric_series():
    leak = 0.01
    kept = (1 - (1 - leak) ** 16) / leak  # what 16 equal inputs add up to
    transfer = adc(type="delta_sigma", bits=8, integrator_leak=leak)
    assert transfer.thresholds[0] == pytest.approx((256 / kept - 8 * (1 - leak) ** 16) / kept, abs=1e-3)
    assert transfer.enob < 7.9


@pytest.mark.parametrize(
    "keys", [{"type": "flash", "comparator_sigma": 1}, {"type": "sar", "capacitor_sigma": 0.1}]
)
def test_the_bench_shows_the_adc_that_the_array_uses(keys):
    chip = IDEAL.replace(
        {f"adc.{key}": value for key, value in keys.items()} | {"adc.bits": 6, "adc.range": (0, 252)}
    )
    assert np.array_equal(staircase(chip), chip.fabricate().adc().codes(np.arange(257) / 4))
    assert not np.array_equal(staircase(chip), chip.fabricate().adc(1).codes(np.arange(257) / 4))
