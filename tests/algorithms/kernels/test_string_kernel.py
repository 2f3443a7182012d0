from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernsil.algorithms.kernels import Subsequence


def enumerated(X, Y, length, decay):
    def features(s):
        phi = Counter()
        for places in combinations(range(len(s)), length):
            phi["".join(s[i] for i in places)] += decay ** (places[-1] - places[0] + 1)
        return phi

    return np.array([[sum(p[u] * q[u] for u in p) for q in map(features, Y)] for p in map(features, X)])


def test_published_values():
    K = Subsequence(2, 0.3)(["car", "cat"])
    assert K[0, 1] == pytest.approx(0.3**4)
    assert K[1, 1] == pytest.approx(2 * 0.3**4 + 0.3**6)


texts = st.lists(st.text("ab\0é😀", max_size=9), min_size=1, max_size=5)


@given(texts, texts, st.integers(1, 4), st.floats(0.05, 1))
def test_both_methods_equal_enumeration(X, Y, length, decay):
    kernel, expected = Subsequence(length, decay), enumerated(X, Y, length, decay)
    np.testing.assert_allclose(kernel(X, Y), expected, rtol=1e-12)
    np.testing.assert_allclose(kernel.matched(kernel.samples(X), kernel.samples(Y)), expected, rtol=1e-12)


def test_many_strings_over_a_large_alphabet():
    rng = np.random.default_rng(0)
    X = ["".join(rng.choice(list("abcdefghijklmnop"), rng.integers(12))) for _ in range(70)]
    expected = enumerated(X, X, 3, 0.7)
    np.testing.assert_allclose(Subsequence(3, 0.7)(pd.Series(X), np.array(X)), expected, rtol=1e-12)
    np.testing.assert_allclose(Subsequence(3, 0.7).diag(np.array(X, object)), expected.diagonal(), rtol=1e-12)


@pytest.mark.parametrize(
    ("kernel", "X", "message"),
    [
        (Subsequence(), "acgt", "list of strings"),
        (Subsequence(), pd.DataFrame({"sequence": ["acgt"]}), "list of strings"),
        (Subsequence(), ["acgt", None], "sample 1 is of type NoneType"),
        (Subsequence(decay=1.5), ["acgt"], "decay must be .* at most 1"),
        (Subsequence(length=0), ["acgt"], "length must be"),
    ],
)
def test_bad_input_is_named(kernel, X, message):
    with pytest.raises(ValueError, match=message):
        kernel(X)
