"""A sweep's table as the plots need it: checked, a row for each point, and split into series."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...algorithms import checks
from ..studies.tables import grid_keys, summarize
from ..studies.task import formatted
from ..studies.yields import DEFAULT_LOSS, score_at_yield
from .labels import value_text


class Points:
    """`rows` is the table's summary, and `keys` are the settings that differ between its points."""

    def __init__(self, table: pd.DataFrame, threshold: float | None = None) -> None:
        if not isinstance(table, pd.DataFrame) or not {"point", "die", "score", "error"} <= set(table):
            raise ValueError(
                "this needs the table that sweep or read_results returns, with a row for each die"
            )
        if table.empty:
            raise ValueError("the table has no rows")
        if all(table["error"]):
            raise ValueError(
                f"every point failed, so there is nothing to show; the first: {table['error'].iloc[0]}"
            )
        settings: Any = table[["point", *grid_keys(table), "metric"]].drop_duplicates()
        if settings["point"].duplicated().any() or table.duplicated(["point", "die"]).any():
            raise ValueError("the table joins several studies: give each of their points a number of its own")
        self.table = table
        self.rows: Any = summarize(table, threshold)
        self.keys = [key for key in grid_keys(table) if len(self.values(key)) > 1]
        self.metric: str = table["metric"].to_numpy()[0]
        self.float_score = float(np.fmax.reduce(table["float_score"].to_numpy(float)))
        self.threshold = self.float_score - DEFAULT_LOSS if threshold is None else threshold

    @property
    def yield_label(self) -> str:
        return f"yield at {formatted(self.threshold, self.metric)} (% of dies)"

    def values(self, column: str) -> list[Any]:
        """A column's distinct values: numbers in rising order, anything else in the grid's."""
        if column not in self.rows:
            known = ", ".join([*grid_keys(self.table), "support_vectors", "energy_pj", "area_mm2"])
            raise ValueError(f"the table has no column {column!r}: choose from {known}")
        values = self.rows[column].drop_duplicates()
        return (values.sort_values() if values.dtype.kind in "iuf" else values).tolist()

    def places(self, column: str) -> np.ndarray:
        """Each point's index among `values(column)`."""
        return pd.Index(self.values(column), dtype=self.rows[column].dtype).get_indexer(self.rows[column])

    def series(self, keys: Sequence[str]) -> list[tuple[str, np.ndarray]]:
        """For each combination of these keys' values: its name, and the numbers of its rows."""
        places = np.column_stack([np.zeros(len(self.rows), int), *map(self.places, keys)])
        distinct, numbers = np.unique(places, axis=0, return_inverse=True)
        members = [np.flatnonzero(numbers.ravel() == number) for number in range(len(distinct))]
        return [(", ".join(value_text(self.rows[k].iloc[rows[0]]) for k in keys), rows) for rows in members]

    def check_apart(self, shown: Sequence[str]) -> None:
        """Points that a plot would put in one place are refused, since their mean describes no design."""
        if len(self.series(shown)) < len(self.rows):
            hidden = ", ".join(key for key in self.keys if key not in shown) or "their number"
            raise ValueError(
                f"points also differ in {hidden}: select the table's rows with one value of that"
            )

    def reached(self, min_yield: float) -> np.ndarray:
        """The score that this share of each point's dies reach. NaN where a point failed."""
        checks.number("min_yield", min_yield, above=0, most=1)
        dies = self.table.groupby("point")["score"]
        return np.array([score_at_yield(scores.to_numpy(float), min_yield) for _, scores in dies])
