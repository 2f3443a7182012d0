"""Known results of the architecture, on bare matrices."""

import numpy as np
import pytest

from kernsil.silicon import Chip

IDEAL = Chip.load("ideal")


@pytest.mark.parametrize("adc_bits", [5, 6])
@pytest.mark.parametrize("b", [4, 8])
def test_recombination_gains_a_factor_of_nearly_three_over_one_conversion(b, adc_bits):
    rng = np.random.default_rng(0)
    W, V = rng.integers(0, 2**b, (200, 512)), rng.integers(0, 2**b, (200, 512))
    array = (
        IDEAL.replace({"array.columns": 512, "adc.bits": adc_bits, "adc.range": (0, 512)})
        .fabricate()
        .program(W, b, b)
    )
    one = 512 / np.std(array.codes(V) * (512 / (2**adc_bits - 1)) - array.partial_sums(V))
    recombined = 512 * (2**b - 1) ** 2 / np.std(array.matmul(V) - V @ W.T)
    assert recombined / one == pytest.approx(3 * (2**b - 1) / (2**b + 1), rel=0.015)


@pytest.mark.parametrize(("modulation_bits", "share", "within"), [(0, 0.980, 0.005), (4, 0.99995, 0.00005)])
def test_modulation_gathers_the_partial_sums_of_faces(data_dir, modulation_bits, share, within):
    with np.load(data_dir / "cbcl_faces" / "cbcl_faces.npz") as data:
        faces = data["X_train"][data["y_train"] == 1].reshape(-1, 19, 19)[:, 1:17, 1:17].reshape(-1, 256)
    faces = np.random.default_rng(0).permutation(faces)
    chip = IDEAL.replace({"array.cell": "xor", "input.modulation_bits": modulation_bits})
    sums = chip.fabricate().program(faces[:400], 8, 8).partial_sums(faces[400:800])
    assert np.mean((sums >= 96) & (sums < 160)) == pytest.approx(share, abs=within)
