"""Which columns of a table are the features, in which order, and which is the label."""

import warnings
from dataclasses import dataclass

import numpy as np

from ...algorithms.interchange.libsvm_rows import index_span
from ...algorithms.interchange.text import check_size
from ...algorithms.wording import keyword
from .dataset import Wanted
from .file_layout import FileLayout
from .heading import numbered
from .labels import class_of, normalised
from .numbers import number
from .text_table import TextTable


@dataclass(frozen=True)
class Feature:
    """A column's value, or whether it holds one `level`. The latter is named "column=level"."""

    column: int
    level: str | None = None


@dataclass(frozen=True)
class Selection:
    features: list[Feature]
    names: tuple[str, ...] | None
    label: int | None


def select(table: TextTable, layout: FileLayout, wanted: Wanted) -> Selection:
    """Match the columns to the model's by name where both have names, and by position otherwise."""
    unlabelled = layout.label == "none" and table.named("none") is None
    label = None if layout.label is None or unlabelled else table.find(layout.label, "label")
    ignored = {table.find(column, "ignore") for column in layout.ignore}
    free = [column for column in table.columns() if column not in ignored and column != label]
    if table.names and free[:1] == [0] and table.names[0] in {"", "Unnamed: 0"} - set(wanted.names or ()):
        warnings.warn("the first column has no name, so it is left out as row numbers", stacklevel=2)
        free = free[1:]
    find_label = label is None and not unlabelled

    if wanted.names and table.names and _by_name(table, wanted.names):
        features, names = _named(table, wanted.names, free), wanted.names
        spare = sorted(set(free) - {feature.column for feature in features})
        if find_label and spare and (len(spare) == 1 or spare[-1] == free[-1]):
            label = spare[-1]
    else:
        one_hot = {table.find(column, "one_hot") for column in layout.one_hot} | set(table.levels)
        features = _expanded(table, free, one_hot)
        if find_label and free and (wanted.labels or len(features) != wanted.n_features):
            _check_last_is_label(table, free, wanted)
            label = free[-1]
            features = [feature for feature in features if feature.column != label]
        elif find_label and free and _holds_classes(table, free[-1], wanted, every=True):
            warnings.warn(
                f"{table.column_name(free[-1])} looks like labels, and is read as a feature", stacklevel=2
            )
        _check_count(table, features, label, wanted.n_features or layout.features)
        names = _names(table, features)
    if wanted.labels and label is None:
        raise ValueError(
            f"labels are needed, and no column is known to hold them: name one with {keyword('label')}"
        )
    return Selection(features, names, label)


def _by_name(table: TextTable, names: tuple[str, ...]) -> bool:
    """Numbers are no names: a LIBSVM model, or a header that counts, goes by position."""
    if numbered(table.names or ()):
        return False
    return not index_span(names) or all(table.named(name) is not None for name in names)


def _named(table: TextTable, names: tuple[str, ...], free: list[int]) -> list[Feature]:
    features, available = [], set(free)
    for name in names:
        splits = [(name, None)] + [(name[:i], name[i + 1 :]) for i, c in enumerate(name) if c == "=" and i]
        found = [Feature(c, level) for start, level in splits if (c := table.named(start)) is not None]
        if not found:
            raise ValueError(
                f"it lacks the model's column {name!r}; to go by position instead, "
                f"give {keyword('header', False)} and {keyword('skip_rows', table.rows[0] - 1)}"
            )
        if (column := found[0].column) not in available:
            raise ValueError(
                f"the model needs {table.column_name(column)}, so it cannot be ignored or the label"
            )
        features.append(found[0])
    if len(set(features)) < len(features):
        raise ValueError("it lacks one of two model columns whose names differ only in case")
    return features


def _expanded(table: TextTable, columns: list[int], one_hot: set[int]) -> list[Feature]:
    features = []
    for column in columns:
        if column not in one_hot:
            features.append(Feature(column))
            continue
        levels = table.levels.get(column) or sorted(
            {normalised(c) for c in table.cells[:, column]} - {"", "?"}
        )
        features += [Feature(column, level) for level in levels]
        check_size(len(table.rows), len(features))
    return features


def _names(table: TextTable, features: list[Feature]) -> tuple[str, ...] | None:
    if table.names is None or numbered(table.names):
        if any(feature.level is not None for feature in features):
            reason = "the model keeps each level under its column's name"
            raise ValueError(f"{keyword('one_hot')} needs a header, since {reason}")
        return None
    for column in dict.fromkeys(feature.column for feature in features):
        if not table.names[column]:
            raise ValueError(
                f"{table.column_name(column)} has no name: name it, or give {keyword('ignore', column)}"
            )
        table.named(table.names[column])  # refuses a repeated name
    return tuple(table.names[f.column] + ("" if f.level is None else f"={f.level}") for f in features)


def _check_count(table: TextTable, features: list[Feature], label: int | None, count: int | None) -> None:
    beside = "" if label is None else f" beside the label in {table.column_name(label)}"
    if not features or count not in (None, len(features)):
        needed = "" if count is None else f", and the model takes {count}"
        advice = f"check {keyword('label')}, {keyword('ignore')} and {keyword('delimiter')}"
        raise ValueError(f"it has {len(features)} features{beside}{needed}: {advice}")


def _check_last_is_label(table: TextTable, free: list[int], wanted: Wanted) -> None:
    """Taking the wrong end for the label would shift every feature by one."""
    if _holds_classes(table, free[0], wanted) and not _holds_classes(table, free[-1], wanted):
        cells = table.cells[:, free[-1]]
        if len(free) - 1 == wanted.n_features and not np.isnan(number(cells[0].replace(",", "."))):
            advice = f"give {keyword('label', free[0])} or {keyword('label', -1)}"
            raise ValueError(f"the classes are in the first column, not the last: {advice}")


def _holds_classes(table: TextTable, column: int, wanted: Wanted, *, every: bool = False) -> bool:
    """Whether a column holds nothing but the model's classes and, with `every`, each of them."""
    if wanted.classes is None:
        return False
    words = np.unique(table.cells[:, column])
    if len(words) > 2 * len(wanted.classes):
        return False
    found = {class_of(normalised(word), number(word.replace(",", ".")), wanted.classes) for word in words}
    return None not in found and (not every or len(found) == len(wanted.classes))
