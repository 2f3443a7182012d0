"""What a model would score on its own training rows, had it not been trained on them."""

import numpy as np

from ...algorithms.batching import blocks, spaced
from ...algorithms.expansion import Expansion
from ...algorithms.kernels.distances import squared_distances
from ...silicon.fixed.least_squares import problems

_MOST_FREE = 2500
_SAME = 1e-9
"""A row is a support vector if its squared distance is below this share of the usual. Files round them."""


def own_influence(model: Expansion, Z: np.ndarray) -> np.ndarray:
    """How much of each score (rows, scores) of the kernel's inputs Z is owed to that row's being trained on.

    It is zero but for support vectors. For those it is α S², where S is the distance in the kernel's space
    from the span of the other support vectors on the margin: the span rule of Vapnik and Chapelle.
    """
    influence, twin = np.zeros((len(Z), model.n_scores)), _twins(model.support, Z)
    coef = model.groups.spread(model.coef)
    for support, scores in problems(model.groups) if (twin >= 0).any() else ():
        for score in scores:
            members = support[coef[support, score] != 0]
            if not len(rows := np.flatnonzero(np.isin(twin, members))):
                continue
            sizes = np.abs(coef[members, score])
            bound = sizes > (1 - 1e-6) * sizes.max()
            free = spaced(members[~bound] if 1 < bound.sum() < len(members) else members, _MOST_FREE)
            influence[rows, score] = coef[twin[rows], score] * _squared_spans(model, free, twin[rows])
    return influence


def _twins(support: np.ndarray, Z: np.ndarray) -> np.ndarray:
    """The support vector that each row is, or −1."""
    twin, usual = np.empty(len(Z), np.intp), support.var(axis=0).sum()
    for rows in blocks(len(Z), len(support)):
        distances = squared_distances(Z[rows], support)
        twin[rows] = np.where(distances.min(axis=1) <= _SAME * usual, distances.argmin(axis=1), -1)
    return twin


def _squared_spans(model: Expansion, free: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    gram, own = model.kernel.gram(*[model.support[free]] * 2), model.kernel.diag(model.support[wanted])
    size = np.abs(gram).max() or 1.0  # a large constant in the kernel stands for the free bias
    gram += 100 * size + 1e-8 * size * np.eye(len(free))
    itself = free[:, None] == wanted
    across = model.kernel.gram(model.support[free], model.support[wanted]) + 100 * size
    sides = np.where(itself.any(axis=0), itself, across)
    form = np.sum(sides * np.linalg.solve(gram, sides), axis=0)
    return np.maximum(np.where(itself.any(axis=0), 1 / form, own + 100 * size - form), 0)
