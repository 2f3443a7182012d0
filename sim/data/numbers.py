"""Numbers as people write them: with a decimal point or a decimal comma, and sometimes in groups of three."""

import re
from collections.abc import Iterable
from itertools import filterfalse, islice

import numpy as np
import pandas as pd

_ANY = re.compile(r"[-+−]?(\d+([.,' \xa0\u202f]\d{3})*([.,]\d+|\.)?|[.,]\d+)([eE][-+−]?\d+)?")
_EITHER = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_OTHER = {".": ",", ",": "."}
_MISSING = {"", "?", "nan", "<na>", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!"}
_MISSING_AMONG_NUMBERS = _MISSING | {"na", "n/a", "n.a.", "null", "none", "-", "--", ".", "inf", "-inf"}


def is_number(text: str) -> bool:
    """Whether `text` is a number in any convention."""
    return _ANY.fullmatch(text) is not None


def is_missing(text: str, among_numbers: bool = True) -> bool:
    """Whether `text` stands for no value. Among words, "None" and "NA" may be meant."""
    return text.lower() in (_MISSING_AMONG_NUMBERS if among_numbers else _MISSING)


def is_numeric(cells: Iterable[str]) -> bool:
    """Whether most of a column's first values are numbers."""
    present = list(islice(filterfalse(is_missing, cells), 15))
    return 2 * sum(map(is_number, present)) > len(present)


def is_doubtful(text: str) -> bool:
    """Whether the one mark in a number, as in 1,234, may stand for decimals or for thousands."""
    return _EITHER.fullmatch(text) is not None


def shows_decimal(text: str, mark: str) -> bool:
    """Whether `text` is a number in which `mark` can only be the decimal mark."""
    last = text.count(mark) == 1 and _OTHER[mark] not in text.partition(mark)[2]
    return last and is_number(text) and not is_doubtful(text)


def floats(cells: np.ndarray, decimal: str = ".", *, grouped: bool = False) -> np.ndarray:
    """The `number` in each cell of a column."""
    codes, distinct = pd.factorize(cells)
    return np.array([number(str(cell), decimal, grouped=grouped) for cell in distinct])[codes]


def number(text: str, decimal: str = ".", *, grouped: bool = False) -> float:
    """The value of one cell, or NaN if it is no finite number. With `grouped`, 1,234 may be 1234."""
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
