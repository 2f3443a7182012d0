"""Coefficients that give the float model's scores from imperfect kernel values."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ...algorithms.groups import Groups
from ...algorithms.readouts import Vote, pairs
from ...silicon.fixed.machine import FixedMachine

RIDGES = (1e-6, 1e-4, 1e-3, 1e-2, 1e-1, 1.0)
"""The penalties tried, relative to the kernel values' variance."""

_BYSTANDER_STRIDE, _BYSTANDER_WEIGHT = 7, 0.35
"""The score of a pair hardly sways the vote on rows of other classes, so it is fitted to few of those."""

MIN_ROWS = 8
_FEW_ROWS = 256


def fit_coefficients(
    fixed: FixedMachine, X: np.ndarray, values: np.ndarray, variances: np.ndarray | None = None
) -> FixedMachine:
    """Minimise Σ_n w_n E(k_n · a + b − f_n)² + λ ‖a − a₀‖² for each score.

    The integer kernel values k on the rows of X have the means `values` and, if given, independent errors of
    these `variances`. f are the float scores and a₀ the present coefficients. λ is the one of RIDGES that
    does best on every fourth row when fitted to the rest.
    """
    if len(X) < MIN_ROWS:
        raise ValueError(f"fitting coefficients needs at least {MIN_ROWS} training rows, not {len(X)}")
    targets, feeds = fixed.source.scores(X), fixed.groups.targets
    coef = fixed.coef * fixed.score_step[feeds]  # for each unit of an integer kernel value
    bias = np.zeros(fixed.n_scores)
    winners = fixed.readout.decide(targets) if isinstance(fixed.readout, Vote) else None
    for support, scores in _problems(fixed.groups):
        entries = np.isin(feeds, scores)
        start = coef[entries].reshape(len(support), len(scores))
        rows, weights = _weighted_rows(fixed, winners, scores, len(X))
        K, f = values[np.ix_(rows, support)].astype(float), targets[np.ix_(rows, scores)]
        noise = np.zeros(len(support)) if variances is None else weights @ variances[np.ix_(rows, support)]
        fitted = _ridge(K, f, weights, noise, start) if len(support) else start
        coef[entries] = fitted.ravel()
        bias[scores] = weights @ f - (weights @ K + fixed.kernel_offset / fixed.kernel_step) @ fitted
    return fixed.with_coefficients(coef / fixed.kernel_step, bias)


def _problems(groups: Groups) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each set of support vectors, with the scores that exactly these feed."""
    scores_of = defaultdict(list)
    for score in range(groups.n_scores):
        scores_of[tuple((groups.feeds == score).any(axis=1))].append(score)
    for members, scores in scores_of.items():
        yield np.flatnonzero(np.repeat(members, groups.sizes)), np.array(scores)


def _weighted_rows(
    fixed: FixedMachine, winners: np.ndarray | None, scores: np.ndarray, n: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows to which these scores are fitted, and their weights, which sum to one."""
    weights = np.ones(n)
    if winners is not None and fixed.classes is not None and n > _FEW_ROWS:
        bystanders = np.flatnonzero(~np.isin(winners, pairs(len(fixed.classes))[scores]))
        weights[bystanders] = 0
        weights[bystanders[::_BYSTANDER_STRIDE]] = _BYSTANDER_WEIGHT
    rows = np.flatnonzero(weights)
    return rows, weights[rows] / weights.sum()


def _ridge(
    K: np.ndarray, f: np.ndarray, weights: np.ndarray, noise: np.ndarray, start: np.ndarray
) -> np.ndarray:
    root = np.sqrt(weights)[:, None]
    K = root * (K - weights @ K)
    missing = root * (f - weights @ f) - K @ start
    held = np.arange(len(K)) % 4 == 3
    kept, left = K[~held], K[held]
    gram, moment = kept.T @ kept, kept.T @ missing[~held]
    held_gram, held_moment = left.T @ left, left.T @ missing[held]
    scale = (np.trace(gram + held_gram) + noise.sum()) / len(gram)
    if not scale:
        return start

    def change(gram: np.ndarray, moment: np.ndarray, ridge: float) -> np.ndarray:
        factor = cho_factor((gram + np.diag(noise + ridge * scale)).T, overwrite_a=True, check_finite=False)
        return cho_solve(factor, moment - noise[:, None] * start, check_finite=False)

    def held_error(ridge: float) -> float:
        step = change(gram / 0.75, moment / 0.75, ridge)
        return np.sum((left @ step - missing[held]) ** 2) / 0.25 + np.sum(noise @ (start + step) ** 2)

    return start + change(gram + held_gram, moment + held_moment, min(RIDGES, key=held_error))
