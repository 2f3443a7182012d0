"""Other libraries' model files, each known by how it starts."""

import re
from pathlib import Path

import joblib

from ..expansion import Expansion
from ..files import StrPath
from ..wording import keyword
from .estimators import expansion_of
from .liblinear import read_liblinear
from .libsvm_read import LIBSVM_KEYS, libsvm_model
from .matlab import read_matlab
from .opencv import read_opencv
from .text import naming, open_file, unpacking

KINDS = (
    "kernsil's .npz, LIBSVM, LIBLINEAR, ONNX, OpenCV's XML or YAML, LIBSVM's struct in a MATLAB file, and a "
    "scikit-learn pickle or joblib file. Bare arrays go through kernsil.algorithms.from_arrays"
)
INDEXED = ("LIBSVM", "LIBLINEAR", "MATLAB")
"""The formats that know features by their indices, and leave out those that they do not use."""

_TEXT = rb"(\xef\xbb\xbf)?\s*"
_COMPRESSED = rb"\x78[\x01\x5e\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ|\x5d\0\0|\x04\x22M"  # as joblib does it
_STARTS = {
    "LIBLINEAR": _TEXT + rb"solver_type\s",
    "LIBSVM": _TEXT + rb"(%b)\s" % "|".join(LIBSVM_KEYS).encode(),
    "OpenCV": _TEXT + rb"%YAML|.*opencv[-_](storage|ml)",
    "MATLAB": rb"MATLAB \d",
    "ONNX": rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]",
    "pickle": rb"\x80[\x02-\x05]|c(copy_?reg|sklearn)\b|" + _COMPRESSED,
}


def format_of(path: StrPath) -> str:
    """The name of a file's format. A file of none is refused with their list."""
    with naming(path), open_file(path, "rb") as file:
        with unpacking("gzipped"):
            start = file.read(512)
        for name, pattern in _STARTS.items():
            if re.match(pattern, start, re.DOTALL):
                return name
        raise ValueError(f"it is none of the kinds of model that are read: {KINDS}")


def read_foreign(path: StrPath, name: str, *, trust_pickle: bool) -> Expansion:
    """The model in a file of the format `name`."""
    readers = {
        "LIBSVM": libsvm_model,
        "LIBLINEAR": read_liblinear,
        "OpenCV": read_opencv,
        "MATLAB": read_matlab,
    }
    with naming(path):
        if name != "pickle":
            return (readers | {"ONNX": _read_onnx})[name](path)
        if not trust_pickle:
            raise ValueError(
                "it is a pickle, and loading one can run any code that its author chose. "
                f"If you trust the file, give {keyword('trust_pickle', True)}"
            )
        return _read_pickle(path)


def _read_pickle(path: StrPath) -> Expansion:
    with unpacking("a pickle that the installed libraries can load"):
        model = joblib.load(Path(path))
        if isinstance(model, dict | list | tuple):
            raise ValueError(
                f"it holds a {type(model).__name__}: save the model and its scaler as one Pipeline"
            )
        return expansion_of(model)


def _read_onnx(path: StrPath) -> Expansion:
    try:
        from .onnx_graph import read_onnx
    except ImportError as error:
        raise ValueError("an ONNX model needs the package onnx: pip install 'kernsil[onnx]'") from error
    return read_onnx(path)
