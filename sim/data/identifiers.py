"""Columns that say which row it is or when it was taken. New rows have new values, so they teach nothing."""

import re

import numpy as np

from .labels import LABEL_NAMES
from .table import Table

_ID = re.compile(
    r"(.+ )?(id|uid|uuid|guid)|id .+|#|index|idx|row|no|nr|n°|serial|sample|record|obs|key|unnamed 0"
    r"|(row|sample|record|case|serial|patient|subject|user|customer|item|line|obs|s|sr|sl)"
    r" ?(code )?(id|no|nr|num|number|index)"
)
_TEXT_ID = re.compile(r"(.+ )?(name|file|filename|path)|image")
_STAMP = re.compile(r"(.+ )?(time ?stamp|date ?time|unix ?time)( (s|sec|ms|us|ns|utc))?")
_DAY = re.compile(r"(.+ )?date( .+)?|.+ed (at|on)")
_CLOCK = re.compile(r"(elapsed )?(ts|time|seconds|millis|micros)( (s|sec|ms|us|utc))?")
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?([T ].*)?|\d\d?([-/.])\d\d?\2(\d\d){1,2}([ ,].*)?"
    r"|\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AP]M)?"
    r"|(\w{3,9},? )?(\d\d?[- ][A-Za-z]{3,9}[- ]|[A-Za-z]{3,9} \d\d?,? )(\d\d){1,2}([ ,].*)?"
)
_FEWEST_ROWS, _FEWEST_BY_VALUE = 3, 10


def identifier(table: Table, column: int) -> tuple[str, bool] | None:
    """What a column holds if it identifies rows, and whether that is sure. Being sorted proves nothing."""
    given = table.names[column] if table.names else ""
    name = " ".join(re.findall(r"[^\W_]+|[#°]", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", given))).casefold()
    if len(table.rows) < _FEWEST_ROWS or name in LABEL_NAMES:
        return None
    if table.is_text(column):
        cells = table.text(column)
        if all(_DATE.fullmatch(cell) for cell in cells[:100] if cell):
            return "dates or times", True
        distinct = len(set(cells))
        named = _ID.fullmatch(name) and distinct > 10
        unique = distinct > 0.95 * len(cells) and (_ID.fullmatch(name) or _TEXT_ID.fullmatch(name))
        return ("ids", True) if named or unique else None

    values = table.values[:, column]
    if (
        _STAMP.fullmatch(name)
        or (_DAY.fullmatch(name) and (_is_epoch(values) or _is_day(values) or _is_rising(values)))
        or (re.search(r"\b(t|ts|time|epoch|created|updated)\b", name) and _is_epoch(values))
        or (_CLOCK.fullmatch(name) and _is_ticking(values))
    ):
        return "dates or times", True
    if _ID.fullmatch(name) and not (values % 1 > 0).any():
        distinct = len(np.unique(values))
        if distinct == len(values) or (distinct > 10 and re.search("id|number", name)):
            return "ids", True
    if len(values) < _FEWEST_BY_VALUE or not (values[0] < values[1] < values[2] < values[-1]):
        return None
    unnamed = not re.search(r"[^\W\d]", name)
    if (
        (np.diff(values) == 1).all()
        and values[0] % 1 == 0
        and (values[0] in (0, 1) or (unnamed and not column))
    ):
        return "row numbers", unnamed and not column
    narrow = np.ptp(values) < 0.05 * values[0] and not re.search("hz|freq", name)
    return ("dates or times", unnamed) if _is_epoch(values) and _is_rising(values) and narrow else None


def _is_rising(values: np.ndarray) -> bool:
    return bool((np.diff(values) >= 0).all() and values[-1] > values[0])


def _is_ticking(values: np.ndarray) -> bool:
    """Whether values rise by a nearly constant step, as a logger's clock does."""
    steps = np.diff(values)
    return len(values) >= _FEWEST_BY_VALUE and np.mean(abs(steps - np.median(steps)) < 0.1 * steps) > 0.8


def _is_epoch(values: np.ndarray) -> bool:
    """Whether values can be Unix times between 1995 and 2039, in seconds or their thousandths."""
    return any(((values > 8e8 * unit) & (values < 2.2e9 * unit)).all() for unit in (1, 1e3, 1e6, 1e9))


def _is_day(values: np.ndarray) -> bool:
    """Whether values can be dates as in 20240131, or in a spreadsheet's days since 1900."""
    return any(((values > low) & (values < high)).all() for low, high in ((19e6, 21e6), (25_000, 60_000)))
