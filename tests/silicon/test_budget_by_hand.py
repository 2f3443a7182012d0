"""The error budget's columns, against dies that are run one by one."""

import numpy as np
import pytest
from sklearn.svm import SVC

from kernsil.silicon import Chip, quantize
from kernsil.sim import error_budget

PERFECT = Chip.load("ideal").replace({"adc.type": "flash", "adc.bits": 3, "adc.range": (0, 40)})
REAL = PERFECT.replace({"adc.comparator_sigma": 0.5})


def test_adc_mismatch_is_measured_against_the_perfect_adc(digits):
    fixed, X = quantize(SVC(gamma=0.1).fit(digits[0][:100], digits[1][:100]), digits[0], bits=5), digits[2]
    exact, perfect, real = fixed.scores(X), *(c.fabricate().deploy(fixed).scores(X) for c in (PERFECT, REAL))
    budget = error_budget(fixed, X, chip=REAL, dies=1)
    table = budget.table.set_index("source")

    def square(a, b):
        return np.mean(((a - b) * fixed.score_step) ** 2)

    for source, pair in {"ADC quantisation": (perfect, exact), "ADC mismatch": (real, perfect)}.items():
        assert table.rms_error[source] ** 2 == pytest.approx(square(*pair))
        assert 0 < table.flipped[source] == np.mean(np.not_equal(*map(fixed.decisions_of, pair)))
    unexplained = square(real, exact) - square(real, perfect) - square(perfect, exact)
    assert budget.interaction == pytest.approx(unexplained / square(real, exact)) != 0
