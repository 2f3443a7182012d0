"""A table's text as features and labels."""

from typing import NoReturn

import numpy as np

from ...algorithms.wording import keyword
from .columns import Feature, select
from .dataset import Dataset, Wanted
from .file_layout import FileLayout
from .labels import labels_of, normalised
from .numbers import floats, is_doubtful, is_number, shows_decimal
from .text_table import TextTable


def dataset_of(table: TextTable, layout: FileLayout, wanted: Wanted) -> Dataset:
    chosen = select(table, layout, wanted)
    label = chosen.label if wanted.labels else None
    plain = [i for i, feature in enumerate(chosen.features) if feature.level is None]
    columns = [chosen.features[i].column for i in plain]
    used = columns if label is None else [*columns, label]
    decimal, grouped = layout.decimal or _decimal_mark(table, used), layout.decimal is not None

    X = np.empty((len(table.rows), len(chosen.features)))
    for start, cells in table.blocks(columns):
        X[start : start + len(cells), plain] = block = floats(cells, decimal, grouped=grouped)
        if np.isnan(block).any():
            row, column = np.argwhere(np.isnan(block))[0]
            _refuse(table, start + int(row), columns[column], decimal)
    _fill_levels(X, table, chosen.features)
    if label is None:
        return Dataset(X, None, chosen.names)

    words = table.cells[:, label]
    values = floats(words, decimal, grouped=grouped)
    misread = [int(row) for row in np.flatnonzero(np.isnan(values)) if is_number(words[row])]
    if misread and all(map(is_number, words)):
        _refuse(table, misread[0], label, decimal)
    y = labels_of(words, values, wanted, lambda row: table.place(row, label))
    return Dataset(X, y, chosen.names, table.column_name(label))


def _decimal_mark(table: TextTable, columns: list[int]) -> str:
    """The decimal mark that some cell shows. 1,234 shows none, and between semicolons neither does 1.234."""
    doubt = None
    for mark in ",.":
        if mark == "." and doubt is None and not table.semicolons:
            break
        for start, cells in table.blocks(columns):
            for row, column in np.argwhere(np.strings.find(cells, mark) >= 0):
                if shows_decimal(cell := str(cells[row, column]), mark):
                    return mark
                if doubt is None and is_doubtful(cell):
                    doubt = f"{table.place(start + row, columns[column])}: in {cell}, the {mark!r}"
    if doubt:
        advice = f"give {keyword('decimal', ',')} or {keyword('decimal', '.')}"
        raise ValueError(f"{doubt} may mark decimals or thousands: {advice}")
    return "."


def _fill_levels(X: np.ndarray, table: TextTable, features: list[Feature]) -> None:
    """Set the one-hot features, refusing a cell that holds none of its column's levels."""
    positions: dict[int, dict[str, int]] = {}
    for position, feature in enumerate(features):
        if feature.level is not None:
            positions.setdefault(feature.column, {})[feature.level] = position
            X[:, position] = 0
    for column, levels in positions.items():
        for row, cell in enumerate(map(normalised, table.cells[:, column])):
            if cell not in levels:
                found = f": {cell[:40]!r} is none of {', '.join(map(repr, list(levels)[:8]))}"
                raise ValueError(table.place(row, column) + (found if cell else " is empty"))
            X[row, levels[cell]] = 1


def _refuse(table: TextTable, row: int, column: int, decimal: str) -> NoReturn:
    cell, place = table.cells[row, column], table.place(row, column)
    if not cell:
        raise ValueError(f"{place} is empty")
    if is_number(cell) and "e" not in cell.lower():
        raise ValueError(
            f"{place}: {cell[:40]!r} is not a number with the decimal mark {decimal!r}; "
            f"{keyword('decimal')} sets the mark, and allows thousands separators"
        )
    hint = ""
    if not any(map(is_number, table.cells[:100, column])):
        ways = [keyword(name, column) for name in ("label", "ignore", "one_hot")]
        hint = f"; give {ways[0]}, {ways[1]} or {ways[2]} for a column of text"
    raise ValueError(f"{place}: {cell[:40]!r} is not a finite number{hint}")
