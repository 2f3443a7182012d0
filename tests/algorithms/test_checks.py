"""The one range check: each bound is on its right side, and a refusal says the whole range."""

import numpy as np
import pytest

from kernsil.algorithms import SVC
from kernsil.algorithms.checks import number, one_of, whole_number


def test_values_within_the_bounds_come_back_plain():
    assert repr(whole_number("n", np.uint8(3), 3, 3)) == "3"
    assert whole_number("n", 2**100, 0, np.inf) == 2**100
    assert repr(number("x", np.float32(1), least=1, most=1)) == "1.0"
    assert number("x", np.inf, above=0, finite=False) == np.inf


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (lambda: whole_number("n", 5, 1, 4), "n must be a whole number from 1 to 4, not 5"),
        (lambda: whole_number("n", True), "from 0 up, below 2^63, not True"),
        (lambda: whole_number("n", 2.0), "not 2.0"),
        (lambda: number("x", 0, above=0, most=1), "x must be a finite number above 0 and at most 1, not 0"),
        (lambda: number("x", 1, least=0, below=1), "at least 0 and below 1, not 1"),
        (lambda: number("x", np.inf), "a finite number, not inf"),
        (lambda: number("x", -np.inf, finite=False), "a number, not -inf"),
        (lambda: number("x", np.nan, finite=False), "not nan"),
        (lambda: number("C", "1", owner=SVC()), "SVC: C must be a finite number, not '1'"),
        (lambda: one_of("norm", 3, 1, 2), "norm must be 1 or 2, not 3"),
    ],
)
def test_refusals(check, message):
    with pytest.raises(ValueError) as refusal:
        check()
    assert str(refusal.value).endswith(message)
