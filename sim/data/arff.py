"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...algorithms.interchange.text import check_size, naming, read_lines
from .file_layout import FileLayout
from .labels import normalised
from .numbers import is_number
from .text_table import Row, TextTable

_QUOTED = r"""'(?:\\.|[^\\'])*+'|"(?:\\.|[^\\"])*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_CELL = re.compile(rf"(?:{_QUOTED}|[^,%])*+")


def read_arff(path: Path, layout: FileLayout) -> TextTable:
    layout.only("ARFF", "label", "ignore", "one_hot", "features")
    lines = ((number, line.strip()) for number, line in enumerate(read_lines(path), 1))
    lines = ((number, line) for number, line in lines if line and not line.startswith("%"))
    names, declared = [], {}
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if attribute := _ATTRIBUTE.fullmatch(line):
            if attribute[2].startswith("{"):
                declared[len(names)] = [
                    _unquoted(cell) for cell in _split(attribute[2][1:].rpartition("}")[0])
                ]
            names.append(_unquoted(attribute[1]))
            check_size(1, len(names))
        elif not line.lower().startswith("@relation"):
            raise ValueError(f"line {number}: expected @relation, @attribute or @data")
    if not names:
        raise ValueError("it declares no @attribute")
    zeros = [declared[column][0] if column in declared else "0" for column in range(len(names))]
    levels = {column: values for column, values in declared.items() if not all(map(is_number, values))}
    return TextTable.of(_rows(lines, zeros), len(names), tuple(names), levels=levels)


def _rows(lines: Iterable[tuple[int, str]], zeros: list[str]) -> Iterator[Row]:
    for number, line in lines:
        with naming(f"row {number}"):
            if line.startswith("{"):
                cells = _sparse(line, zeros)
            else:
                cells = (
                    [_unquoted(cell) for cell in _split(line)]
                    if re.search("['\"%]", line)
                    else line.split(",")
                )
            if len(cells) != len(zeros):
                raise ValueError(f"it has {len(cells)} cells for {len(zeros)} attributes")
        yield number, cells


def _sparse(line: str, zeros: list[str]) -> list[str]:
    """`{index value, …}`, where an attribute that is left out is 0, or its first level."""
    cells, (entries, brace, _) = zeros.copy(), line[1:].rpartition("}")
    if not brace or re.search(r"}\s*,\s*{", line):
        raise ValueError("a sparse row is one pair of braces, without a weight")
    for entry in filter(str.strip, _split(entries)):
        match entry.split(maxsplit=1):
            case [index, value] if index.isdecimal() and int(index) < len(cells):
                cells[int(index)] = _unquoted(value)
            case _:
                raise ValueError(f"{entry.strip()[:40]!r} is not an attribute's index and its value")
    return cells


def _split(text: str) -> list[str]:
    """The cells between commas, up to any comment. Quotes protect both."""
    cells, start = [], 0
    while cell := _CELL.match(text, start):
        cells.append(cell[0])
        start = cell.end() + 1
        if not text.startswith(",", cell.end()):
            break
    return cells


def _unquoted(cell: str) -> str:
    cell = normalised(cell)
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if re.fullmatch(_QUOTED, cell) else cell
