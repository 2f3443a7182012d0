"""Coefficients that are fitted again, and vectors that are learnt."""

import itertools
import re
import warnings

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_moons
from sklearn.metrics import r2_score
from sklearn.svm import SVC, SVR, OneClassSVM
from zoo import KERNELS, READOUTS, coarsely, random_model

from kernsil.algorithms import Expansion, sparsify
from kernsil.algorithms.kernels.form import evaluate, reductions
from kernsil.silicon import FixedMachine, QuantizationWarning, quantize
from kernsil.silicon.fixed import gradients, learning, least_squares
from kernsil.silicon.fixed.lessons import Lessons
from kernsil.silicon.fixed.refit import with_mixtures

SMOOTH = [name for name in KERNELS if name != "Bayesian"]


@pytest.fixture(autouse=True)
def shorter_lessons(monkeypatch):
    monkeypatch.setattr(learning, "_MOST_STEPS", 400)
    monkeypatch.setattr("kernsil.silicon.fixed.lessons._MOST_ROWS", 4000)


@pytest.fixture(scope="module")
def model(digits):
    return Expansion.of(SVC(C=10, gamma=0.12).fit(*digits[:2]))


def test_a_refit_brings_new_rows_closer_to_float(model, digits):
    before, after = (coarsely(model, digits[0], 3, coef_bits=6, refit=refit) for refit in (False, "auto"))
    assert after.compare(digits[2]).rms_error < 0.6 * before.compare(digits[2]).rms_error
    assert np.array_equal(after.reductions[0].support, before.reductions[0].support)
    assert (after.bits, after.support_bits, after.kernel_bits, after.coef_bits) == (3, 3, 16, 6)
    assert np.abs(after.coef).max() <= 31


def test_a_cubic_kernel_on_unscaled_features():
    X, y = make_classification(2000, 6, n_redundant=0, shift=6, scale=[1, 3, 10, 30, 3, 1], random_state=0)
    model = SVC(kernel="poly", C=300).fit(X[::2], y[::2])
    before, after = (coarsely(model, X[::2], refit=refit).compare(X[1::2]) for refit in (False, "auto"))
    assert before.agreement < 0.95 and after.agreement >= 0.98


def test_a_refit_that_is_worse_on_held_rows_is_dropped_unless_it_is_demanded(model, digits, monkeypatch):
    def spoil(fixed, *_):
        return fixed.with_coefficients(np.ones(fixed.coef.shape), np.zeros(fixed.n_scores))

    monkeypatch.setattr("kernsil.silicon.fixed.refit.fit_coefficients", spoil)
    plain, auto, forced = (coarsely(model, digits[0], 4, refit=refit) for refit in (False, "auto", True))
    assert np.array_equal(auto.coef, plain.coef) and not np.array_equal(forced.coef, plain.coef)


@pytest.mark.parametrize(("kernel", "readout"), list(zip(KERNELS, itertools.cycle(READOUTS))))
def test_no_kernel_or_read_out_is_harmed_by_a_refit(kernel, readout):
    model, X = random_model(kernel, readout, n_rows=400)
    before, after = (coarsely(model, X[:200], 4, refit=refit).compare(X[200:]) for refit in (False, "auto"))
    assert after.rms_error <= 1.1 * before.rms_error


def test_rounding_in_turn_is_near_the_best_of_all_roundings():
    rng, ours, plain, best = np.random.default_rng(0), 0, 0, 0
    for _ in range(20):
        K = rng.normal(size=(50, 1)) + 0.3 * rng.normal(size=(50, 5))
        coef = np.append(7.0, rng.uniform(-4, 4, 4))[:, None]
        near = np.rint(coef) + np.array([(0, *move) for move in itertools.product((-1, 0, 1), repeat=4)]).T
        errors = (least_squares._rounded(coef, K.T @ K, 7, False) - coef, np.rint(coef) - coef, near - coef)
        ours, plain, best = np.add((ours, plain, best), [np.sum((K @ e) ** 2, axis=0).min() for e in errors])
    assert best <= ours < 1.4 * best and ours < 0.6 * plain


def test_the_warning_names_widths_that_do():
    rng = np.random.default_rng(0)
    X = rng.random((300, 3))
    model = SVR(C=30, gamma=2, epsilon=0.01).fit(X, np.sin(9 * X[:, 0]) * X[:, 1])
    with pytest.warns(QuantizationWarning, match="These widths would do") as caught:
        quantize(model, X, 3, coef_bits=4)
    widths = {name: int(width) for name, width in re.findall(r"(\w*bits)=(\d+)", str(caught[0].message))}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert quantize(model, X, **widths).report.relative_error < 0.1
    assert len(widths) == 4 and widths["bits"] < 16


def test_mixtures_of_counts_are_counts():
    Z = np.random.default_rng(0).integers(0, 9, (50, 3)) * [1, 0.25, 0]
    mixed = with_mixtures(Z, 500, np.random.default_rng(1))
    assert np.array_equal(mixed[:50], Z) and len(np.unique(mixed, axis=0)) > 55
    assert np.isin(mixed[:, 0], range(9)).all() and np.isin(4 * mixed[:, 1], range(9)).all()


@pytest.mark.parametrize("kernel", SMOOTH)
def test_gradients_are_those_of_the_kernels_own_gram(kernel):
    model, X = random_model(kernel, n_rows=200)
    Z, S, form = model.inputs(X), model.support + 0.05, model.kernel.form((0, 1, 2, 3))
    pull, ours = np.random.default_rng(0).random((len(Z), len(S))), np.zeros(S.shape)
    reduced = {node: gradients.reduce(node, Z, S) for node in reductions(form)}
    values, back = gradients.differentiate(form, reduced)
    assert values == pytest.approx(model.kernel.gram(Z, S)) == evaluate(form, reduced.__getitem__)
    for node, share in back(pull).items():
        ours[:, node.columns] += gradients.gradient(node, Z, S, share, np.full(4, 1e-5))
    moves = [model.kernel.gram(Z, S + h) - model.kernel.gram(Z, S - h) for h in 1e-6 * np.eye(4)]
    expected = np.transpose([np.sum(pull * move, axis=0) / 2e-6 for move in moves])
    assert np.linalg.norm(ours - expected) < 0.03 * np.linalg.norm(expected)


@pytest.mark.parametrize("labelled", [False, True])
def test_learnt_vectors_beat_selected_ones(model, digits, labelled, tmp_path):
    X, y, X_test, y_test = digits
    learnt = quantize(model, X, 4, coef_bits=6, n_support=16, y=y if labelled else None)
    selected = coarsely(sparsify(model, X, budget=16), X, 4, coef_bits=6)
    accuracy = [np.mean(fixed.predict(X_test) == y_test) for fixed in (learnt, selected)]
    assert accuracy[0] > max(0.95, accuracy[1] + 0.03)
    assert (learnt.n_support, learnt.bits, learnt.coef_bits) == (16, 4, 6)
    assert learnt.report.agreement == np.mean(learnt.predict(X) == model.predict(X))
    assert learnt.report.relative_error < 0.1  # nothing is rounded that the learning did not see rounded
    learnt.save(tmp_path / "fixed.npz")
    again = FixedMachine.load(tmp_path / "fixed.npz")
    assert np.array_equal(again.scores(X), learnt.scores(X)) and again.reference.n_support == model.n_support


def test_learning_is_seeded(model, digits):
    first, again, other = (coarsely(model, digits[0], 3, n_support=10, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.coef, again.coef) and not np.array_equal(first.coef, other.coef)


@pytest.mark.parametrize("kernel", [name for name in KERNELS if name not in ("Linear", "Scaled")])
def test_every_kernel_learns_or_selects(kernel):
    model, X = random_model(kernel, n_support=12, n_rows=400)
    fixed = coarsely(model, X[:300], 6, n_support=8)
    assert fixed.n_support == 8
    assert r2_score(model.predict(X[300:]), fixed.predict(X[300:])) > (0.6 if kernel == "Bayesian" else 0.9)


@pytest.mark.parametrize("readout", [name for name in READOUTS if name not in ("value", "votes")])
def test_every_read_out_is_learnt(readout):
    model, X = random_model("Gaussian", readout, n_support=12, n_rows=600)
    y = None if "forward" in readout else model.predict(X[:400])
    fixed = coarsely(model, X[:400], 6, n_support=10, y=y)
    assert np.mean(fixed.predict(X[400:]) == model.predict(X[400:])) > 0.85
    if fixed.probabilities and y is None:
        assert fixed.predict_proba(X[400:]) == pytest.approx(model.predict_proba(X[400:]), abs=0.1)


def test_votes_become_scores_whose_largest_is_the_elected_class():
    model, X = random_model("Gaussian", "votes", n_rows=400)  # its random pairs often go round in a circle
    lessons = Lessons.of(model, model.inputs(X), None)
    assert np.array_equal(lessons.scores[:400].argmax(axis=1), model.decisions_of(model.scores(X)))


def test_a_learnt_one_class_machine_still_rejects_what_is_far():
    X = make_moons(400, noise=0.08, random_state=0)[0]
    model = OneClassSVM(gamma=3, nu=0.1).fit(X)
    anywhere = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (1000, 2))
    assert np.mean(coarsely(model, X, 6, n_support=16).predict(anywhere) == model.predict(anywhere)) > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": [0] * 20}, "give n_support= too"),
        ({"n_support": 0}, "n_support must be a whole number from 1"),
        ({"n_support": 4, "y": [0] * 19}, r"y has shape \(19,\)"),
        ({"n_support": 4, "y": [77] * 20}, "y holds the label 77"),
        ({"refit": "yes"}, "refit must be"),
    ],
)
def test_bad_arguments(model, digits, options, message):
    with pytest.raises(ValueError, match=message):
        quantize(model, digits[0][:20], **options)
