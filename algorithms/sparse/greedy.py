"""Orthogonal least squares for several regressions that draw on one pool of centres."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular

from ..progress import track

# Relative to a column's mean energy. Without it, near-duplicate centres get huge coefficients of opposite
# sign, which no quantised machine survives.
RIDGE = 1e-5


class Regression:
    """targets ≈ design · coef + bias, over a growing choice of the design's columns.

    Column c of `design` holds the kernel values of `centres[c]`. The chosen columns are kept as a Cholesky
    factor of the normal equations, so that what any other column would add is known at all times.
    """

    def __init__(self, centres: np.ndarray, design: np.ndarray, targets: np.ndarray) -> None:
        self.centres = centres
        self.chosen: list[int] = []
        self._design_mean, self._target_mean = design.mean(axis=0), targets.mean(axis=0)
        design = design - self._design_mean
        self._normal = design.T @ design
        ridge = RIDGE * self._normal.trace() / max(1, len(centres)) or 1.0
        self._normal[np.diag_indices(len(centres))] += ridge
        self._energy = self._normal.diagonal().copy()
        self._correlation = design.T @ (targets - self._target_mean)
        self._factor = np.empty((len(centres), len(centres)))
        self._projected: list[np.ndarray] = []

    def gains(self) -> np.ndarray:
        """By how much each column would lower the squared error."""
        return np.einsum("ct,ct->c", self._correlation, self._correlation) / self._energy

    def choose(self, column: int) -> None:
        factor, length = self._factor[: len(self.chosen)], np.sqrt(self._energy[column])
        row = (self._normal[column] - factor[:, column] @ factor) / length
        projected = self._correlation[column] / length
        self._correlation -= np.outer(row, projected)
        self._energy -= row**2
        self._energy[column] = np.inf
        self._factor[len(self.chosen)] = row
        self._projected.append(projected)
        self.chosen.append(column)

    def solution(self) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of the chosen columns, and the bias."""
        projected = np.reshape(self._projected, (len(self.chosen), len(self._target_mean)))
        coef = solve_triangular(self._factor[: len(self.chosen), self.chosen], projected)
        return coef, self._target_mean - self._design_mean[self.chosen] @ coef


def choose_centres(regressions: Sequence[Regression], n_centres: int, budget: int) -> None:
    """Up to `budget` times, give the centre that lowers the total error most to all that may use it."""
    users: list[list[tuple[int, int]]] = [[] for _ in range(n_centres)]
    gains = np.zeros((len(regressions), n_centres))
    for index, regression in enumerate(regressions):
        gains[index, regression.centres] = regression.gains()
        for column, centre in enumerate(regression.centres):
            users[centre].append((index, column))
    total = gains.sum(axis=0)
    negligible = 1e-12 * total.max()
    for _ in track(range(budget), "Choosing support vectors"):
        best = total.argmax()
        if total[best] <= negligible:
            break
        for index, column in users[best]:
            regression = regressions[index]
            regression.choose(column)
            now = regression.gains()
            total[regression.centres] += now - gains[index, regression.centres]
            gains[index, regression.centres] = now
        total[best] = -np.inf
