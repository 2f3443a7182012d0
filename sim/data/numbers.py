"""Numbers as people write them: with a decimal point or a decimal comma, and sometimes in groups of three."""

import re
from collections.abc import Callable

import numpy as np

TEXT = np.dtypes.StringDType()
_ANY = re.compile(r"[-+−]?(\d+([.,' \xa0\u202f]\d{3})*([.,]\d+|\.)?|[.,]\d+)([eE][-+−]?\d+)?")
_EITHER = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_OTHER = {".": ",", ",": "."}


def is_number(text: str) -> bool:
    """Whether `text` is a number in any convention."""
    return _ANY.fullmatch(text) is not None


def decimal_mark(cells: np.ndarray, place: Callable[[int, int], str], *, doubt_points: bool) -> str:
    """The decimal mark that the cells show. A cell such as 1,234 shows nothing, and is refused on its own.

    With `doubt_points`, as in a file with semicolons, neither does 1.234.
    """
    doubtful = None
    for mark in ",.":
        if mark == "." and doubtful is None and not doubt_points:
            break
        for row, column in np.argwhere(np.strings.find(cells, mark) >= 0):
            cell = cells[row, column]
            if _EITHER.fullmatch(cell):
                doubtful = doubtful or f"{place(row, column)}: in {cell}, the {mark!r}"
            elif is_number(cell) and cell.count(mark) == 1 and _OTHER[mark] not in cell.partition(mark)[2]:
                return mark
    if doubtful:
        raise ValueError(f"{doubtful} may mark decimals or thousands: give --decimal ',' or --decimal '.'")
    return "."


def floats(cells: np.ndarray, decimal: str = ".", *, grouped: bool = False) -> np.ndarray:
    """The value of each cell, and NaN for one that is no finite number. With `grouped`, 1,234 may be 1234."""
    if not any((np.strings.find(cells, mark) >= 0).any() for mark in ("_", _OTHER[decimal])):
        try:
            values = (cells if decimal == "." else np.strings.replace(cells, ",", ".")).astype(float)
            return np.where(np.isfinite(values), values, np.nan)
        except ValueError:
            pass
    return np.reshape([number(cell, decimal, grouped=grouped) for cell in cells.flat], cells.shape)


def number(text: str, decimal: str = ".", *, grouped: bool = False) -> float:
    """The value of one cell, or NaN."""
    marks = rf"[{_OTHER[decimal]}' \xa0\u202f]"
    grouped = grouped or not _EITHER.fullmatch(text)
    if grouped and re.fullmatch(rf"[-+−]?[1-9]\d{{0,2}}({marks}\d{{3}})+([{decimal}]\d*)?", text):
        text = re.sub(marks, "", text)
    if "_" in text or _OTHER[decimal] in text:
        return np.nan
    try:
        value = float(text.replace(decimal, ".").replace("−", "-"))
    except ValueError:
        return np.nan
    return value if np.isfinite(value) else np.nan
