"""The top of a spreadsheet's table: title rows, then perhaps a header, then the data."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from ...algorithms.wording import keyword
from .file_layout import FileLayout
from .labels import normalised
from .numbers import is_number
from .text_table import Row, TextTable

_SAMPLE_ROWS, _SAMPLE_CELLS = 200, 2_000_000


def table_of(
    rows: Iterable[Row], layout: FileLayout, *, ragged: bool = False, semicolons: bool = False
) -> TextTable:
    """The table in numbered rows of cells. With `ragged`, a row may leave out empty cells at its end."""
    skip = layout.skip_rows or 0
    rows = ((number, cells) for number, cells in rows if number > skip and any(map(str.strip, cells)))
    sample = [(number, [cell.strip() for cell in cells]) for number, cells in _sample(rows)]
    if not sample:
        raise ValueError("it holds no rows of data")
    if layout.skip_rows is None and (titles := _titles([cells for _, cells in sample])):
        title, sample = " ".join(sample[0][1]).strip(), sample[titles:]
        warnings.warn(f"the table starts in row {sample[0][0]}, below the title {title[:40]!r}", stacklevel=2)

    width = max(_extent(sample[0][1]), commonest(_extent(cells) for _, cells in sample))
    padded = all(len(cells) > width for _, cells in sample)
    sample = list(_even(sample, width, ragged))
    first, below = sample[0][1], [cells for _, cells in sample[1:]]
    names = None
    if _has_header(sample[0][0], first, below) if layout.header is None else layout.header:
        sample = sample[1:]
        names = tuple(normalised(name) for name in (first[0].removeprefix("# "), *first[1:]))
    elif padded and layout.label is None:  # an empty label column would look the same
        problem = f"every row ends in empty cells, so column {width} counts as the last"
        warnings.warn(f"{problem}; {keyword('label')} settles the label", stacklevel=2)
    return TextTable.of(chain(sample, _even(rows, width, ragged)), width, names, semicolons=semicolons)


def commonest(counts: Iterable[int]) -> int:
    """The count that occurs most often, and the largest of several such."""
    return max(Counter(counts).items(), key=lambda item: item[::-1])[0]


def numbered(names: Iterable[str]) -> bool:
    """Whether a header only numbers its columns, from 0 or 1, perhaps beside one column for the label."""
    names = [name for name in names if name]
    parts = (names, names[:-1], names[1:]) if len(names) > 4 else (names,)
    starts = (0, 1) if len(names) > 4 else (0,)
    return len(names) > 1 and any(p == [str(i + s) for i in range(len(p))] for p in parts for s in starts)


def _sample(rows: Iterator[Row]) -> Iterator[Row]:
    total = 0
    for row in islice(rows, _SAMPLE_ROWS):
        yield row
        if (total := total + len(row[1])) > _SAMPLE_CELLS:
            return


def _titles(rows: list[list[str]]) -> int:
    """How many rows stand above the table: all above a full row of words, or else the mostly empty ones."""
    filled = [[cell for cell in cells if cell] for cells in rows]
    full = commonest(map(len, filled))
    first_full = next(i for i, cells in enumerate(filled) if len(cells) >= full)
    if not any(map(is_number, filled[first_full])):
        return first_full
    return next(i for i, cells in enumerate(filled) if 2 * len(cells) > full or is_number(cells[0]))


def _extent(cells: list[str]) -> int:
    return max(i for i, cell in enumerate(cells, 1) if cell)


def _even(rows: Iterable[Row], width: int, ragged: bool) -> Iterator[Row]:
    for number, cells in rows:
        if len(cells) != width:
            if any(map(str.strip, cells[width:])) or (len(cells) < width and not ragged):
                raise ValueError(
                    f"row {number} has {len(cells)} cells, and the table has {width} columns: mend the row, "
                    f"or check {keyword('delimiter')} and {keyword('skip_rows')}"
                )
            cells = cells[:width] + [""] * (width - len(cells))
        yield number, cells


def _has_header(row: int, first: list[str], below: list[list[str]]) -> bool:
    """Whether the first row names the columns: words above numbers do. A doubtful row is refused."""
    if not below:
        return not any(map(is_number, first))
    columns = list(zip(*below, strict=True))
    numeric = [2 * sum(map(is_number, cells)) > sum(map(bool, cells)) for cells in columns]
    tops = [top for top, is_numeric in zip(first, numeric, strict=True) if is_numeric and top]
    words = [top for top in tops if not is_number(top)]
    if len(words) == len(tops) and not any(map(is_number, first)):
        return True
    advice = f"give {keyword('header', True)} or {keyword('header', False)}"
    if numbered(first) or (words and numbered(filter(is_number, first))):
        if words or any(is_number(cell) and not cell.lstrip("+-").isdecimal() for cell in chain(*below)):
            return True
        if len(first) <= 4:
            raise ValueError(f"row {row} may number the columns or be data: {advice}")
        problem = f"row {row} counts up, so it is read as a header"
        warnings.warn(f"{problem}; if it is data, give {keyword('header', False)}", stacklevel=2)
        return True
    if words:
        raise ValueError(
            f"row {row} has {words[0][:40]!r} among numbers, so it may be a header or data: {advice}"
        )
    for top, cells, is_numeric in zip(first, columns, numeric, strict=True):
        counts = Counter(cells)
        if top and not is_numeric and top not in counts and len(counts) > 1 and min(counts.values()) > 2:
            raise ValueError(f"row {row} alone has {top[:40]!r}, so it may be a header or data: {advice}")
    return False
