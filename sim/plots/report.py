"""A sweep's table as one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from html import escape
from io import BytesIO
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...algorithms.files import StrPath, atomic
from ..studies.tables import grid_keys
from ..studies.task import formatted
from ..studies.yields import reaches
from .heat import heat_map
from .labels import METRICS, column_label, metric_label, value_text
from .pareto import front_of, pareto_front
from .points import Points
from .style import COLORS
from .sweeps import accuracy_bands, yield_bands

MAX_SLICES = 6
"""A grid of more than two keys is drawn for this many combinations of the further ones."""


def write_report(
    table: pd.DataFrame,
    path: StrPath,
    *,
    title: str = "Sweep",
    about: Mapping[str, Any] | None = None,
    threshold: float | None = None,
    min_yield: float = 0.9,
) -> None:
    """Write the answer, plots and points of a sweep's table to `path`.

    The answer is the point of least energy at which `min_yield` of the dies reach `threshold`. Without a
    threshold, a die passes if it loses at most 0.01 against the float model. `about` adds facts that the
    table lacks, such as the names of the model and the chip.
    """
    points = Points(table, threshold)
    front = front_of(points.rows["energy_pj"].to_numpy(float), points.reached(min_yield))
    facts = {**(about or {}), **_facts(points)}
    page = Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8")).substitute(
        title=escape(title),
        answer=escape(_answer(points, front, min_yield)),
        facts="".join(f"<dt>{escape(name)}<dd>{escape(str(value))}" for name, value in facts.items()),
        figures="\n".join([*_slices(points), *_fronts(points, min_yield)]),
        points=_table(points, front),
    )
    with atomic(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _answer(points: Points, front: np.ndarray, min_yield: float) -> str:
    passing = front[reaches(points.reached(min_yield)[front], points.threshold)]
    row = points.rows.iloc[passing[0] if len(passing) else front[-1]]
    required = f"{formatted(points.threshold, points.metric)} {METRICS[points.metric]}"
    goal = f"{min_yield:.0%} of the dies reach {required}"
    name = f"point {row['point']}" + f" ({_settings(row, points.keys)})" * bool(points.keys)
    if not len(passing):
        reached = formatted(float(points.reached(min_yield)[front[-1]]), points.metric)
        return f"At no point do {goal}. The nearest is {name}, where they reach {reached}."
    return (
        f"The least energy at which {goal} is {_amount(row['energy_pj'])} pJ a vector, at {name}. "
        f"Its yield is {row['yield']:.0%}, "
        f"or {row['yield_low']:.0%} to {row['yield_high']:.0%} at 95% confidence."
    )


def _facts(points: Points) -> dict[str, str]:
    table, failed = points.table, np.count_nonzero(points.rows["error"])
    constant = [key for key in grid_keys(table) if key not in points.keys]
    facts = {
        f"float {METRICS[points.metric]}": formatted(points.float_score, points.metric),
        "points": f"{len(points.rows)}" + f", of which {failed} failed" * bool(failed),
        "dies a point": f"{table['die'].nunique()}",
        "all points have": _settings(points.rows.iloc[0], constant),
        "seed": ", ".join(map(str, table["seed"].unique())),
        "versions": "; ".join(table["versions"].unique()),
    }
    return {name: text for name, text in facts.items() if text}


def _slices(points: Points) -> Iterator[str]:
    """The key with the most values lies along x, and the next tells the series apart."""
    if not points.keys:
        return
    ranked = sorted(
        points.keys, key=lambda k: (points.rows[k].dtype.kind not in "iuf", -len(points.values(k)))
    )
    x, by, further = ranked[0], ranked[1:2], ranked[2:]
    slices, metric = points.series(further), METRICS[points.metric]
    for _, rows in slices[:MAX_SLICES]:
        members = points.rows.iloc[rows].drop_duplicates(points.keys)  # grids may name a default, or omit it
        part: Any = points.table[points.table["point"].isin(members["point"])]
        if all(part["error"]):
            continue
        figures = []
        if not by or part[by[0]].nunique(dropna=False) <= len(COLORS):
            figures.append(_figure(f"The dies' {metric}", partial(accuracy_bands, part, x, by=by)))
            figures.append(_figure("Yield", partial(yield_bands, part, x, by=by, threshold=points.threshold)))
        if by and (not figures or not further):
            figures.append(_figure(f"Mean {metric}", partial(heat_map, part, x, by[0])))
            yields = partial(heat_map, part, x, by[0], value="yield", threshold=points.threshold)
            figures.append(_figure("Yield, point by point", yields))
        yield _section(f"With {_settings(members.iloc[0], further)}" if further else f"Against {x}", figures)
    if len(slices) > MAX_SLICES:
        rest = f"{MAX_SLICES} of the {len(slices)} combinations of {', '.join(further)}"
        yield f"<p>These are {escape(rest)}. The Pareto fronts and the table hold them all.</p>"


def _fronts(points: Points, min_yield: float) -> Iterator[str]:
    if len(points.rows) > 1:
        front = partial(pareto_front, points.table, min_yield=min_yield)
        yield _section(
            "Cost", (_figure(f"Against {o}", partial(front, objective=o)) for o in ("energy", "area"))
        )


def _section(heading: str, figures: Iterable[str]) -> str:
    return f'<h2>{escape(heading)}</h2>\n<div class="figures">{"".join(figures)}</div>'


def _figure(caption: str, draw: Callable[..., Any]) -> str:
    figure, picture = Figure(figsize=(6.2, 3.6), layout="constrained"), BytesIO()
    ax = draw(ax=figure.add_subplot())
    figure.savefig(picture, format="png", dpi=150, metadata={"Software": None})
    alt = escape(f"{ax.get_ylabel()} against {ax.get_xlabel()}")
    image = f'<img alt="{alt}" src="data:image/png;base64,{b64encode(picture.getvalue()).decode()}">'
    return f"<figure><figcaption>{escape(caption)}</figcaption>{image}</figure>"


def _table(points: Points, front: np.ndarray) -> str:
    costs = ("support_vectors", "energy_pj", "area_mm2", "latency_us")
    scores = {"fixed_score": "exact integers", "mean": "mean", "worst": "worst die", "best": "best die"}
    groups = {
        "": 1 + len(points.keys),
        metric_label(points.metric): len(scores),
        points.yield_label: 2,
        "cost": 4,
    }
    names = ["point", *points.keys, *scores.values(), "yield", "95% confidence", *map(column_label, costs)]
    lines = [
        "<thead><tr>" + "".join(f'<th colspan="{span}">{escape(name)}' for name, span in groups.items()),
        "<tr>" + _cells("th", names) + "<tbody>",
    ]
    for number, row in enumerate(points.rows.to_dict("records")):
        start = _cells("td", [str(row["point"]), *(value_text(row[key]) for key in points.keys)])
        if row["error"]:
            lines.append(f'<tr>{start}<td class="error" colspan="10">Failed: {escape(row["error"])}')
            continue
        texts = [formatted(row[score], points.metric).removesuffix("%") for score in scores]
        texts += [
            f"{100 * row['yield']:.0f}",
            f"{100 * row['yield_low']:.0f} to {100 * row['yield_high']:.0f}",
        ]
        texts += [f"{row[costs[0]]:,.0f}", *(_amount(row[cost]) for cost in costs[1:])]
        lines.append(('<tr class="front">' if number in front else "<tr>") + start + _cells("td", texts))
    return "\n".join(lines)


def _cells(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}" for text in texts)


def _settings(row: Any, keys: Iterable[str]) -> str:
    return ", ".join(f"{key} = {value_text(row[key])}" for key in keys)


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"
