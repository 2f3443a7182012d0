"""A sweep's table whose every figure is known, and checks on drawn figures."""

from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from kernsil.sim.studies.grids import points_of, setting_columns
from kernsil.sim.studies.sweep import COLUMNS


def made_up_sweep(grid, failed=(), metric="accuracy"):
    """Point p costs 100 (p + 1) pJ, and its five dies score 0.80 + 0.01 p, plus 0, 0, 0.01, 0.02 and 0.07."""
    rows = []
    for point, settings in enumerate(setting_columns(points_of(grid))):
        shared = {
            "point": point,
            **settings,
            "metric": metric,
            "seed": 0,
            "versions": "kernsil 0",
            "error": "",
        }
        if point in failed:
            rows.append(shared | {"error": "<b>broken</b>"})
            continue
        shared |= {"float_score": 0.9, "fixed_score": 0.895, "support_vectors": 10, "latency_us": 0.5}
        shared |= {"energy_pj": 100.0 * (point + 1), "area_mm2": 1 / (point + 1)}
        scores = 0.80 + 0.01 * (point % 13) + np.array([0, 0, 0.01, 0.02, 0.07])
        rows += [shared | {"die": die, "score": score} for die, score in enumerate(scores)]
    return pd.DataFrame(rows, columns=["point", *settings, *COLUMNS])


def bare_axes(layout="constrained"):
    return Figure(figsize=(6.4, 4.2), layout=layout).add_subplot()


def legend_texts(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def assert_tidy(ax):
    """Both axes are named, every text is inside the figure, and no text covers another or the data."""
    figure = ax.figure
    FigureCanvasAgg(figure).draw()
    assert ax.get_xlabel() and ax.get_ylabel()
    texts = list(ax.texts)
    for axis in (axis for each in figure.axes for axis in (each.xaxis, each.yaxis)):
        low, high = sorted(axis.get_view_interval())
        ticks = zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=False)
        texts += [axis.label, *(label for place, label in ticks if low <= place <= high)]
    if legend := ax.get_legend():
        texts += [legend.get_title(), *legend.get_texts()]
        assert not legend.get_window_extent().overlaps(ax.bbox)
    boxes = [(text, text.get_window_extent().padded(-1)) for text in texts if text.get_text()]
    for text, box in boxes:
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), text
    for (first, box), (second, other) in combinations(boxes, 2):
        slanted = first.get_rotation() % 90 and second.get_rotation() % 90  # their upright boxes always meet
        assert slanted or not box.overlaps(other), (first, second)
