"""The top of a spreadsheet's table: title rows, then perhaps a header and a row of units, then the data."""

import warnings
from collections import Counter
from collections.abc import Iterable
from itertools import chain, zip_longest

import numpy as np

from ...algorithms.interchange.libsvm_rows import index_span
from ...algorithms.wording import keyword
from .dataset import Wanted
from .file_layout import FileLayout
from .labels import LABEL_NAMES, normalised
from .numbers import is_missing, is_number, is_numeric, number

Rows = list[list[str]]
_JUDGED_COLUMNS = 24


def heading_of(
    sample: dict[int, list[str]], layout: FileLayout, wanted: Wanted
) -> tuple[tuple[str, ...] | None, int, int]:
    """The columns' names, their count, and how many of the first rows, `sample`, stand above the data."""
    if not sample:
        raise ValueError("it holds no rows of data")
    numbers, rows = list(sample), list(sample.values())
    if start := _titles(rows) if layout.skip_rows is None else 0:
        title = " ".join(rows[0]).strip()[:40]
        warnings.warn(f"the table starts in row {numbers[start]}, below the title {title!r}", stacklevel=2)
    first, *below = rows = rows[start:]
    width = max(_extent(first), _commonest(map(_extent, rows)))
    one_short = below and _extent(first) == width - 1 and len(first) < len(below[0])
    if one_short and _names_rows([cells[0] for cells in below]):
        first = ["", *first]  # as R writes it
    below = [cells[:width] for cells in below]

    header = layout.header
    if header is None:
        header = len(first) >= width and _has_header(numbers[start], first[:width], below, layout, wanted)
    if not header:
        if all(len(cells) > width for cells in rows) and layout.label is None:
            problem = f"every row ends in empty cells, so column {width} counts as the last"
            warnings.warn(f"{problem}; {keyword('label')} settles the label", stacklevel=2)
        return None, width, start
    if len(first) < width:
        return None, width, start  # and that row is refused as too short
    if units := len(below) > 1 and len(below[0]) >= width - 1 and _are_units(below[0], below[1:]):
        warnings.warn(f"row {numbers[start + 1]} is left out as the columns' units", stacklevel=2)
    return tuple(map(normalised, (first[0].removeprefix("# "), *first[1:width]))), width, start + 1 + units


def numbered(names: Iterable[str]) -> bool:
    """Whether a header only numbers its columns, from 0 or 1, perhaps beside one column for the label."""
    names = [name for name in names if name]
    parts = (names, names[:-1], names[1:]) if len(names) > 4 else (names,)
    starts = (0, 1) if len(names) > 4 else (0,)
    return len(names) > 1 and any(p == [str(i + s) for i in range(len(p))] for p in parts for s in starts)


def _commonest(counts: Iterable[int]) -> int:
    """The count that occurs most often, and the largest of several such."""
    return max(Counter(counts).items(), key=lambda item: item[::-1])[0]


def _extent(cells: list[str]) -> int:
    return next((i for i in range(len(cells), 0, -1) if cells[i - 1]), 0)


def _titles(rows: Rows) -> int:
    """How many rows stand above the table: all above a full row of words, or else the mostly empty ones."""
    filled = [list(filter(None, cells)) for cells in rows]
    full = _commonest(map(len, filled))
    first_full = next(i for i, cells in enumerate(filled) if len(cells) >= full)
    if not any(map(is_number, filled[first_full])):
        return first_full
    return next(
        i for i, cells in enumerate(filled) if 2 * len(cells) > full or any(map(is_number, cells[:1]))
    )


def _names_rows(cells: list[str]) -> bool:
    """Whether a column can be R's row names: each one different, and none a fraction."""
    return len(set(cells)) == len(cells) and all(cell.isdecimal() or not is_number(cell) for cell in cells)


def _are_units(row: list[str], below: Rows) -> bool:
    """Whether a row has words where the others have numbers, and nothing that they have."""
    if any(is_number(cell) and cell != "1" for cell in row):
        return False
    columns = list(zip(row, zip_longest(*below, fillvalue=""), strict=False))
    over_numbers = [cell for cell, cells in columns if is_numeric(cells)]
    words = [cell for cell in over_numbers if cell == "-" or not (cell == "1" or is_missing(cell))]
    shared = any(cell and cell in cells for cell, cells in columns if not is_numeric(cells))
    return len(words) > over_numbers.count("1") and not shared


def _has_header(row: int, first: list[str], below: Rows, layout: FileLayout, wanted: Wanted) -> bool:
    """Whether the first row names the columns: words above numbers do. A doubtful row is refused."""
    known = wanted.names and not index_span(wanted.names) and set(wanted.names) <= set(map(normalised, first))
    if known or not any(map(is_number, first)):
        return True
    if not below:
        return False
    columns = list(zip_longest(*below, [""] * len(first), fillvalue=""))
    numeric = [i for i, cells in enumerate(columns) if is_numeric(cells)]
    words = [first[i] for i in numeric if first[i] and not is_number(first[i])]
    doubt = f"may be a header or data: give {keyword('header', True)} or {keyword('header', False)}"
    if numbered(first) or (words and numbered(filter(is_number, first))):
        if words or any(is_number(cell) and not cell.lstrip("+-").isdecimal() for cell in chain(*below)):
            return True
        if len(first) <= 4:
            raise ValueError(f"row {row} counts up, so it {doubt}")
        problem = f"row {row} counts up, so it is read as a header"
        warnings.warn(f"{problem}; if it is data, give {keyword('header', False)}", stacklevel=2)
        return True

    alone = [i for i, top in enumerate(first) if not (is_missing(top) or is_number(top) or top in columns[i])]
    if any(first[i].casefold() in LABEL_NAMES for i in alone):
        return True
    measured = [i for i in numeric if is_number(first[i])]
    parts = [measured] if alone else [measured, measured[:-1], measured[1:]]  # a label may stand at an end
    parts = [part[:_JUDGED_COLUMNS] for part in parts]
    unlike = any(_is_unlike([first[i] for i in part], [columns[i][:-1] for i in part]) for part in parts)
    if unlike and len(measured) > 2 and any(len(set(columns[i])) < len(below) for i in alone):
        return True
    if words and not (layout.drop_incomplete and all(map(is_missing, words))):
        raise ValueError(f"row {row} has {words[0][:40]!r} among numbers, so it {doubt}")
    for i in alone:
        if len(counts := Counter(columns[i][:-1])) > 1 and min(counts.values()) > 2:
            raise ValueError(f"row {row} alone has {first[i][:40]!r}, so it {doubt}")
    if unlike:
        raise ValueError(f"row {row} is unlike the rows below it, as wavelengths would be, so it {doubt}")
    return False


@np.errstate(all="ignore")
def _is_unlike(top: list[str], columns: list[tuple[str, ...]]) -> bool:
    """Whether a row of different numbers is an axis, such as wavelengths, or lies far from the data."""
    if len(set(top)) < max(2, len(top)):
        return False
    axis = np.array([number(cell.replace(",", ".")) for cell in top])
    data = np.array([[number(cell.replace(",", ".")) for cell in cells] for cells in columns]).T
    if not len(data := data[np.isfinite(data).all(axis=1)]):
        return False
    low, high, steps = data.min(axis=0), data.max(axis=0), np.diff(axis)
    beyond = np.maximum(low - axis, axis - high)
    if not ((steps > 0).all() or (steps < 0).all()):
        return len(top) > 3 and len(data) >= 10 and bool((beyond > 3 * np.ptp(data)).all())
    even = len(top) > 2 and np.allclose(steps, steps[0], rtol=0.01, atol=0)
    alone_in_order = np.mean(np.diff(data) * steps > 0) < 0.8
    return bool(
        (len(data) >= 3 and np.mean(beyond > (high - low if len(data) >= 10 else np.ptp(data))) > 0.8)
        or (alone_in_order and len(top) >= (6 if even else 10))
        or (even and not (axis % 1).any() and np.mean(data % 1 > 0) > 0.8)
    )
