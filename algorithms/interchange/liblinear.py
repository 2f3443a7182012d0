"""LIBLINEAR model files as Expansions."""

import numpy as np

from ..expansion import Expansion
from ..files import StrPath
from ..groups import Groups
from ..kernels import Linear
from ..readouts import Argmax, Logistic, Sign, Value
from .libsvm_read import INLIER_CLASSES, MAX_CLASSES, Header, whole_lines
from .libsvm_rows import index_names, numbers
from .text import MAX_FEATURES, naming

_KEYS = ("solver_type", "nr_class", "label", "nr_feature", "bias", "rho")


def read_liblinear(path: StrPath) -> Expansion:
    """The model that LIBLINEAR saved: a classifier, a regressor or a one-class machine."""
    lines = whole_lines(path)
    header = Header.read(lines, _KEYS, "w", "LIBLINEAR")
    solver, n_classes = (
        header.word("solver_type"),
        header.integers("nr_class", least=2, most=MAX_CLASSES).item(),
    )
    width, constant = header.integers("nr_feature", least=1, most=MAX_FEATURES).item(), header.floats("bias")
    listed = 1 if n_classes == 2 and solver != "MCSVM_CS" else n_classes
    rows = []
    for number, line in lines:
        with naming(f"line {number}"):
            if len(words := line.split()) not in (0, listed):
                raise ValueError(f"expected {listed} weights, and found {len(words)}")
            rows += [numbers(words)] * bool(words)
    if len(rows) != (expected := width + int(constant.item() >= 0)):
        raise ValueError(
            f"it is truncated or damaged: it has {len(rows):,} rows of weights, not {expected:,}"
        )
    weights = np.array(rows).T[: 1 if n_classes == 2 else None]
    bias = constant * weights[:, width:].sum(axis=1)

    readout, classes = Value(), None
    if solver == "ONECLASS_SVM":
        readout, classes, bias = Sign(strict=True), INLIER_CLASSES, bias - header.floats("rho")
    elif "SVR" not in solver:
        readout = Logistic() if "_LR" in solver else Argmax()
        classes = header.integers("label", n_classes)[:: -1 if n_classes == 2 else 1].copy()
    return Expansion(
        kernel=Linear(),
        support=weights[:, :width].copy(),
        coef=np.ones((len(weights), 1)),
        groups=Groups.one_each(len(weights)),
        bias=bias,
        readout=readout,
        classes=classes,
        feature_names=index_names(range(1, width + 1)),
    )
