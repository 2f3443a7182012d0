"""Coefficients that give the float model's scores from imperfect kernel values."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ...algorithms.groups import Groups
from ...algorithms.readouts import Vote, pairs
from ...silicon.fixed.machine import FixedMachine

RIDGES = 10.0 ** np.arange(-7, 1)
"""The penalties tried, relative to the kernel values' variance."""

_BYSTANDER = 0.05
"""The weight of a row in the scores of pairs that its class is not part of. They hardly sway its vote."""

MIN_ROWS = 8


def fit_coefficients(
    fixed: FixedMachine, X: np.ndarray, values: np.ndarray, variances: np.ndarray | None = None
) -> FixedMachine:
    """Minimise Σ_n w_n E(k_n · a + b − f_n)² + λ ‖a − a₀‖² for each score.

    The integer kernel values k on the rows of X have the means `values` and, if given, independent errors of
    these `variances`. f are the float scores and a₀ the present coefficients. λ is the one of RIDGES that does
    best on every fourth row when fitted to the rest.
    """
    if len(X) < MIN_ROWS:
        raise ValueError(f"fitting coefficients needs at least {MIN_ROWS} training rows, not {len(X)}")
    targets, feeds = fixed.source.scores(X), fixed.groups.targets
    coef = fixed.coef * fixed.score_step[feeds]  # for each unit of an integer kernel value
    bias = np.zeros(fixed.n_scores)
    for support, scores in _problems(fixed.groups):
        entries = np.isin(feeds, scores)
        start = coef[entries].reshape(len(support), len(scores))
        weights = _weights(fixed, targets, scores)
        K = values[:, support].astype(float)
        noise = (
            np.zeros(len(support)) if variances is None else weights @ variances[:, support] / weights.sum()
        )
        fitted = _ridge(K, targets[:, scores], weights, noise, start) if len(support) else start
        coef[entries] = fitted.ravel()
        residual = targets[:, scores] - (K + fixed.kernel_offset / fixed.kernel_step) @ fitted
        bias[scores] = np.average(residual, axis=0, weights=weights)
    return fixed.with_coefficients(coef / fixed.kernel_step, bias)


def _problems(groups: Groups) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each set of support vectors, with the scores that exactly these feed."""
    scores_of = defaultdict(list)
    for score in range(groups.n_scores):
        scores_of[tuple((groups.feeds == score).any(axis=1))].append(score)
    for members, scores in scores_of.items():
        yield np.flatnonzero(np.repeat(members, groups.sizes)), np.array(scores)


def _weights(fixed: FixedMachine, targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
    if not isinstance(fixed.readout, Vote) or fixed.classes is None:
        return np.ones(len(targets))
    involved = np.isin(fixed.readout.decide(targets), pairs(len(fixed.classes))[scores])
    return np.where(involved, 1, _BYSTANDER)


def _ridge(
    K: np.ndarray, f: np.ndarray, weights: np.ndarray, noise: np.ndarray, start: np.ndarray
) -> np.ndarray:
    root = np.sqrt(weights / weights.sum())[:, None]
    K = root * (K - np.average(K, axis=0, weights=weights))
    missing = root * (f - np.average(f, axis=0, weights=weights)) - K @ start
    held = np.arange(len(K)) % 4 == 3
    (gram, moment), (held_gram, held_moment) = ((K[r].T @ K[r], K[r].T @ missing[r]) for r in (~held, held))
    scale = (np.trace(gram + held_gram) + noise.sum()) / len(gram)
    if not scale:
        return start

    def change(gram: np.ndarray, moment: np.ndarray, ridge: float) -> np.ndarray:
        factor = cho_factor(gram + np.diag(noise + ridge * scale), overwrite_a=True, check_finite=False)
        return cho_solve(factor, moment - noise[:, None] * start)

    def held_error(ridge: float) -> float:
        step = change(gram / 0.75, moment / 0.75, ridge)
        return np.sum((K[held] @ step - missing[held]) ** 2) / 0.25 + np.sum(noise @ (start + step) ** 2)

    return start + change(gram + held_gram, moment + held_moment, min(RIDGES, key=held_error))
