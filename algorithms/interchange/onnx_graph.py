"""ONNX models as Expansions: a graph's first output, followed back to its inputs."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from ..expansion import Expansion
from ..files import StrPath
from ..readouts import Argmax, Sign, Value
from .affine import Affine
from .onnx_machines import MACHINES, linear
from .text import check_size, naming, unpacking

Tensor = np.ndarray | Affine | Expansion
"""A constant, an affine map of the inputs, or a model's answer."""


def read_onnx(path: StrPath) -> Expansion:
    """The model of a graph with one machine. ONNX computes it in single precision."""
    with unpacking("an ONNX model"):
        graph = onnx.load_model_from_string(Path(path).read_bytes()).graph
        known: dict[str, Tensor] = {tensor.name: _constant(tensor) for tensor in graph.initializer}
        widths = {each.name: _width(each) for each in graph.input if each.name not in known}
        check_size(1, total := sum(widths.values()))
        for (name, width), end in zip(widths.items(), np.cumsum(list(widths.values())), strict=True):
            known[name] = Affine.picking(slice(end - width, end), total)
        makers = {name: node for node in graph.node for name in node.output}

        @cache
        def tensor(name: str) -> Tensor:
            if name in known:
                return known[name]
            node, inputs = makers[name], [tensor(each) for each in makers[name].input if each]
            with naming(f"its {node.op_type} node"):
                attributes = {each.name: _attribute(each) for each in node.attribute}
                if name != node.output[0]:
                    raise ValueError("its scores are processed further, which cannot be mapped")
                return _apply(node.op_type, attributes, *inputs)

        model = tensor(graph.output[0].name)
        if isinstance(model, Affine) and model.weights.ndim == 2:
            model = model.before(linear(np.eye(model.n_outputs), np.zeros(model.n_outputs)))
        if not isinstance(model, Expansion):
            raise ValueError(f"its first output comes from none of {', '.join(MACHINES)}")
        return replace(model, feature_names=tuple(widths)) if 1 < total == len(widths) else model


def _width(value: Any) -> int:
    sizes = [each.dim_value for each in value.type.tensor_type.shape.dim]
    if len(sizes) != 2 or not sizes[1]:
        raise ValueError(f"its input {value.name!r} must have the shape (rows, features), with a set width")
    return sizes[1]


def _constant(tensor: Any) -> np.ndarray:
    if tensor.external_data:
        raise ValueError("it keeps its numbers in other files: save it as one")
    return onnx.numpy_helper.to_array(tensor)


def _attribute(attribute: Any) -> Any:
    match value := onnx.helper.get_attribute_value(attribute):
        case bytes():
            return value.decode()
        case onnx.TensorProto():
            return _constant(value)
        case [bytes(), *_]:
            return np.array([each.decode() for each in value])
        case list():
            return np.array(value)
    return value


def _apply(operator: str, attributes: dict[str, Any], *inputs: Any) -> Tensor:
    axis = attributes.get("axis")
    match operator, *inputs:
        case ("Constant",):
            return attributes["value"]
        case "Sqrt", np.ndarray() as constant:
            return np.sqrt(constant)
        case "Identity", x:
            return x
        case "Cast", x if _cast_keeps(x, attributes["to"]):
            return x
        case (("Reshape" | "Flatten"), Expansion() as model, *_):
            return model
        case "Reshape", Affine() as x, np.ndarray() as shape if shape.tolist()[1:] == [x.n_outputs]:
            return x
        case "Imputer", Affine() as x if np.isnan(attributes.get("replaced_value_float", 0)):
            return x  # a model refuses NaN
        case "Scaler", Affine() as x:
            gain = np.ones(x.n_outputs) * attributes.get("scale", 1)
            return x.then(Affine.of(gain, -gain * attributes.get("offset", 0)))
        case (("Add" | "Sub" | "Mul" | "Div"), Affine() as x, np.ndarray() as c):
            ones, c = np.ones(x.n_outputs), c.ravel().astype(float)
            if operator in ("Add", "Sub"):
                return x.then(Affine.of(ones, c if operator == "Add" else -c))
            return x.then(Affine.of(ones * c if operator == "Mul" else ones / c))
        case "MatMul", Affine() as x, np.ndarray() as matrix:
            return x.then(Affine.of(matrix.reshape(len(matrix), -1)))
        case "ArrayFeatureExtractor", Affine() as x, np.ndarray() as columns:
            return x.then(Affine.picking(columns.ravel(), x.n_outputs))
        case "Gather", Affine() as x, np.ndarray() as columns if axis in (1, -1):
            return x.then(Affine.picking(columns.ravel(), x.n_outputs))
        case "Concat", *parts if axis in (1, -1) and all(isinstance(part, Affine) for part in parts):
            return Affine.joining(parts)
        case name, Affine() as x if name in MACHINES:
            machine = MACHINES[name](attributes, x.n_outputs)
            return (
                machine
                if x.is_scaling and (x.weights == 1).all() and not x.offset.any()
                else x.before(machine)
            )
        case "ArgMax", Affine() as x if axis in (1, -1) and not attributes.get("select_last_index"):
            n = x.n_outputs
            weights = np.array([[-0.5, 0.5]]) if n == 2 else np.eye(n)
            return x.before(linear(weights, np.zeros(len(weights)), Argmax(), np.arange(n)))
        case "ArrayFeatureExtractor", np.ndarray() as labels, Expansion(classes=np.ndarray()) as model:
            return replace(model, classes=np.array(labels.ravel()[model.classes].tolist()))
        case "Sign", Expansion(readout=Value(), n_scores=1) as model:
            return replace(model, readout=Sign(strict=True), classes=np.array([-1, 1]))
    raise ValueError(f"it cannot be mapped here: a graph is affine steps, then one of {', '.join(MACHINES)}")


def _cast_keeps(x: Tensor, to: int) -> bool:
    """Whether a cast leaves a tensor as it is. One to whole numbers would round features and values."""
    labels = isinstance(x, Expansion) and x.classes is not None
    return labels or to in (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)
