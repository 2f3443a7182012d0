"""What a model decides, and how it came to."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import auc, roc_curve

from ...algorithms.checks import whole_number
from ...algorithms.inputs import feature_matrix
from ...algorithms.machines.incremental import IncrementalSVC
from .style import COLORS, DASHES, GREY, INK, MARKERS, axes, check_series, color, legend, literal, percent

_SAMPLES: Any = {"markersize": 4.5, "markeredgecolor": "white", "markeredgewidth": 0.4}


def roc(y: Any, scores: Any, *, ax: Axes | None = None) -> Axes:
    """Draw on `ax` detections against false alarms, for one `decision_function` or for several by name.

    y and each array of `scores` have shape (n,). Scores rise with the second of y's two classes, when sorted.
    """
    named = scores if isinstance(scores, Mapping) else {"": scores}
    check_series(len(named), "give a few arrays of scores by name")
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) != 2 or labels.ndim != 1:
        raise ValueError(
            f"a ROC needs one label a row, of two classes; y has {len(classes)}, in shape {labels.shape}"
        )
    for name, values in named.items():
        if np.shape(values) != labels.shape:
            raise ValueError(f"the scores {name!r} have shape {np.shape(values)}, but y has {labels.shape}")

    ax = axes(ax)
    entries = []
    for number, (name, values) in enumerate(named.items()):
        alarms, hits, _ = roc_curve(labels, values)
        (curve,) = ax.plot(
            alarms, hits, color=color(number), linestyle=DASHES[number % 3], label=literal(name)
        )
        entries.append((curve, f"{name}: AUC {auc(alarms, hits):.4f}".removeprefix(": ")))
    ax.set(xlabel="false positives (%)", ylabel="true positives (%)", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    percent(ax.xaxis)
    percent(ax.yaxis)
    legend(ax, entries)
    return ax


def decision_boundary(
    model: Any, X: Any, y: Any = None, *, reference: Any = None, resolution: int = 200, ax: Axes | None = None
) -> Axes:
    """Draw on `ax` the class that `model` predicts around the samples X, of shape (n, 2), and those on top.

    A model is anything with `predict`: an estimator, a FixedMachine, or one deployed on a die. It is asked at
    `resolution` points along each axis. The boundary of `reference` is dashed. Without labels `y`, the
    samples are drawn as one class.
    """
    samples = feature_matrix(X)
    if samples.shape[1] != 2 or not len(samples):
        raise ValueError(
            f"a decision boundary needs samples of two features, but X has shape {samples.shape}"
        )
    if y is not None and np.shape(y) != (len(samples),):
        raise ValueError(f"y has shape {np.shape(y)}, but X has {len(samples)} samples")
    margin = np.where(np.ptp(samples, axis=0), 0.08 * np.ptp(samples, axis=0), 1)
    low, high = samples.min(axis=0) - margin, samples.max(axis=0) + margin
    u, v = np.meshgrid(*np.linspace(low, high, whole_number("resolution", resolution, 2, 2000)).T)
    grid: Any = np.column_stack([u.ravel(), v.ravel()])
    if isinstance(X, pd.DataFrame):
        grid = pd.DataFrame(grid, columns=X.columns)
    predicted = np.asarray(model.predict(grid))
    classes = np.unique(predicted if y is None else np.append(predicted, y))
    check_series(len(classes), "a decision boundary is a classifier's")

    ax = axes(ax, grid=False)
    tints = to_rgba_array([color(number) for number in range(len(classes))], alpha=0.2)
    regions = tints[classes.searchsorted(predicted)].reshape(*u.shape, 4)
    half = (high - low) / (2 * resolution - 2)
    left, bottom, right, top = *(low - half), *(high + half)
    ax.imshow(
        regions, origin="lower", extent=(left, right, bottom, top), aspect="auto", interpolation="nearest"
    )
    _borders(ax, u, v, predicted, linewidths=0.6, colors=GREY)
    entries = []
    if y is None:
        ax.plot(*samples.T, ".", color=INK, markersize=3)
    for number, label in enumerate(classes):
        members = samples[:0] if y is None else samples[np.asarray(y) == label]
        (marks,) = ax.plot(*members.T, MARKERS[number], color=color(number), **_SAMPLES)
        entries.append((marks, str(label)))
    if reference is not None:
        _borders(
            ax, u, v, np.asarray(reference.predict(grid)), linewidths=1.2, colors=INK, linestyles="dashed"
        )
        entries.append((Line2D([], [], color=INK, linestyle="--", linewidth=1.2), "reference"))
    names = X.columns if isinstance(X, pd.DataFrame) else ("feature 0", "feature 1")
    ax.set(xlabel=literal(names[0]), ylabel=literal(names[1]))
    legend(ax, entries, "class")
    return ax


def coefficient_trajectories(model: IncrementalSVC, *, pair: int = 0, ax: Axes | None = None) -> Axes:
    """Draw on `ax` each sample's α along its path, coloured by where it ends.

    `model` is an `IncrementalSVC(record=True)`. With more than two classes, `pair` counts its scores.
    """
    path = model.trajectory(pair)
    path = path[:, path.any(axis=0)]
    at_bound = np.isclose(path[-1], model.C, rtol=1e-9, atol=0)
    fates = {
        "at zero": (path[-1] == 0, "#b0b0b0", "-"),
        "at C": (at_bound, COLORS[1], DASHES[1]),
        "between": ((path[-1] != 0) & ~at_bound, COLORS[0], "-"),
    }
    ax = axes(ax)
    entries = []
    for name, (members, tint, dashes) in fates.items():
        if members.any():
            curves = ax.plot(path[:, members], color=tint, linestyle=dashes, linewidth=1)
            entries.append((curves[0], f"{name} ({members.sum()})"))
    ax.set(xlabel="step along the path", ylabel="coefficient α")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    legend(ax, entries[::-1], "α ends")
    return ax


def _borders(ax: Axes, u: np.ndarray, v: np.ndarray, labels: np.ndarray, **look: Any) -> None:
    for label in np.unique(labels)[1:]:  # the first class borders only on others
        ax.contour(u, v, (labels == label).reshape(u.shape).astype(float), [0.5], **look)
