"""Logistic regression, the GiniSVM and FDKM against independent forms of the same models."""

from itertools import product

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import scale

from kernsil.algorithms import FDKM, GiniSVM, KernelLogisticRegression

X, y = load_iris(return_X_y=True)
X = scale(X)


@pytest.mark.parametrize("labels", [y, y == 2], ids=["three classes", "two classes"])
def test_linear_logistic_regression_is_scikit_learns(labels):
    ours = KernelLogisticRegression("linear", C=2, tol=1e-6).fit(X, labels)
    theirs = OneVsRestClassifier(LogisticRegression(C=2, solver="newton-cholesky", tol=1e-12)).fit(X, labels)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)


@pytest.mark.filterwarnings("error")
def test_logistic_regression_converges_where_probabilities_underflow():
    inputs, labels = np.r_[np.linspace(-60, 60, 200), 30][:, None], np.r_[np.arange(200) >= 100, False]
    ours = KernelLogisticRegression("linear", C=10).fit(inputs, labels)
    theirs = LogisticRegression(C=10, solver="newton-cholesky", tol=1e-12).fit(inputs, labels)
    np.testing.assert_allclose(ours.predict_proba(inputs), theirs.predict_proba(inputs), atol=1e-3)


@pytest.mark.parametrize("machine", [GiniSVM, KernelLogisticRegression])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_soft_labels_are_recovered(machine, n_classes):
    soft = np.random.default_rng(0).dirichlet(np.full(n_classes, 2), 15)
    model = machine(C=1e4, gamma=5).fit(X[::10], soft)
    np.testing.assert_allclose(model.predict_proba(X[::10]), soft, atol=5e-3)
    with pytest.raises(ValueError, match="sum to 1, but row 0"):
        model.fit(X[::10], 2 * soft)


def test_gini_gives_exact_zeros_and_depends_on_c_over_depth():
    model, scaled = GiniSVM(C=5, tol=1e-8).fit(X, y), GiniSVM(C=20, depth=8, tol=1e-8).fit(X, y)
    P = model.predict_proba(X)
    np.testing.assert_allclose(P, scaled.predict_proba(X), atol=1e-6)
    np.testing.assert_allclose(P.sum(axis=1), 1)
    assert (np.delete(P, model.support_, axis=0) == np.delete(np.eye(3)[y], model.support_, axis=0)).all()
    assert len(model.support_) < len(X) / 2


def chains(seed, n_states=3, sequences=8, frames=50):
    """Sticky Markov chains seen through heavy noise: X, y, lengths."""
    rng = np.random.default_rng(seed)
    jumps = rng.random((sequences, frames)) < 0.07
    states = ((rng.integers(n_states, size=(sequences, 1)) + jumps.cumsum(axis=1)) % n_states).ravel()
    return (
        np.eye(n_states)[states] + rng.normal(0, 0.65, (len(states), n_states)),
        states,
        [frames] * sequences,
    )


@pytest.fixture(scope="module", params=product(["gini", "logistic"], [2, 3]), ids=str)
def decoder(request):
    machine, n_states = request.param
    return FDKM(machine=machine, gamma=0.1, epochs=4).fit(*chains(0, n_states))


def test_decoding_is_the_sum_over_paths(decoder):
    n_states, expansion = len(decoder.classes_), decoder.to_expansion()
    frames = chains(1, n_states)[0][::40][:5]
    steps, total = expansion.readout.transitions(expansion.scores(frames)), np.zeros(n_states)
    for path in product(range(n_states), repeat=6):
        total[path[-1]] += expansion.readout.initial[path[0]] * steps[range(5), path[:-1], path[1:]].prod()
    np.testing.assert_allclose(decoder.predict_proba(frames)[-1], total)


def test_streams_and_lengths_agree_with_whole_sequences(decoder):
    frames = chains(1, len(decoder.classes_))[0][:60]
    streamed = np.vstack(list(decoder.stream(np.split(frames, [1, 1, 2, 30]))))
    np.testing.assert_allclose(streamed, decoder.predict_proba(frames))
    np.testing.assert_allclose(
        decoder.predict_proba(frames, [25, 35])[25:], decoder.predict_proba(frames[25:])
    )


@pytest.mark.parametrize("share", [0, 0.2])
def test_dynamics_beat_the_static_machine(decoder, share):
    frames, states, lengths = chains(0, len(decoder.classes_))
    new, truth, new_lengths = chains(1, len(decoder.classes_), sequences=60)
    static = (GiniSVM if decoder.machine == "gini" else KernelLogisticRegression)(gamma=0.1).fit(
        frames, states
    )
    labels = np.where(np.random.default_rng(2).random(len(states)) < share, np.nan, states)
    model = FDKM(**decoder.get_params()).fit(frames, labels, lengths)
    assert model.score(new, truth, new_lengths) > static.score(new, truth) + 0.03


def test_the_first_epoch_is_one_machine_for_each_previous_label():
    frames, states, _ = chains(0)
    model = FDKM(gamma=0.1, epochs=1, tol=1e-7).fit(frames, states)
    readout, scores = model.to_expansion().readout, model.to_expansion().scores(frames)
    for j in range(3):
        weights = np.r_[readout.initial[j], states[:-1] == j]
        alone = GiniSVM(gamma=0.1, tol=1e-7).fit(frames, np.eye(3)[states], weights)
        np.testing.assert_allclose(readout.transitions(scores)[:, j], alone.predict_proba(frames), atol=1e-5)


def test_every_way_of_marking_a_missing_label_is_the_same():
    frames, states, lengths = chains(0, sequences=2)
    gaps = np.arange(len(states)) % 5 == 0
    marked = [(None, None), (np.nan, None), (-1, -1)]
    models = [FDKM(missing=m).fit(frames, np.where(gaps, mark, states), lengths) for mark, m in marked]
    for model in models:
        assert model.classes_.tolist() == np.unique(states).tolist()
        assert (model.predict_proba(frames) == models[0].predict_proba(frames)).all()


@pytest.mark.parametrize("machine", ["gini", "logistic"])
@pytest.mark.filterwarnings("error")
def test_a_state_that_nothing_follows(machine):
    frames, labels = np.r_[np.zeros(150), np.ones(150), 2][:, None], ["a"] * 150 + ["b"] * 150 + ["end"]
    assert FDKM(machine=machine, C=50).fit(frames, labels).predict(frames).tolist() == labels


def test_lengths_must_add_up():
    with pytest.raises(ValueError, match="lengths add up to 100, but there are 150"):
        FDKM().fit(X, y, [50, 50])
