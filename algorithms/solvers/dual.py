"""The one dual problem: minimise ½ βᵀKβ + Σ φ_i(β_i), subject to Σβ = 0.

Each round shrinks the problem to a working set, the samples that were free in the last round and those that
now violate the optimality conditions most. SMO runs on that set alone, and the scores of all samples are then
brought up to date. So a step costs the set's size, not n, and the kernel is evaluated in blocks of rows.
"""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from . import smo
from .cache import GramRows
from .potentials import Potential

LARGEST_SET = 1024
_FEWEST_NEW = 32


@dataclass(frozen=True, eq=False)
class Solution:
    """f(x) = k(x, X) · coef + bias. `violation` is the largest left in the optimality conditions."""

    coef: np.ndarray
    bias: float | np.ndarray
    objective: float
    n_iter: int
    violation: float
    converged: bool


def solve(
    gram: GramRows | np.ndarray,
    potential: Potential,
    *,
    tol: float = 1e-3,
    max_iter: int = -1,
    start: np.ndarray | None = None,
) -> Solution:
    """Solve the dual to LIBSVM's stopping rule, from zero or from a feasible `start`."""
    gram = GramRows(gram) if isinstance(gram, np.ndarray) else gram
    n = len(gram)
    beta = np.zeros(n) if start is None else np.array(start, float)
    F = np.zeros(n)
    gram.add_product(F[None], np.arange(n), beta[None])
    up, down, curvature = smo.shapes(potential, beta)
    limit, steps, rounds = step_limit(max_iter, n), 0, 0
    largest, rows = min(LARGEST_SET, gram.capacity), np.empty(0, np.int64)

    while True:
        check_scores(F)
        cost, gain = F + up, F + down
        violation = float(gain.max() - cost.min())
        if violation <= max(tol, resolution(F)) or steps >= limit or rounds >= round_limit(n):
            break
        half = min(max(_FEWEST_NEW, int(np.count_nonzero(beta)) // 2), max(2, largest // 2)) // 2
        new = np.concatenate([least(cost, half, below=gain.max()), least(-gain, half, below=-cost.min())])
        free = rows[up[rows] == down[rows]]
        rows = working_set(new, free[np.argsort(curvature[free], kind="stable")], largest)
        part, moved = potential.at(rows), beta[rows]
        budget = min(limit - steps, 1000 * len(rows))
        goal = max(tol / 2, violation / 10)
        taken = smo.optimise(gram.store, gram.slots(rows), rows, part, moved, F[rows], goal, budget)
        gram.add_product(F[None], rows, (moved - beta[rows])[None])
        check_scores(F)
        if taken == 0:
            break
        steps, rounds = steps + taken, rounds + 1
        beta[rows] = moved
        up[rows], down[rows], curvature[rows] = smo.shapes(part, moved)

    objective = float(beta @ F) / 2 + potential.total(beta)
    return Solution(beta, _bias(cost, gain), objective, steps, violation, violation <= tol)


def _bias(cost: np.ndarray, gain: np.ndarray) -> float:
    """The multiplier of Σβ = 0: the mean over the free samples, or else the middle of its range."""
    free = cost == gain
    if free.any():
        return -float(cost[free].mean())
    ends = [end for end in (cost.min(), gain.max()) if np.isfinite(end)]
    return -float(np.mean(ends)) if ends else 0.0


def least(values: np.ndarray, count: int, below: float) -> np.ndarray:
    """Where the `count` least values are, leaving out any that is not `below` the limit."""
    chosen = np.argpartition(values, min(count, len(values)) - 1)[:count]
    return chosen[values[chosen] < below]


def working_set(new: np.ndarray, kept: np.ndarray, largest: int) -> np.ndarray:
    """The new samples, then as many of the kept ones as fit, each once."""
    both = np.concatenate([np.sort(new), kept])  # in order, so that of equal rows the same one is always used
    return both[np.sort(np.unique(both, return_index=True)[1])[:largest]]


def step_limit(max_iter: int, n: int) -> int:
    """`max_iter`, or for −1 a limit that only a problem without a solution should reach."""
    return max(10**7, 1000 * n) if max_iter == -1 else max_iter


def round_limit(n: int) -> int:
    """Ends a solve that creeps on by a few steps a round."""
    return max(50_000, 10 * n)


def resolution(scores: np.ndarray) -> float:
    """The violation below which rounding hides any progress."""
    return 1e-15 * max(1.0, np.abs(scores).max())


def check_scores(scores: np.ndarray) -> None:
    if not np.isfinite(scores).all():
        raise ValueError("the kernel's values overflow or are not numbers: scale the features")


def warn_unless_converged(solutions: Iterable[Solution], tol: float) -> None:
    """Give one ConvergenceWarning for all the problems of a fit."""
    if failed := [solution for solution in solutions if not solution.converged]:
        worst = max(failed, key=lambda solution: solution.violation)
        warnings.warn(
            f"the solver did not converge: after {worst.n_iter} steps the optimality conditions are off by "
            f"{worst.violation:.2g}, and tol is {tol:g}. "
            "Scale the features, lower C, or raise max_iter or tol",
            ConvergenceWarning,
            stacklevel=3,
        )
