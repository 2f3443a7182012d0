"""Contours compared through the kernel PCA of their own points."""

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ..checks import whole_number
from ..inputs import feature_matrix
from ..kernels.base import Kernel
from ..kernels.radial import Triangular
from .pca import KernelPCA

_MAX_MATCHED_COMPONENTS = 10  # every choice of their signs is tried


def shape_descriptors(
    contours: Iterable[Any],
    n_components: int = 10,
    *,
    kernel: Kernel | None = None,
    points: int | None = None,
) -> np.ndarray:
    """λ₂/λ₁, λ₃/λ₁, … of each contour's points: shape (contours, n_components).

    With the default, triangular kernel they ignore position, rotation, reflection, scale and the order of
    the points. They do depend on how the points are spaced: `points` first puts that many at equal steps
    along each closed contour. Ratios beyond the kernel's rank are 0; `Linear()` has one in the plane.
    """
    whole_number("n_components", n_components, 1)
    descriptors = []
    for number, contour in enumerate(contours):
        contour = _checked(contour, f"contour {number}")
        values = _pca(n_components + 1, kernel).fit(_resampled(contour, points)).eigenvalues_
        descriptors.append(values[1:] / values[0])
    return np.reshape(descriptors, (-1, n_components))


def match_points(
    first: Any, second: Any, n_components: int = 4, *, kernel: Kernel | None = None
) -> np.ndarray:
    """For each point of `first`, the index of the point of `second` whose projection is nearest.

    Each contour has shape (points, coordinates), and is projected on its own `n_components` under `kernel`,
    by default the triangular one. Their signs are arbitrary, so the signs that match best are taken. A
    symmetric shape has several equally good answers, and this is one of them.
    """
    whole_number("n_components", n_components, 1, _MAX_MATCHED_COMPONENTS)
    contours = _checked(first, "the first contour"), _checked(second, "the second contour")
    # Unit eigenvectors shrink as 1/√n, and the contours need not have equally many points.
    ours, theirs = (_pca(n_components, kernel).fit_transform(c) * np.sqrt(len(c)) for c in contours)
    tree = KDTree(theirs)
    matches = (tree.query(ours * flips) for flips in product((1, -1), repeat=n_components))
    return np.asarray(min(matches, key=lambda match: float(np.sum(match[0])))[1])


def _pca(n_components: int, kernel: Kernel | None) -> KernelPCA:
    return KernelPCA(n_components, kernel=Triangular() if kernel is None else kernel, scale_invariant=True)


def _checked(contour: Any, name: str) -> np.ndarray:
    if np.ndim(contour) != 2:
        raise ValueError(f"{name} must have shape (points, coordinates), not {np.shape(contour)}")
    contour = feature_matrix(contour)
    if (contour == contour[:1]).all():
        raise ValueError(f"{name} has no two different points")
    return contour - contour.mean(axis=0)


def _resampled(contour: np.ndarray, points: int | None) -> np.ndarray:
    if points is None:
        return contour
    closed = np.vstack([contour, contour[:1]])
    arc = np.append(0, np.cumsum(np.linalg.norm(np.diff(closed, axis=0), axis=1)))
    stations = np.linspace(0, arc[-1], whole_number("points", points, 3), endpoint=False)
    return np.column_stack([np.interp(stations, arc, coordinate) for coordinate in closed.T])
