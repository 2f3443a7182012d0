"""What `Die.program` and `Array` take, and what they refuse."""

import re
import tracemalloc

import numba
import numpy as np
import pytest

from kernsil.silicon import Chip

IDEAL = Chip.load("ideal")
DIE = IDEAL.fabricate()
ARRAY = DIE.program([[1, 2, 3]], 2, 2)


def program(changes, *args, **kwargs):
    return IDEAL.replace(changes).fabricate().program(*args, **kwargs)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DIE.program([[0, 16]], 4, 4), "W[0, 1] is 16, but weight_bits = 4 with signed = False"),
        (lambda: DIE.program([[8]], 4, 4, signed=True), "allows whole numbers from -8 to 7"),
        (lambda: DIE.program([1, 2], 4, 4), "W must be a matrix of integers"),
        (lambda: DIE.program(np.zeros((0, 3), int), 4, 4), "W is empty"),
        (lambda: DIE.program([[1]], 17, 4), "weight_bits must be a whole number from 1 to 16, not 17"),
        (lambda: DIE.program([[1]], 4, 0), "input_bits must be a whole number from 1 to 16, not 0"),
        (lambda: ARRAY.matmul([[0, -1, 0]]), "V[0, 1] is -1"),
        (lambda: ARRAY.matmul([[0, 0.5, 0]]), "V[0, 1] is 0.5"),
        (lambda: ARRAY.matmul([[0, 0, np.nan]]), "V[0, 2] is nan"),
        (lambda: ARRAY.matmul([[0, 0]]), "V has 2 inputs in a vector, but W has 3"),
        (lambda: ARRAY.matmul([[0, 0, 0]], first=-1), "first must be a whole number from 0"),
        (lambda: ARRAY.bitstreams([[0, 0, 0]]), 'only adc.type = "delta_sigma"'),
        (lambda: IDEAL.fabricate(seed=1.5), "seed must be a whole number"),
        (lambda: program({"adc.range": "calibrated"}, [[1]], 1, 1), "needs calibration data"),
        (lambda: program({"adc.range": "calibrated"}, [[1]], 1, 1, calibrate=ARRAY.ranges), "(2, 2) pairs"),
        (lambda: program({"input.coding": "unary"}, [[1]], 1, 16), "inputs of up to 12 bits"),
        (lambda: program({"input.coding": "unary", "adc.type": "delta_sigma"}, [[1]], 1, 10), "adc.bits = 9"),
        (lambda: program({"adc.range": (0, 30000.11)}, np.ones((1, 999), int), 16, 16), "would overflow"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_clear_message(call, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        call()


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int64, np.float32, float])
def test_any_dtype_and_memory_order_will_do(dtype):
    W, V = np.random.default_rng(0).integers(-128, 128, (2, 20, 300))
    stored = np.asfortranarray(W.astype(dtype))
    array = DIE.program(stored, 8, 8, signed=True)
    stored[:] = 0  # the array keeps its own copy
    assert np.array_equal(array.matmul(V.astype(dtype)[::-1]), V[::-1] @ W.T)
    assert array.matmul(V[:0]).shape == (0, 20)


@pytest.mark.parametrize("columns", [1, 7, 256, 2**14])
def test_very_wide_rows_of_single_bits(columns):
    width = min(60_000, 500 * columns)
    W, V = np.random.default_rng(0).integers(0, 2, (2, 12, width), dtype=np.uint8)
    W[0] = V[0] = 1
    array = program({"array.columns": columns, "adc.bits": 15}, W, 1, 1)
    assert np.array_equal(array.matmul(V), V.astype(int) @ W.T)


def test_recombination_rounds_once_with_sixteen_fraction_bits():
    W, V = np.random.default_rng(0).integers(0, 16, (2, 30, 600))
    array = program({"adc.bits": 5, "adc.range": (1.3, 100)}, W, 4, 4)
    lo, step = round(1.3 * 2**16), round(98.7 / 31 * 2**16)
    total = (lo + step * array.codes(V).astype(int)) << np.add.outer(range(4), range(4))
    assert np.array_equal(array.matmul(V), (total.sum(axis=(2, 3, 4)) + 2**15) >> 16)


def test_modulation_takes_every_value_that_cannot_overflow():
    die = Chip.load("ideal").replace({"array.cell": "xor", "input.modulation_bits": 2}).fabricate()
    assert set(die.program(np.ones((1, 200)), 1, 2).modulation) == set(range(15 - 3 + 1))


def test_dies_and_slots_have_errors_of_their_own():
    chip, (W, V) = (
        IDEAL.replace({"mismatch.cell_sigma": 0.2}),
        np.random.default_rng(0).integers(0, 16, (2, 30, 99)),
    )
    places = [(0, 0, 0), (0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
    results = [chip.fabricate(*die).program(W, 4, 4, slot=slot).matmul(V).tobytes() for *die, slot in places]
    assert results[0] == results[1]
    assert len(set(results)) == 4


def test_working_memory_does_not_grow_with_the_vectors():
    array, V = (
        Chip.load("typical").fabricate().program(np.ones((16, 256), int), 4, 4),
        np.ones((40_000, 256), np.uint8),
    )
    array.matmul(V[:1])
    tracemalloc.start()
    products = array.matmul(V)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - products.nbytes - V.nbytes < 10e6 + 3e6 * numba.get_num_threads()
