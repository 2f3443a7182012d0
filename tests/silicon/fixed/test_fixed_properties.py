"""Random machines of every kind against arithmetic in Python's unbounded integers."""

import numpy as np
import pytest
from hypothesis import given, settings
from zoo import designs, random_machine

from kernsil.silicon import FixedMachine, certify
from kernsil.silicon.fixed.probabilities import FixedGini
from kernsil.silicon.fixed.stages import LookUp


def extreme_codes(fixed, X):
    corners = np.random.default_rng(0).integers(0, 2, (8, fixed.n_features)) * fixed.encoder.top
    return np.vstack([fixed.encode(X), corners, 0 * corners[:1], 0 * corners[:1] + fixed.encoder.top])


@settings(max_examples=150)
@given(designs())
def test_nothing_overflows_and_the_quick_paths_equal_the_definitions(design):
    fixed, X = random_machine(**design)
    codes = extreme_codes(fixed, X)
    signals = []
    for r in fixed.reductions:
        pairs = r.pair(codes[:, None, r.columns], r.support.astype(np.int64)).astype(object)
        signals.append(pairs.sum(axis=2) + getattr(r, "offsets", 0))
        assert r.support.max() < 2**r.support_bits
    for stage in fixed.stages:
        if isinstance(stage, LookUp):
            signals.append(stage.table(signals[stage.source].astype(np.int64)).astype(object))
        else:
            signals.append(stage(signals))
    scores = signals[-1] @ fixed.groups.spread(fixed.coef).astype(object) + fixed.bias

    for signal, span in zip([*signals, scores], [*fixed.spans, fixed.score_span], strict=True):
        assert span.low <= signal.min() <= signal.max() <= span.high
    assert fixed.spans[-1].bits <= fixed.kernel_bits
    assert np.abs(fixed.coef).max() < 2 ** (fixed.coef_bits - 1)
    assert np.array_equal(fixed.scores_of_codes(codes), scores)


@settings(max_examples=60)
@given(designs(most_bits=10))
def test_each_reduction_is_its_matrix_product(design):
    fixed, X = random_machine(**design)
    codes = extreme_codes(fixed, X)
    for r in fixed.reductions:
        form = r.operands()
        inputs = form.inputs(codes).astype(np.int64)
        assert 0 <= inputs.min() <= inputs.max() < 2**form.input_bits
        assert 0 <= form.weights.min() <= form.weights.max() < 2**form.weight_bits
        assert np.array_equal(form.finish(inputs @ form.weights.T, codes), r.reduce(codes))


@settings(max_examples=150)
@given(designs())
def test_no_bound_is_broken(design):
    fixed, X = random_machine(**design)
    certificate = certify(fixed, X)
    assert (np.abs(fixed.scores(X) * fixed.score_step - fixed.source.scores(X)) <= certificate.bound).all()
    if certificate.certified is not None:
        assert (fixed.predict(X) == fixed.source.predict(X))[certificate.certified].all()


@settings(max_examples=30)
@given(designs())
def test_save_and_load(tmp_path_factory, design):
    fixed, X = random_machine(**design)
    path = tmp_path_factory.mktemp("saved") / "machine"
    fixed.save(path)
    loaded = FixedMachine.load(path)
    assert np.array_equal(loaded.scores(X), fixed.scores(X))
    assert np.array_equal(loaded.predict(X), fixed.predict(X))
    assert np.array_equal(loaded.source.scores(X), fixed.source.scores(X))
    assert loaded.report == fixed.report


@pytest.mark.parametrize("n_classes", [2, 3, 7])
def test_the_gini_level_is_the_highest_that_fills_the_depth(n_classes):
    scores = np.random.default_rng(n_classes).integers(-90, 90, (200, n_classes))
    for f, p in zip(scores, FixedGini(depth_bits=6, bits=6)(scores), strict=True):
        level = max(z for z in range(-200, 100) if np.maximum(f - z, 0).sum() >= 64)
        assert np.array_equal(p, np.maximum(f - level, 0))
