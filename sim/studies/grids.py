"""Grids of settings, and their points."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, product
from math import prod
from typing import Any

import numpy as np

Settings = dict[str, Any]
Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]]

MAX_POINTS = 10_000


def points_of(grid: Grid) -> list[Settings]:
    """Every combination of a grid's values, the last key fastest. A list of grids gives their union."""
    parts: Any = grid if isinstance(grid, list | tuple) else [grid]
    if not all(isinstance(part, Mapping) for part in parts):
        raise ValueError(
            'a grid maps keys to their values, as {"adc.bits": [4, 6]} does, or is a list of such'
        )
    axes = [{key: _values(key, values) for key, values in dotted(part)} for part in parts]
    count = sum(prod(map(len, part.values())) for part in axes)
    if not 1 <= count <= MAX_POINTS:
        raise ValueError(f"the grid has {count:,} points, and a study takes 1 to {MAX_POINTS:,}")
    points = [dict(zip(part, values, strict=True)) for part in axes for values in product(*part.values())]
    return list({json.dumps(point, sort_keys=True): point for point in points}.values())


def dotted(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """{"adc": {"bits": 4}}, which is how TOML reads `adc.bits = 4`, as ("adc.bits", 4)."""
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def setting_columns(points: Sequence[Settings]) -> list[Settings]:
    """The points as table rows: each has every key, and a list such as an ADC's range is text."""
    keys = dict.fromkeys(key for point in points for key in point)
    cells = [{key: point.get(key) for key in keys} for point in points]
    return [{k: json.dumps(v) if isinstance(v, list) else v for k, v in row.items()} for row in cells]


def _values(key: str, values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = [values]
    plain = [_plain(value) for value in islice(values, MAX_POINTS + 1)]
    if len(plain) > MAX_POINTS:
        raise ValueError(f"the grid gives more than {MAX_POINTS:,} values for {key}")
    if not plain:
        raise ValueError(f"the grid gives no values for {key}")
    return plain


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise ValueError(f"a grid holds numbers, text and lists of them, not a {type(value).__name__}")
