"""Cost against score, and the designs that nothing cheaper matches."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..studies.grids import setting_columns
from ..studies.search import OBJECTIVES, Search
from .labels import column_label, metric_label, score_axis
from .points import Points
from .style import COLORS, GREY, INK, Entry, axes, legend, log_x


def pareto_front(
    study: Search | pd.DataFrame,
    *,
    objective: str | None = None,
    min_yield: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw on `ax` the score that `min_yield` of the dies reach against the `objective`, such as "energy".

    `study` is a sweep's table, for which the defaults are "energy" and 0.9, or a search, which has its own
    and also shows what it chose.
    """
    if not isinstance(study, Search):
        points, share = Points(study), 0.9 if min_yield is None else min_yield
        if (column := OBJECTIVES.get(objective or "energy")) is None:
            raise ValueError(f"the objective is {' or '.join(OBJECTIVES)}, not {objective!r}")
        ax = axes(ax)
        legend(ax, _designs(ax, points.rows.assign(score=points.reached(share)), column, share, points))
        return ax
    if objective not in (None, study.objective) or min_yield not in (None, study.min_yield):
        raise ValueError(f"this search is for {study.objective} at a yield of {study.min_yield}: run another")

    ax, column = axes(ax), OBJECTIVES[study.objective]
    baseline = ax.axvline(getattr(study.baseline, column), color=GREY, linestyle="-.", linewidth=1)
    entries = _designs(ax, study.candidates, column, study.min_yield, study)
    entries.append((ax.axhline(study.threshold, color=COLORS[1], linestyle=":"), "required"))
    entries.append((baseline, "cost at 8 bits"))
    if study.best is not None:
        settings = list(study.candidates.columns[: list(study.candidates).index("support_vectors")])
        (wanted,) = setting_columns([dict.fromkeys(settings) | study.best])
        same = [
            study.candidates[k].isna() if v is None else study.candidates[k] == v for k, v in wanted.items()
        ]
        chosen = study.candidates[np.all(same, axis=0)]
        ring: Any = {"color": COLORS[1], "fillstyle": "none", "markersize": 13, "markeredgewidth": 2}
        entries.append((ax.plot(chosen[column], chosen["score"], "o", **ring)[0], "chosen"))
    legend(ax, entries)
    return ax


def front_of(costs: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The numbers of the designs that score more than any which costs no more, cheapest first."""
    order = np.lexsort((-scores, costs))
    order = order[np.isfinite(scores[order])]
    best = np.maximum.accumulate(scores[order])
    return order[np.diff(best, prepend=-np.inf) > 0]


def _designs(
    ax: Axes, rows: pd.DataFrame, column: str, min_yield: float, study: Points | Search
) -> list[Entry]:
    costs, scores = rows[[column, "score"]].dropna().to_numpy(float).T
    front = front_of(costs, scores)
    (others,) = ax.plot(np.delete(costs, front), np.delete(scores, front), "x", color=GREY, markersize=4)
    (steps,) = ax.step(costs[front], scores[front], "o-", where="post", color=COLORS[0], markersize=5)
    reference = ax.axhline(study.float_score, color=INK, linestyle="--", linewidth=1)
    low, high = ax.dataLim.intervalx
    if 0 < 8 * low < high:
        log_x(ax, low, high)
    score_axis(ax.yaxis, study.metric)
    ax.set(xlabel=column_label(column), ylabel=f"{metric_label(study.metric)} at {min_yield:.0%} yield")
    return [
        (steps, "Pareto front"),
        *[(others, "other designs")] * (len(front) < len(costs)),
        (reference, "float"),
    ]
