"""A sweep's scores and yields against one of its settings."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

from .labels import column_label, score_axis, value_text, word_ticks
from .points import Points
from .style import GREY, INK, MARKERS, Entry, axes, band, check_series, color, legend, literal, log_x, percent

By = str | Sequence[str] | None


def accuracy_bands(table: pd.DataFrame, x: str, *, by: By = None, ax: Axes | None = None) -> Axes:
    """The mean score of the dies against column `x` of a sweep's `table`, in a band from worst to best.

    There is a line on `ax` for each value of `by`, which defaults to the other keys that the table varies.
    """
    points = Points(table)
    by = _series_keys(points, x, by)
    ax = axes(ax)
    positions, joined = _x_axis(ax, points, x)
    entries = _bands(ax, points, by, positions, ("mean", "worst", "best"), joined=joined, filled=joined)
    if len(table) > len(points.rows):
        entries.append((band(), "worst to best die"))
    entries.append((ax.axhline(points.float_score, color=INK, linestyle="--", linewidth=1), "float"))

    exact = points.rows["fixed_score"].groupby(positions).agg(["min", "max"]).dropna()
    one_curve_fits_all = (x in points.keys or not by) and exact["min"].equals(exact["max"])
    if len(exact) and one_curve_fits_all:
        shape: Any = {"linestyle": ":"} if joined else {"linestyle": "", "marker": "_", "markersize": 18}
        entries.append((ax.plot(exact.index, exact["min"], color=GREY, **shape)[0], "exact integers"))
    score_axis(ax.yaxis, points.metric)
    legend(ax, entries, _title(points, by))
    return ax


def yield_bands(
    table: pd.DataFrame, x: str, *, by: By = None, threshold: float | None = None, ax: Axes | None = None
) -> Axes:
    """The share of dies that reach the score `threshold`, with its 95 % confidence interval.

    By default a die passes if it loses at most 0.01 against the float model. `table`, `x`, `by` and `ax` are
    as for `accuracy_bands`.
    """
    points = Points(table, threshold)
    by = _series_keys(points, x, by)
    ax = axes(ax)
    positions, joined = _x_axis(ax, points, x)
    entries = _bands(
        ax, points, by, positions, ("yield", "yield_low", "yield_high"), joined=joined, filled=False
    )
    entries.append((band(), "95% confidence"))
    ax.set(ylim=(-0.04, 1.04), ylabel=points.yield_label)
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
    geometric = len(numbers) > 2 and 0 < 10 * numbers[0] <= numbers[-1]
    geometric = geometric and _least_gap(np.log(numbers)) > _least_gap(numbers)
    if geometric or len(numbers) > 9 or (len(numbers) > 1 and _least_gap(numbers) > 0.02):
        if geometric:
            log_x(ax, numbers[0], numbers[-1])
        else:
            ax.xaxis.set_major_locator(
                MaxNLocator("auto", steps=[1, 2, 5, 10], integer=all(numbers % 1 == 0))
            )
        return column.to_numpy(float), True
    # Words, or such numbers as 0, 0.001, 0.01 and 0.1, which suit neither scale, are evenly spaced.
    word_ticks(ax.xaxis, [value_text(value) for value in values])
    ax.set_xlim(-0.5, len(values) - 0.5)
    return points.places(x).astype(float), len(numbers) > 1


def _least_gap(numbers: np.ndarray) -> float:
    """The distance between the nearest two of these rising numbers, as a share of their span."""
    return np.diff(numbers).min() / np.ptp(numbers)


def _bands(
    ax: Axes,
    points: Points,
    by: list[str],
    positions: np.ndarray,
    columns: tuple[str, str, str],
    *,
    joined: bool,
    filled: bool,
) -> list[Entry]:
    """Each series' first column, between the other two as a band or as bars. A failed point is a gap."""
    series, entries = points.series(by), []
    width, figure = min(6, 24 / len(series)), cast(Figure, ax.get_figure()).figure
    for number, (name, rows) in enumerate(series):
        rows = rows[np.argsort(positions[rows])]
        x, (middle, low, high) = positions[rows], points.rows[list(columns)].to_numpy(float)[rows].T
        aside = 0 if filled else (number - (len(series) - 1) / 2) * width
        look: Any = {
            "color": color(number),
            "transform": offset_copy(ax.transData, figure, aside, units="points"),
        }
        if filled:
            ax.fill_between(x, low, high, color=color(number), alpha=0.2, linewidth=0)
        ax.vlines(x, low, high, alpha=0.25, linewidth=1 if filled else width, **look)
        ax.update_datalim(np.column_stack([np.tile(x, 2), np.append(low, high)]))
        look |= {"marker": MARKERS[number], "markersize": 5, "linestyle": "-" if joined else ""}
        entries.append((ax.plot(x, middle, label=literal(name), **look)[0], name or columns[0]))
    ax.set_xmargin(0.05 if filled else 0.08)
    ax.autoscale_view()
    return entries
