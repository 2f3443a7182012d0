from itertools import product

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit

from kernsil.algorithms.groups import Groups
from kernsil.algorithms.readouts import Argmax, Forward, Gini, Logistic, Sign, Vote, pairs

rng = np.random.default_rng(0)


def test_ties():
    zero = np.zeros((1, 1))
    assert (Sign().decide(zero), Sign(strict=True).decide(zero), Argmax().decide(zero)) == (1, 0, 0)
    assert Vote().decide(np.array([[1, -1, 1], [0, 0, 0]])).tolist() == [0, 2]  # a cycle; zero votes for j


def test_one_score_stands_for_two_classes():
    f = np.linspace(-9, 9, 37)[:, None]
    assert Logistic().probabilities(f)[:, 1:] == pytest.approx(expit(f))
    assert Gini(8.0).probabilities(f)[:, 1:] == pytest.approx(np.clip(0.5 + f / 8, 0, 1))


def test_gini_fills_to_its_depth():
    scores = 3 * rng.standard_normal((50, 5))
    for f, p in zip(scores, Gini(2.5).probabilities(scores), strict=True):
        level = brentq(lambda z, f=f: np.maximum(f - z, 0).sum() - 2.5, -50, 50)
        assert p == pytest.approx(np.maximum(f - level, 0) / 2.5, abs=1e-9)


def test_forward_decoding_sums_over_all_paths():
    forward, scores = Forward(Logistic(), np.array([0.2, 0.3, 0.5])), rng.standard_normal((4, 9))
    steps, expected = forward.transitions(scores), np.zeros(3)
    for path in product(range(3), repeat=5):
        expected[path[-1]] += forward.initial[path[0]] * steps[range(4), path[:-1], path[1:]].prod()
    assert forward.probabilities(scores)[-1] == pytest.approx(expected)
    assert forward.probabilities(np.vstack([scores[:2], scores]), [2, 4])[-1] == pytest.approx(expected)
    with pytest.raises(ValueError, match="add up to 5, but there are 4"):
        forward.probabilities(scores, [2, 3])


def test_one_vs_one_groups_feed_their_own_pairs():
    groups = Groups.one_vs_one([2, 0, 1, 3])
    coef, values = rng.standard_normal((6, 3)), rng.standard_normal((5, 6))
    owner = np.array([0, 0, 2, 3, 3, 3])
    assert np.array_equal(groups.spread(coef) != 0, (pairs(4)[None] == owner[:, None, None]).any(axis=2))
    assert groups.combine(values, coef) == pytest.approx(values @ groups.spread(coef))
