"""scikit-learn's affine scalers as a gain and an offset for each feature."""

from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    RobustScaler,
    StandardScaler,
)

from ..inputs import Scaling
from .scikit_models import check_fitted

_AFFINE = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)


def steps_of(step: Any, name: str = "") -> list[tuple[str, Any]]:
    """The named steps that do something, with nested Pipelines laid flat."""
    match step:
        case None | "passthrough" | FunctionTransformer(func=None):
            return []
        case FrozenEstimator():
            return steps_of(step.estimator, name)
        case Pipeline():
            return [flat for inner_name, inner in step.steps for flat in steps_of(inner, inner_name)]
    return [(name, step)]


def scaling_of(scaler: Any, place: str) -> Scaling:
    """What a fitted scaler computes. `place` names it in a refusal."""
    name = f"{place} ({type(scaler).__name__})"
    if type(scaler) not in _AFFINE:
        known = ", ".join(kind.__name__ for kind in _AFFINE)
        raise ValueError(f"{name} cannot be mapped: only {known} can. Apply it to the data beforehand")
    if getattr(scaler, "clip", False):
        raise ValueError(f"{name} cannot be mapped: with clip=True it is not affine")
    check_fitted(scaler)
    ones = np.ones(scaler.n_features_in_)
    if type(scaler) is MinMaxScaler:
        return Scaling(ones * scaler.scale_, ones * scaler.min_)
    gain = ones if scaler.scale_ is None else ones / scaler.scale_
    centre = scaler.mean_ if getattr(scaler, "with_mean", False) else getattr(scaler, "center_", None)
    return Scaling(gain, 0 * ones if centre is None else -centre * gain)
