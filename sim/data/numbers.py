"""Numbers as people write them: with a decimal point or a decimal comma, and sometimes in groups of three."""

import re

import numpy as np

TEXT = np.dtypes.StringDType()
_ANY = re.compile(r"[-+−]?(\d+([.,' \xa0\u202f]\d{3})*([.,]\d+|\.)?|[.,]\d+)([eE][-+−]?\d+)?")
_EITHER = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_OTHER = {".": ",", ",": "."}


def is_number(text: str) -> bool:
    """Whether `text` is a number in any convention."""
    return _ANY.fullmatch(text) is not None


def is_doubtful(text: str) -> bool:
    """Whether the one mark in a number, as in 1,234, may stand for decimals or for thousands."""
    return _EITHER.fullmatch(text) is not None


def shows_decimal(text: str, mark: str) -> bool:
    """Whether `text` is a number in which `mark` can only be the decimal mark."""
    last = text.count(mark) == 1 and _OTHER[mark] not in text.partition(mark)[2]
    return last and is_number(text) and not is_doubtful(text)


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
    grouped = grouped or not is_doubtful(text)
    if grouped and re.fullmatch(rf"[-+−]?[1-9]\d{{0,2}}({marks}\d{{3}})+([{decimal}]\d*)?", text):
        text = re.sub(marks, "", text)
    if "_" in text or _OTHER[decimal] in text:
        return np.nan
    try:
        value = float(text.replace(decimal, ".").replace("−", "-"))
    except ValueError:
        return np.nan
    return value if np.isfinite(value) else np.nan
