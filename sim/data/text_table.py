"""A table as text: its cells, its column names and where each row stands in the file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np

from ...algorithms.interchange.text import check_size
from ...algorithms.wording import keyword, subject
from .labels import normalised
from .numbers import TEXT

Row = tuple[int, list[str]]
_BLOCK_CELLS = 100_000


@dataclass(frozen=True, eq=False)
class TextTable:
    """`levels` holds the values of the columns that the file declares as categories."""

    cells: np.ndarray
    rows: list[int]
    names: tuple[str, ...] | None
    levels: dict[int, list[str]] = field(default_factory=dict)
    semicolons: bool = False

    @classmethod
    def of(cls, rows: Iterable[Row], width: int, names: tuple[str, ...] | None, **more: Any) -> Self:
        """Gather numbered rows of `width` cells, a block at a time."""
        rows, numbers, blocks = iter(rows), [], []
        while block := list(islice(rows, 1 + _BLOCK_CELLS // width)):
            numbers += [number for number, _ in block]
            check_size(len(numbers), width)
            blocks.append(np.strings.strip(np.array([cells for _, cells in block], TEXT)))
        if not blocks:
            raise ValueError("it holds no rows of data")
        return cls(np.concatenate(blocks), numbers, names, **more)

    def blocks(self, columns: list[int]) -> Iterator[tuple[int, np.ndarray]]:
        """The cells of some columns, a few rows at a time, with the position of the first of those rows."""
        step = 1 + _BLOCK_CELLS // max(1, len(columns))
        for start in range(0, len(self.rows), step):
            yield start, self.cells[start : start + step, columns]

    def columns(self) -> list[int]:
        """The columns that have a name or hold anything."""
        filled = (self.cells != "").any(axis=0)
        return [c for c, any_cell in enumerate(filled) if any_cell or (self.names and self.names[c])]

    def find(self, column: str | int, argument: str) -> int:
        """The position of a column that is given by name or by index, as the reader's `argument`."""
        names, width = self.names or (), self.cells.shape[1]
        if isinstance(column, str) and (found := self.named(column)) is not None:
            return found
        if str(column).removeprefix("-").isdecimal():
            index, counted = int(column), range(width) if int(column) >= 0 else self.columns()
            if -len(counted) <= index < len(counted):
                return counted[index]
            raise ValueError(f"{keyword(argument, column)}: there are only columns 0 to {width - 1}")
        if not names:
            raise ValueError(f"{keyword(argument, column)}: the table has no header, so give an index from 0")
        close = get_close_matches(str(column), names, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"it has {', '.join(map(repr, names[:8]))}"
        raise ValueError(f"{subject(argument)}: there is no column {column!r}; {hint}")

    def named(self, name: str) -> int | None:
        """The position of the column with this name, in this case or else in another."""
        for spellings, key in zip(
            self._spellings, (normalised(name), normalised(name).casefold()), strict=True
        ):
            if len(found := spellings.get(key, [])) > 1:
                raise ValueError(f"columns {found[0]} and {found[1]} (from 0) are both named {name!r}")
            if found:
                return found[0]
        return None

    @cached_property
    def _spellings(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        exact, folded = {}, {}
        for column, name in enumerate(self.names or ()):
            exact.setdefault(name, []).append(column)
            folded.setdefault(name.casefold(), []).append(column)
        return exact, folded

    def column_name(self, column: int) -> str:
        if self.names and self.names[column]:
            return f"column {self.names[column]!r}"
        return f"column {column + 1} (index {column})"

    def place(self, row: int, column: int) -> str:
        return f"row {self.rows[row]}, {self.column_name(column)}"
