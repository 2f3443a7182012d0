import numpy as np
import pytest

from kernsil.silicon.fixed import compiled
from kernsil.silicon.fixed.encoder import Encoder
from kernsil.silicon.fixed.integers import Span, exact_matmul, round_half_up, round_shift
from kernsil.silicon.fixed.tabulate import tabulate

TOP = 2**16 - 1
MAPS = {
    "square root, steep at zero": (lambda r: TOP * np.sqrt(r / 2**24), Span(0, 2**24)),
    "r^0.1": (lambda r: TOP * (r / 2**22) ** 0.1, Span(0, 2**22)),
    "Laplacian": (lambda r: TOP * np.exp(-np.sqrt(r) / 300), Span(0, 2**24)),
    "Gaussian on raw pixels, large γ": (lambda r: TOP * np.exp(-r / 40), Span(0, 784 * 255**2)),
    "tanh off centre": (lambda r: TOP * (1 + np.tanh((r - 12345) / 900)) / 2, Span(-(2**40), 2**41)),
    "cubic": (lambda r: TOP * (1 + (r / 10**6) ** 3) / 2, Span(-(10**6), 10**6)),
    "constant": (lambda r: np.full(r.shape, 7.0), Span(0, 100)),
    "one point": (lambda r: r * 1.0, Span(5, 5)),
}


@pytest.mark.parametrize("name", MAPS)
def test_a_table_follows_its_map(name):
    f, domain = MAPS[name]
    table = tabulate(f, domain)
    rng = np.random.default_rng(0)
    near = table.origin + np.arange(-50_000, 50_000)
    inputs = np.clip(np.r_[rng.integers(*domain, 200_000, endpoint=True), near, domain], *domain)
    values = table(inputs)
    # Half a unit each for the chord, the knots, the fraction and the last rounding.
    assert np.abs(values - f(inputs)).max() <= 2
    assert 0 <= table.span.low <= values.min() <= values.max() <= table.span.high <= TOP
    assert len(table.bases) <= 2500
    assert np.array_equal(compiled.look_up(table, inputs[None])[0], values)


def test_inputs_saturate_to_the_domain():
    table = tabulate(lambda r: 3.0 * r, Span(10, 1000))
    assert table(np.array([-(2**50), 9, 10, 1000, 1001, 2**50])).tolist() == [30, 30, 30, 3000, 3000, 3000]


def test_ties_round_up():
    assert round_half_up(np.array([-1.5, -0.5, 0.5, 1.5, 2.5])).tolist() == [-1, 0, 1, 2, 3]
    assert round_shift(np.array([-3, -1, 1, 3, 5]), 1).tolist() == [-1, 0, 1, 2, 3]
    assert round_shift(-3, 0) == -3


def test_an_input_halfway_between_two_codes_takes_the_upper():
    encoder = Encoder(zero=np.array([1.0]), step=np.array([2.0]), bits=2)
    halfway = np.array([[0.0], [2.0], [4.0], [6.0], [8.0]])
    assert encoder(halfway).ravel().tolist() == [0, 1, 2, 3, 3]
    assert encoder.saturated(halfway).ravel().tolist() == [False] * 4 + [True]


def test_span_widths():
    spans = [(0, 0), (0, 255), (0, 256), (-128, 127), (-129, 0), (-1, 128), (-1, -1)]
    assert [Span(*span).bits for span in spans] == [1, 8, 9, 8, 9, 9, 1]


@pytest.mark.parametrize("bits", [4, 10, 12, 24, 28])
def test_exact_matmul_is_exact_past_each_float_width(bits):
    a, b = np.random.default_rng(bits).integers(2 ** (bits - 1), 2**bits, (2, 20, 20))
    assert np.array_equal(exact_matmul(a, b), a.astype(object) @ b.astype(object))
