"""Sparser expansions that keep every score: by the kernel's numerical rank, and by the least L1 norm."""

import numpy as np
from scipy.linalg import qr, svd
from scipy.optimize import Bounds, LinearConstraint, milp

_ROWS_A_ROUND = 100


def spanning_columns(gram: np.ndarray, spread: float) -> np.ndarray:
    """One column for each singular value within `spread` of the largest, by QR with pivoting."""
    _, values, vectors = svd(gram, full_matrices=False)
    rank = int(np.sum(values * spread >= values[0])) if values[0] > 0 else 0
    return np.sort(qr(vectors[:rank], mode="r", pivoting=True)[-1][:rank])


def least_l1(design: np.ndarray, target: np.ndarray, tolerance: float) -> tuple[np.ndarray, float]:
    """The a and b of min ‖a‖₁ such that |design · a + b − target| ≤ tolerance in every row.

    Few rows bind, so the programme starts with none and takes in the worst offenders until none is left.
    """
    n = design.shape[1]
    # The solver's own tolerances are absolute, so it gets numbers of order one.
    size, gain = np.abs(target).max() or 1.0, np.abs(design).max(initial=0) or 1.0
    design, target, tolerance = design / gain, target / size, tolerance / size
    cost, bounds = np.r_[np.ones(2 * n), 0], Bounds(np.r_[np.zeros(2 * n), -np.inf])
    coef, bias, active = np.zeros(n), 0.0, np.zeros(len(target), bool)
    while True:
        excess = np.where(active, 0, np.abs(design @ coef + bias - target) - tolerance)
        worst = np.argsort(-excess)[: max(_ROWS_A_ROUND, active.sum() // 2)]
        if excess[worst[0]] <= 1e-7:
            return coef * size / gain, bias * size
        active[worst[excess[worst] > 0]] = True
        rows, wanted = design[active], target[active]
        matrix = np.column_stack([rows, -rows, np.ones(len(rows))])
        within = LinearConstraint(matrix, wanted - tolerance, wanted + tolerance)  # pyright: ignore
        result = milp(cost, constraints=within, bounds=bounds, options={"presolve": False})
        if not result.success:
            raise ValueError(f"the linear programme failed; try a larger tolerance ({result.message})")
        coef, bias = result.x[:n] - result.x[n:-1], result.x[-1]
