"""The range files of `svm-scale`, which map each feature's [min, max] to one [lower, upper]."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..files import StrPath
from ..inputs import Scaling
from .libsvm_rows import numbers
from .text import MAX_FEATURES, naming, read_lines


@dataclass(frozen=True)
class Ranges:
    """A (gain, offset) for each feature index that is listed, and for the target of a `y` section."""

    features: dict[int, tuple[float, float]] | None
    target: tuple[float, float] | None

    @classmethod
    def read(cls, path: StrPath) -> Self:
        sections: dict[str, list[tuple[int, list[str]]]] = {}
        with naming(path):
            rows = None
            for number, line in enumerate(read_lines(path), 1):
                if (words := line.split()) in (["x"], ["y"]) and words[0] not in sections:
                    rows = sections[words[0]] = []
                elif words and rows is None:
                    raise ValueError(f"line {number}: an svm-scale range file starts with a line 'x' or 'y'")
                elif words and rows is not None:
                    rows.append((number, words))
            if not sections or not all(sections.values()) or len(sections.get("y", "..")) != 2:
                raise ValueError("it is empty, truncated or not an svm-scale range file")
            target = _affine(_row(sections["y"][0], 2), sections["y"][1], 2) if "y" in sections else None
            return cls(_features(sections["x"]) if "x" in sections else None, target)

    def scaling(self, span: range) -> Scaling | None:
        """The scaling of these indices. As in `svm-scale`, a feature that is not listed becomes zero."""
        if self.features is None:
            return None
        gain, offset = np.array([self.features.get(index, (0.0, 0.0)) for index in span]).T
        return Scaling(gain.copy(), offset.copy())


def range_text(scaling: Scaling, span: range) -> str:
    """The range file with which `svm-scale -r` applies `scaling`."""
    lines = ["x", "-1 1"]
    for index, gain, offset in zip(span, scaling.gain, scaling.offset, strict=True):
        if index == 0 or (gain == 0 and offset != 0):
            raise ValueError(f"svm-scale cannot express this model's scaling of feature {index}")
        if gain != 0:
            lines.append(f"{index} {(-1 - offset) / gain:.17g} {(1 - offset) / gain:.17g}")
    return "\n".join(lines) + "\n"


def _features(rows: list[tuple[int, list[str]]]) -> dict[int, tuple[float, float]]:
    bounds, features = _row(rows[0], 2), {}
    for row in rows[1:]:
        index = _row(row, 3)[0]
        if index % 1 or not 0 <= index <= MAX_FEATURES or index in features:
            raise ValueError(f"line {row[0]}: {row[1][0]} is not a new feature index up to {MAX_FEATURES:,}")
        features[int(index)] = _affine(bounds, row, 3)
    return features


def _affine(bounds: np.ndarray, row: tuple[int, list[str]], length: int) -> tuple[float, float]:
    """The gain and offset that take the row's [min, max] to `bounds`."""
    (lower, upper), (low, high) = bounds, _row(row, length)[-2:]
    gain = 0.0 if low == high else (upper - lower) / (high - low)
    return gain, 0.0 if low == high else lower - gain * low


def _row(row: tuple[int, list[str]], length: int) -> np.ndarray:
    with naming(f"line {row[0]}"):
        if len(row[1]) != length:
            raise ValueError(f"expected {length} numbers, and found {len(row[1])}")
        return numbers(row[1])
