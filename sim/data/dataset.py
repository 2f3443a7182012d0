"""Data as the readers hand it over, and what they are asked for."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Features X of shape (rows, features), labels y if they were asked for, and any `weights` of rows."""

    X: np.ndarray
    y: np.ndarray | None = None
    feature_names: tuple[str, ...] | None = None
    label_name: str | None = None
    weights: np.ndarray | None = None

    def __str__(self) -> str:
        labels = "" if self.label_name is None else f", labels from {self.label_name}"
        rows = "rows" if self.weights is None else "weighted rows"
        return f"{len(self.X):,} {rows} of {self.X.shape[1]:,} features{labels}"

    def __repr__(self) -> str:
        return f"Dataset({self})"


@dataclass(frozen=True, eq=False)
class Wanted:
    """Whether labels are needed, whether they must be numbers, and what the data's model, if any, takes."""

    labels: bool
    regression: bool
    n_features: int | None = None
    names: tuple[str, ...] | None = None
    classes: np.ndarray | None = None
