"""Reading a data file or a model file, whatever its format."""

import re
from pathlib import Path
from typing import Any

from ...algorithms import expansion
from ...algorithms.expansion import Expansion
from ...algorithms.files import StrPath, archive_kind
from ...algorithms.interchange.libsvm_read import read_libsvm
from ...algorithms.interchange.libsvm_rows import index_span
from ...algorithms.interchange.text import naming
from ...algorithms.wording import keyword
from ...silicon.fixed.machine import FixedMachine
from .arff import read_arff
from .arrays import read_arrays
from .dataset import Dataset, Wanted
from .delimited import read_delimited
from .file_layout import FileLayout
from .sparse import is_sparse, read_sparse
from .values import dataset_of

_OTHER_FORMATS = (".csv", ".tsv", ".arff", ".xlsx", ".xlsm", ".npz")
_UNREAD_FORMATS = (".xls", ".ods", ".npy", ".mat", ".parquet", ".pkl", ".zip", ".bz2", ".xz")


def read_data(
    path: StrPath, model: Any = None, *, labels: bool = True, regression: bool = False, **layout: Any
) -> Dataset:
    """Features `X` of shape (rows, features), labels `y` of shape (rows,), and `feature_names` from a file.

    Args:
        path: CSV, TSV, ARFF, LIBSVM text (any of them gzipped), xlsx or `.npz`. "FILE.xlsx:SHEET" names a
            sheet, and "FILE.npz:test" the arrays X_test and y_test.
        model: With one, the columns come in the model's order and the labels in its spelling.
        labels: Whether labels are read. If not, the file need not have any.
        regression: Whether the labels are values, and no classes. A `model` settles that itself.
        **layout: What the file leaves open: `label`, `ignore` and `one_hot` (columns, by name or index),
            `header`, `delimiter`, `decimal`, `skip_rows`, `first_index` and `features`.
    """
    wanted = Wanted(labels, regression)
    if model is not None:
        model = model.source if isinstance(model, FixedMachine) else Expansion.of(model)
        if model.n_features is None:
            raise ValueError("this model takes strings, graphs or a Gram matrix, which no data file holds")
        wanted = Wanted(labels, model.classes is None, model.n_features, model.feature_names, model.classes)
    settings, (file, part) = FileLayout(**layout), _split(path)
    with naming(path):
        match _suffix(file):
            case ".npz":
                return read_arrays(file, part, settings, wanted)
            case ".xlsx" | ".xlsm":
                from .workbook import read_workbook  # openpyxl is slow to import

                table = read_workbook(file, part, settings, wanted)
            case ".arff":
                table = read_arff(file, settings)
            case suffix if suffix in _UNREAD_FORMATS:
                raise ValueError(
                    f"{suffix} files are not read: use CSV, TSV, ARFF, LIBSVM text, xlsx or .npz"
                )
            case _ if _is_libsvm_text(file, settings.codec):
                return read_sparse(file, settings, wanted)
            case _:
                table = read_delimited(file, settings, wanted)
        return dataset_of(table, settings, wanted)


def read_model(
    path: StrPath,
    range_file: StrPath | None = None,
    *,
    data: StrPath | None = None,
    features: int | None = None,
) -> Expansion | FixedMachine:
    """The model at `path`: a float or fixed-point one of our own, or LIBSVM's with its `range_file`.

    A LIBSVM model does not say how many features it takes. It is made to take at least `features`, and
    every index that the file `data` uses.
    """
    with open(path, "rb") as file:
        ours = file.read(2) == b"PK" or _suffix(Path(path)) == ".npz"
    if ours:
        if range_file is not None:
            problem = f"{keyword('range_file')} is for LIBSVM models"
            raise ValueError(f"{path}: {problem}, and a kernsil model holds its own scaling")
        return Expansion.load(path) if archive_kind(path) == expansion.FORMAT else FixedMachine.load(path)
    model = read_libsvm(path, range_file)
    span = index_span(model.feature_names) or range(1, 2)
    used = span
    if data is not None:
        with naming(data):
            sparse = _is_libsvm_text(_split(data)[0], "utf-8")
        if sparse:
            used = index_span(read_data(data, labels=False).feature_names) or span
    start = min(span.start, used.start)
    wider = range(start, max(span.stop, used.stop, start + (features or 0)))
    return model if wider == span else read_libsvm(path, range_file, features=wider)


def _split(path: StrPath) -> tuple[Path, str | None]:
    """The file, and the part of it that is named after a colon."""
    named = re.fullmatch(r"(.+\.(?:npz|xls[xm])):([^/\\]+)", str(path), re.IGNORECASE)
    return (Path(named[1]), named[2]) if named else (Path(path), None)


def _suffix(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def _is_libsvm_text(file: Path, encoding: str) -> bool:
    return _suffix(file) not in _OTHER_FORMATS + _UNREAD_FORMATS and is_sparse(file, encoding)
