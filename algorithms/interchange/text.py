"""Files from outside: their lines, their refusals, and the limits on their size."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from ..files import StrPath

MAX_FEATURES = 1_000_000
MAX_VALUES = 150_000_000
MAX_LINES = 10_000_000
MAX_TEXT = 4 * 2**30
MAX_LINE_LENGTH = 32 * 2**20


def check_size(rows: int, columns: int) -> None:
    """Refuse a matrix that is too large to hold, before anything is set aside for it."""
    if columns > MAX_FEATURES:
        raise ValueError(f"{columns:,} features are over the limit of {MAX_FEATURES:,}")
    if rows * columns > MAX_VALUES:
        raise ValueError(f"{rows:,} rows of {columns:,} features are over the limit of {MAX_VALUES:,} values")


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Put `place`, such as a file or a line, in front of any refusal within the block."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from error


@contextmanager
def unpacking(kind: str) -> Iterator[None]:
    """Make a refusal of the many ways in which readers of zip, XML and `.npy` report damage."""
    try:
        yield
    except (ValueError, MemoryError, Warning):
        raise
    except Exception as error:
        raise ValueError(f"it is truncated, damaged or not {kind} ({error})") from error


def read_lines(path: StrPath) -> Iterator[str]:
    """The lines of a UTF-8 file, which is gzipped if its name ends in `.gz`."""
    total = 0
    with (gzip.open if str(path).lower().endswith(".gz") else open)(path, "rt", encoding="utf-8-sig") as file:
        for number in count(1):
            try:
                line = file.readline(MAX_LINE_LENGTH + 1)
            except UnicodeDecodeError as error:
                raise ValueError(
                    "it is not UTF-8 text; from a spreadsheet, save as CSV UTF-8 or xlsx"
                ) from error
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise ValueError(f"it is truncated, damaged or not gzipped ({error})") from error
            if not line:
                return
            if number > MAX_LINES:
                raise ValueError(f"it is over the limit of {MAX_LINES:,} lines")
            if len(line) > MAX_LINE_LENGTH:
                raise ValueError(f"line {number} is over the limit of {MAX_LINE_LENGTH:,} characters")
            if (total := total + len(line)) > MAX_TEXT:
                raise ValueError(f"it is over the limit of {MAX_TEXT:,} characters")
            yield line
