"""A sweep's scores and yields against one of its settings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ..studies.task import formatted
from .labels import column_label, score_axis, value_text
from .points import Points
from .style import GREY, INK, MARKERS, Entry, axes, check_series, color, legend, literal, log_x, percent

By = str | Sequence[str] | None


def accuracy_bands(table: pd.DataFrame, x: str, *, by: By = None, ax: Axes | None = None) -> Axes:
    """The mean score of the dies against column `x`, in a band from the worst die to the best.

    There is a line for each value of `by`, which defaults to the other keys that the table varies.
    """
    points = Points(table)
    by = _series_keys(points, x, by)
    ax = axes(ax)
    positions, joined = _x_axis(ax, points, x)
    entries = _bands(ax, points, by, positions, joined, ("mean", "worst", "best"), "worst to best die")
    entries.append((ax.axhline(points.float_score, color=INK, linestyle="--", linewidth=1), "float"))

    exact = points.rows["fixed_score"].groupby(positions).agg(["min", "max"]).dropna()
    if len(exact) and (exact["min"] == exact["max"]).all():  # one curve describes every series
        shape: Any = {"linestyle": ":"} if joined else {"linestyle": "", "marker": "_", "markersize": 24}
        entries.append((ax.plot(exact.index, exact["min"], color=GREY, **shape)[0], "exact integers"))
    score_axis(ax.yaxis, points.metric)
    legend(ax, entries, _title(points, by))
    return ax


def yield_bands(
    table: pd.DataFrame, x: str, *, by: By = None, threshold: float | None = None, ax: Axes | None = None
) -> Axes:
    """The share of dies that reach `threshold` against column `x`, with its 95 % confidence interval.

    Without a threshold, a die passes if it loses at most 0.01 against the float model.
    """
    points = Points(table, threshold)
    by = _series_keys(points, x, by)
    ax = axes(ax)
    columns = ("yield", "yield_low", "yield_high")
    entries = _bands(ax, points, by, *_x_axis(ax, points, x), columns, "95% confidence")
    ax.set(ylim=(-0.04, 1.04), ylabel=f"yield at {formatted(points.threshold, points.metric)} (% of dies)")
    percent(ax.yaxis)
    legend(ax, entries, _title(points, by))
    return ax


def _series_keys(points: Points, x: str, by: By) -> list[str]:
    if by is None:
        by = [key for key in points.keys if key != x] if x in points.keys else []
    keys = [by] if isinstance(by, str) else list(by)
    points.check_apart([x, *keys])
    check_series(len(points.series(keys)), "select some of the table's rows, or draw a heat map")
    return keys


def _title(points: Points, by: list[str]) -> str:
    return ", ".join(column_label(key, points.values(key)) for key in by)


def _x_axis(ax: Axes, points: Points, x: str) -> tuple[np.ndarray, bool]:
    """Scale and label the axis. Gives each point's position, and whether lines may join them."""
    values, column = points.values(x), points.rows[x]
    ax.set_xlabel(literal(column_label(x, values)))
    numbers = np.array([])
    if column.dtype.kind in "iuf" and (column.notna().all() or x not in points.keys):
        numbers = np.unique(column.dropna())
    crowded = len(numbers) > 2 and np.ptp(numbers) > 20 * np.median(np.diff(numbers[:3]))
    if len(numbers) > 1 and (not crowded or numbers[0] > 0 or len(numbers) > 9):
        if crowded and numbers[0] > 0 and numbers[-1] >= 10 * numbers[0]:
            log_x(ax, numbers[0], numbers[-1])
        else:
            ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=all(numbers % 1 == 0)))
        return column.to_numpy(float), True
    # Words, or such numbers as 0, 0.001, 0.01 and 0.1, which suit neither scale, are evenly spaced.
    names = [literal(value_text(value), 16) for value in values]
    slanted: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(names)), names, **(slanted if len(names) * max(map(len, names)) > 36 else {}))
    ax.set_xlim(-0.5, len(names) - 0.5)
    return points.places(x).astype(float), len(numbers) > 1


def _bands(
    ax: Axes,
    points: Points,
    by: list[str],
    positions: np.ndarray,
    joined: bool,
    columns: tuple[str, str, str],
    band_name: str,
) -> list[Entry]:
    """Each series' middle column, between the other two. A failed point leaves a gap."""
    series, entries = points.series(by), []
    for number, (name, rows) in enumerate(series):
        rows = rows[np.argsort(positions[rows])]
        x, (middle, low, high) = positions[rows], points.rows[list(columns)].to_numpy(float)[rows].T
        if joined:
            ax.fill_between(x, low, high, color=color(number), alpha=0.2, linewidth=0)
        else:
            x = x + (number - (len(series) - 1) / 2) * min(0.15, 0.7 / len(series))
        ax.vlines(x, low, high, color=color(number), alpha=0.2 if joined else 0.3, linewidth=1 if joined else 7)
        look: Any = {"color": color(number), "marker": MARKERS[number], "linestyle": "-" if joined else ""}
        (line,) = ax.plot(x, middle, markersize=5, label=literal(name), **look)
        entries.append((line, name or columns[0]))
    return [*entries, (Patch(color=GREY, alpha=0.3, linewidth=0), band_name)]
