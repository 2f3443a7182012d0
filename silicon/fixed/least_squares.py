"""Coefficients that give the float model's scores from imperfect kernel values."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky

from ...algorithms.batching import spaced
from ...algorithms.groups import Groups
from ...algorithms.jit import njit
from ...algorithms.progress import track
from ...algorithms.readouts import Argmax, Forward, Gini, Vote, pairs
from .machine import FixedMachine

RIDGES = (1e-10, 1e-8, 1e-6, 1e-4, 1e-3, 1e-2, 1e-1, 1.0)
"""The penalties tried, relative to the kernel values' variance."""

_BYSTANDER_STRIDE, _BYSTANDER_WEIGHT = 7, 0.35
"""The score of a pair hardly sways the vote on rows of other classes, so it is fitted to few of those."""

MIN_ROWS = 8
_FEW_ROWS = 256
_MOST_UNKNOWNS = 2500
"""Of a score with more coefficients than this, only so many change."""


def fit_coefficients(
    fixed: FixedMachine, targets: np.ndarray, values: np.ndarray, variances: np.ndarray | None = None
) -> FixedMachine:
    """Minimise Σ_n w_n E(k_n · a + b − f_n)² + λ ‖a − a₀‖² for each score, over a on its grid.

    The integer kernel values k have the means `values` and, if given, independent errors of these
    `variances`. f are the `targets` and a₀ the present coefficients. λ is the one of RIDGES that does best
    on every fourth row when fitted to the rest.
    """
    if len(values) < MIN_ROWS:
        raise ValueError(f"fitting coefficients needs at least {MIN_ROWS} training rows, not {len(values)}")
    feeds, bias = fixed.groups.targets, np.zeros(fixed.n_scores)
    coef = fixed.coef * fixed.score_step[feeds]  # for each unit of an integer kernel value
    winners = fixed.readout.decide(targets) if isinstance(fixed.readout, Vote) else None
    for support, scores in track(list(problems(fixed.groups)), "Fitting coefficients"):
        entries = np.isin(feeds, scores)
        a = coef[entries].reshape(len(support), len(scores))
        rows, weights = _weighted_rows(fixed, winners, scores, len(values))
        K, f = values[rows].take(support, axis=1).astype(float), targets[np.ix_(rows, scores)]
        means, root = weights @ K, np.sqrt(weights)[:, None]
        K -= means
        K *= root
        if len(free := spaced(np.arange(len(support)), _MOST_UNKNOWNS)):
            noise = (
                np.zeros(len(free)) if variances is None else weights @ variances[np.ix_(rows, support[free])]
            )
            missing = root * (f - weights @ f) - K @ a
            a[free], gram = _ridge(K if len(free) == len(a) else K[:, free], missing, noise, a[free])
            if len(free) == len(a) and not isinstance(fixed.readout, Gini | Forward):
                a = _rounded(a, gram, 2 ** (fixed.coef_bits - 1) - 1, isinstance(fixed.readout, Argmax))
        coef[entries] = a.ravel()
        bias[scores] = weights @ f - (means + fixed.kernel_offset / fixed.kernel_step) @ a
    return fixed.with_coefficients(coef / fixed.kernel_step, bias)


def problems(groups: Groups) -> Iterator[tuple[np.ndarray, np.ndarray]]:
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
    K: np.ndarray, missing: np.ndarray, noise: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`start`, changed so that centred values K make up for what is `missing`; and the error's Hessian."""
    held = np.arange(len(K)) % 4 == 3
    kept, left = K[~held], K[held]
    gram, moment = kept.T @ kept, kept.T @ missing[~held]
    whole_gram, whole_moment = gram + left.T @ left, moment + left.T @ missing[held]
    scale = (np.trace(whole_gram) + noise.sum()) / len(gram)
    if not scale:
        return start, np.eye(len(gram))

    def change(gram: np.ndarray, moment: np.ndarray, ridge: float) -> np.ndarray:
        factor = cho_factor((gram + np.diag(noise + ridge * scale)).T, overwrite_a=True, check_finite=False)
        return cho_solve(factor, moment - noise[:, None] * start, check_finite=False)

    best, least = 1.0, np.inf
    for ridge in reversed(RIDGES):
        step = change(gram / 0.75, moment / 0.75, ridge)
        error = np.sum((left @ step - missing[held]) ** 2) / 0.25 + np.sum(noise @ (start + step) ** 2)
        if error > 1.02 * least:
            break
        if error < least:
            best, least = ridge, error
    return start + change(whole_gram, whole_moment, best), whole_gram + np.diag(noise + best * scale)


def _rounded(coef: np.ndarray, hessian: np.ndarray, top: int, one_step: bool) -> np.ndarray:
    """`coef` on a grid of ±`top` steps. Those not yet rounded make up for each error, as Babai's do.

    The largest of each score, or with `one_step` of all, sets the step and stays as it is.
    """
    largest = np.abs(coef).max(axis=None if one_step else 0) * np.ones(coef.shape[1])
    step = np.where(largest > 0, largest / top, 1)
    damping = np.trace(hessian) / len(hessian) * max(top**-2.0, RIDGES[0])  # keeps the others within the grid
    factor = cholesky(hessian + damping * np.eye(len(coef)), check_finite=False)
    return _round_in_turn(np.ascontiguousarray((coef / step).T), np.ascontiguousarray(factor), top).T * step


@njit(cache=True, nogil=True)
def _round_in_turn(exact: np.ndarray, factor: np.ndarray, top: int) -> np.ndarray:
    errors = np.zeros_like(exact)
    for score in range(len(exact)):
        wanted, error = exact[score], errors[score]
        for i in range(len(wanted) - 1, -1, -1):
            if abs(wanted[i]) < top - 1e-6:
                made_up = wanted[i] - np.dot(factor[i, i:], error[i:]) / factor[i, i]
                error[i] = min(max(np.rint(made_up), -top), top) - wanted[i]
    return np.rint(exact + errors)
