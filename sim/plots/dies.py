"""What one design's dies do: their yield, and where their errors come from."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from ..studies.budget import ErrorBudget
from ..studies.simulation import Simulation
from ..studies.yields import Yield
from .labels import score_axis
from .style import COLORS, DASHES, GREY, INK, axes, band, check_series, color, legend, literal, percent


def yield_curve(runs: Simulation | Mapping[str, Simulation], *, ax: Axes | None = None) -> Axes:
    """Draw on `ax` the share of dies that reach each score, with 95 % confidence. `runs` may go by name."""
    runs = runs if isinstance(runs, Mapping) else {"yield": runs}
    check_series(len(runs), "give a Simulation, or a few of them by name")
    if len(metrics := {run.metric for run in runs.values()}) > 1:
        raise ValueError(f"the runs must share a metric, but have {' and '.join(sorted(metrics))}")
    floats = sorted({run.float_score for run in runs.values()})
    scores = np.concatenate([floats, *(run.dies for run in runs.values())])
    margin = 0.05 * np.ptp(scores) or 0.005
    ends = (scores.min() - margin, scores.max() + margin)

    ax = axes(ax)
    entries = []
    for number, (name, run) in enumerate(runs.items()):
        # A threshold that equals a die's score still passes it, so each step holds up to its own x.
        x = np.unique([*ends, *run.dies])
        none_pass = Yield.of(run.dies - np.inf, 1)  # beyond the best die
        yields = [*map(run.yield_at, x[:-1]), none_pass]
        share, low, high = np.array([(y.share, y.low, y.high) for y in yields]).T
        ax.fill_between(x, low, high, step="pre", color=color(number), alpha=0.15, linewidth=0)
        (line,) = ax.step(x, share, where="pre", color=color(number), linestyle=DASHES[number % 3])
        entries.append((line, name))
    marks = [ax.axvline(score, color=INK, linestyle="--", linewidth=1) for score in floats]
    ax.set(xlim=ends, ylim=(-0.04, 1.04), ylabel="yield (% of dies)")
    score_axis(ax.xaxis, metrics.pop(), "required")
    percent(ax.yaxis)
    legend(ax, [*entries, (band(), "95% confidence"), (marks[0], "float")])
    return ax


def budget_bars(budget: ErrorBudget, *, ax: Axes | None = None) -> Axes:
    """Draw on `ax` each source's RMS score error in an error `budget`, and its share of their squares."""
    table = budget.table
    names = [*table["source"], "all together", "fixed point, against float"]
    errors = [*table["rms_error"], budget.total, budget.fixed_point]
    shares = [f"  ({share:.0%})" for share in table["share"]] + ["", ""]

    ax = axes(ax)
    bars = ax.barh(range(len(names)), errors, height=0.7, color=[COLORS[0]] * len(table) + [INK, GREY])
    texts = [f"{error:.3g}{share}" for error, share in zip(errors, shares, strict=True)]
    ax.bar_label(bars, texts, padding=4, fontsize="small")
    ax.set_yticks(range(len(names)), [literal(name, 28) for name in names])
    ax.set(xlim=(0, 1.35 * max(errors) or 1), ylim=(len(names) - 0.4, -0.6))
    ax.set(xlabel="RMS score error (the model's units)", ylabel="source")
    ax.grid(False, axis="y")
    return ax
