"""A kernel's gradient with respect to its vectors, read off its form."""

from collections.abc import Callable
from math import prod

import numpy as np

from ...algorithms.kernels.form import (
    Add,
    Form,
    Map,
    Op,
    Pair,
    Reduce,
    node_values,
    nodes,
    operands,
    reductions,
)

_NUDGE = 2.0**-8
"""The width of a difference quotient, as a share of its argument's size. It suits float32."""


def has_gradient(form: Form) -> bool:
    return not any(isinstance(r.g, Pair) and r.g.discrete for r in reductions(form))


def reduce(node: Reduce, Z: np.ndarray, S: np.ndarray) -> np.ndarray:
    """The reduction of inputs (n, features) against vectors (m, features): shape (n, m)."""
    Z, S = _columns(node, Z), _columns(node, S)
    if node.g is Op.PRODUCT:
        return Z @ S.T
    if node.g is Op.SQUARED_DIFFERENCE:
        Z, S = Z - S[0], S - S[0]  # so that a large offset does not cancel
        return np.maximum(Z @ (-2 * S.T) + (Z * Z).sum(axis=1)[:, None] + (S * S).sum(axis=1), 0)
    return sum((node.g(Z[:, [d]], S[:, d], d) for d in range(Z.shape[1])), np.float32(0))  # pyright: ignore


def gradient(node: Reduce, Z: np.ndarray, S: np.ndarray, pull: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """d Σ pull · reduction / d S, over the node's columns. A table's slope is over one of `steps`."""
    Z, S = _columns(node, Z), _columns(node, S)
    if node.g is Op.PRODUCT:
        return pull.T @ Z
    if node.g is Op.SQUARED_DIFFERENCE:
        return 2 * (pull.sum(axis=0)[:, None] * S - pull.T @ Z)
    lowest, slopes = node.g.lowest if isinstance(node.g, Pair) else -np.inf, np.empty_like(S)
    for d, step in enumerate(steps[list(node.columns)]):
        below = np.maximum(S[:, d] - step / 2, lowest)
        slopes[:, d] = (pull * (node.g(Z[:, [d]], below + step, d) - node.g(Z[:, [d]], below, d))).sum(
            0
        ) / step
    return slopes


def differentiate(
    form: Form, reduced: dict[Reduce, np.ndarray]
) -> tuple[np.ndarray, Callable[[np.ndarray], dict[Reduce, np.ndarray]]]:
    """The kernel's values, and the function that carries a gradient from them back to the reductions."""
    order, values = nodes(form), node_values(form, reduced.__getitem__)

    def back(pull: np.ndarray) -> dict[Reduce, np.ndarray]:
        pulls = {form: pull}
        for node in reversed(order):
            inputs = [values[operand] for operand in operands(node)]
            for place, operand in enumerate(operands(node)):
                match node:
                    case Map():
                        nudge = _NUDGE * float(np.abs(inputs[0][::8]).mean()) or _NUDGE
                        slope = (node.f(inputs[0] + nudge) - values[node]) * (1 / nudge)
                    case Add():
                        slope = node.weights[place]
                    case _:
                        slope = prod(inputs[:place] + inputs[place + 1 :])
                share = pulls[node] * slope
                pulls[operand] = pulls[operand] + share if operand in pulls else share
        return {node: pulls[node] for node in reduced}

    return values[form], back


def _columns(node: Reduce, values: np.ndarray) -> np.ndarray:
    return values if node.columns == tuple(range(values.shape[1])) else values[:, node.columns]
