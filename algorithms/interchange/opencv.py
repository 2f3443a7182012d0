"""OpenCV's support vector machines, as XML, YAML or JSON, from version 2 on."""

import re
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from .. import kernels
from ..expansion import Expansion
from ..files import StrPath
from ..groups import Groups
from ..inputs import Projection
from ..readouts import Sign, Value, Vote
from .arrays import from_pairs
from .libsvm_read import MAX_CLASSES
from .libsvm_rows import numbers
from .scikit_kernels import chi_square
from .text import check_size, read_lines, unpacking


def read_opencv(path: StrPath) -> Expansion:
    """The model that `cv2.ml.SVM.save` wrote. OpenCV computes kernel values in single precision."""
    text = "".join(read_lines(path)).lstrip()
    with unpacking("an OpenCV SVM"):
        tree = _tree(ElementTree.fromstring(text)) if text.startswith("<") else _yaml(text)
        found = [node for node in (tree, *tree.values()) if isinstance(node, dict) and "sv_total" in node]
        if len(found) != 1:
            raise ValueError(f"it holds {len(found)} of OpenCV's SVMs, and one is needed")
        return _machine(found[0])


def _tree(element: ElementTree.Element) -> Any:
    if not len(element):
        return (element.text or "").strip()
    return (
        list(map(_tree, element)) if element[0].tag == "_" else {child.tag: _tree(child) for child in element}
    )


def _yaml(text: str) -> Any:
    """OpenCV writes a first line, and `key:value` within braces, that are not YAML."""
    text = re.sub(r"(?<=[A-Za-z]):(?=\S)", ": ", re.sub(r"\A%YAML.*", "", text))
    return yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))  # which builds only text


def _numbers(node: Any) -> np.ndarray:
    node = node["data"] if isinstance(node, dict) else node
    words = node.split() if isinstance(node, str) else node
    if words and words[0].startswith("$base64$"):
        raise ValueError("its numbers are in Base64: save it without FILE_STORAGE_BASE64")
    return numbers(words)


def _machine(svm: dict[str, Any]) -> Expansion:
    functions, width = svm["decision_functions"], int(svm["var_count"])
    check_size(int(svm["sv_total"]), max(width, len(functions)))
    support = np.array([_numbers(row) for row in svm["support_vectors"]], np.float32).astype(float)
    if support.shape != (int(svm["sv_total"]), width):
        raise ValueError(f"it is damaged: its support vectors have the shape {support.shape}")
    coef = np.zeros((len(support), len(functions)))
    for column, function in zip(coef.T, functions, strict=True):
        alpha = _numbers(function["alpha"])
        np.add.at(
            column,
            _numbers(function["index"]).astype(int) if "index" in function else np.arange(len(alpha)),
            alpha,
        )
    bias = -numbers([function["rho"] for function in functions])

    parts = {"support": support, "coef": coef, "groups": Groups.dense(*coef.shape), "readout": Value()}
    match svm.get("svmType") or svm["svm_type"]:
        case "C_SVC" | "NU_SVC":
            labels = _numbers(svm["class_labels"]).astype(np.int64)
            if len(labels) > MAX_CLASSES or Vote().n_scores(len(labels)) != len(functions):
                raise ValueError(f"it has {len(functions)} decision functions for {len(labels)} classes")
            if len(labels) == 2:
                parts |= {"readout": Sign(strict=True), "classes": labels[::-1].copy()}
            else:
                parts |= {"readout": Vote(), "classes": labels} | from_pairs(support, coef, len(labels))
        case "ONE_CLASS":
            parts |= {"readout": Sign(strict=True), "classes": np.array([0, 1])}
        case other if other not in ("EPS_SVR", "NU_SVR"):
            raise ValueError(f"its svmType {other} is unknown")
    if "var_idx" in svm:
        parts["projection"] = Projection(int(svm["var_all"]), _numbers(svm["var_idx"]).astype(np.int64))
    return Expansion(kernel=_kernel(svm["kernel"]), bias=bias, **parts)


def _kernel(node: dict[str, str]) -> kernels.Kernel:
    gamma, coef0, degree = numbers([node.get(key, "0") for key in ("gamma", "coef0", "degree")]).tolist()
    match node["type"]:
        case "LINEAR":
            return kernels.Linear()
        case "POLY" if degree % 1 == 0:
            return kernels.Polynomial(int(degree), gamma, coef0)
        case "RBF":
            return kernels.Gaussian(gamma)
        case "SIGMOID":
            return kernels.Sigmoid(gamma, coef0)
        case "CHI2":
            return chi_square(gamma)
        case "INTER":
            return kernels.HistogramIntersection()
    raise ValueError(f"its kernel {node['type']}{f' of degree {degree:g}' * bool(degree)} cannot be mapped")
