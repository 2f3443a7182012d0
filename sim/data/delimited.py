"""CSV, TSV and their kin."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from ...algorithms.interchange.text import read_lines
from .file_layout import FileLayout
from .heading import commonest, table_of
from .numbers import is_number
from .text_table import Row, TextTable

_DELIMITERS = "\t;,| "


def read_delimited(path: Path, layout: FileLayout) -> TextTable:
    layout.only(
        "a table", "label", "ignore", "one_hot", "header", "delimiter", "decimal", "skip_rows", "features"
    )
    lines = islice(enumerate(read_lines(path), 1), layout.skip_rows or 0, None)
    lines = ((number, line) for number, line in lines if line.strip())
    sample = list(islice(lines, 30))
    delimiter = layout.delimiter or max(_DELIMITERS, key=lambda candidate: _fit(sample, candidate))
    return table_of(_rows(chain(sample, lines), delimiter), layout, semicolons=delimiter == ";")


def _fit(sample: list[tuple[int, str]], delimiter: str) -> tuple[bool, float]:
    """Whether `delimiter` splits most lines, and the share of numbers in the rows that then have any."""
    try:
        rows = [cells for _, cells in _rows(sample, delimiter, strict=False)]
    except ValueError:
        rows = []
    if not rows or commonest(map(len, rows)) == 1:
        return False, 0.0
    cells = [cell.strip() for row in rows if any(map(is_number, map(str.strip, row))) for cell in row]
    return True, sum(map(is_number, cells)) / max(1, sum(map(bool, cells)))


def _rows(lines: Iterable[tuple[int, str]], delimiter: str, *, strict: bool = True) -> Iterator[Row]:
    """Each row with the number of its first line; a quoted cell may run over several."""
    numbers: list[int] = []
    padding = re.compile(rf'" +(?={re.escape(delimiter)}|$)')

    def texts() -> Iterator[str]:
        for number, line in lines:
            numbers.append(number)
            yield " ".join(line.split()) if delimiter == " " else padding.sub('"', line)

    try:
        for cells in csv.reader(texts(), delimiter=delimiter, skipinitialspace=True, strict=strict):
            yield numbers[0], cells
            numbers.clear()
    except csv.Error as error:
        raise ValueError(
            f"row {numbers[0]} has a stray quotation mark or an endless cell ({error})"
        ) from error
