"""scikit-learn's CalibratedClassifierCV as one Expansion.

It averages the calibrated probabilities of a model for each fold, which no read-out does. So the members'
scores are averaged instead. That is exact for one member with a score for each class, and otherwise close.
"""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..batching import spaced
from ..expansion import Expansion
from ..groups import Groups
from ..kernels import Linear
from ..readouts import Argmax, Logistic, Vote, pairs
from .affine import Affine, weighted
from .scikit_models import column_names

_MOST_PROBES = 4000


def calibrated(wrapper: Any, members: list[Expansion]) -> Expansion:
    """The model that decides as the fitted `wrapper` does, from its `members` before their calibration."""
    folds, classes = wrapper.calibrated_classifiers_, wrapper.classes_
    if any(member.classes is None or len(member.classes) != len(classes) for member in members):
        raise ValueError("a member of this CalibratedClassifierCV has not seen every class")
    votes = isinstance(members[0].readout, Vote)
    if not votes:
        members = [_in_log_odds(member, fold) for member, fold in zip(members, folds, strict=True)]
    exact = len(members) == 1 and not votes
    readout = Vote() if votes else Logistic() if exact and wrapper.method == "sigmoid" else Argmax()
    model = replace(_mean(members), readout=readout, classes=classes, feature_names=None, platt=None)
    if not exact:
        problem = "CalibratedClassifierCV is approximated by one model, which gives no probabilities"
        if model.n_support > model.n_scores and Affine.front_of(model).is_scaling:
            X = _probes(model)
            theirs = wrapper.predict_proba(pd.DataFrame(X, columns=column_names(wrapper)))
            model = _with_thresholds(model, X[::2], theirs[::2])
            agreement = np.mean(model.predict(X[1::2]) == classes[theirs[1::2].argmax(axis=1)])
            problem += f". Among its support vectors, {agreement:.1%} of decisions are scikit-learn's"
        warnings.warn(f"{problem}. The classifier within it, fitted on its own, maps exactly", stacklevel=2)
    return replace(model, feature_names=column_names(wrapper))


def _in_log_odds(member: Expansion, fold: Any) -> Expansion:
    """A member with each score moved so that its calibrated probability is ½ at zero."""
    if fold.method == "sigmoid":
        slope, shift = -np.array([(each.a_, each.b_) for each in fold.calibrators], float).T
    elif fold.method == "temperature":
        slope, shift = np.full(member.n_scores, fold.calibrators[0].beta_), 0.0
    elif member.n_scores == 1 and (steps := fold.calibrators[0]).y_thresholds_.max() > 0.5:
        above = int(np.argmax(steps.y_thresholds_ > 0.5))
        near = slice(max(0, above - 1), above + 1)
        slope, shift = np.ones(1), -np.interp(0.5, steps.y_thresholds_[near], steps.X_thresholds_[near])
    else:
        raise ValueError("this isotonic CalibratedClassifierCV cannot be mapped: use method='sigmoid'")
    return replace(member, coef=member.coef * slope[member.groups.targets], bias=member.bias * slope + shift)


def _mean(members: list[Expansion]) -> Expansion:
    """The members' mean score. Where each fold found its own scaling or gamma, their mean serves all."""
    first, fronts = members[0], [Affine.front_of(member) for member in members]
    if len(members) == 1:
        return first
    bare = [replace(member, scaling=None, projection=None) for member in members]
    if type(first.kernel) is Linear:
        spread = [np.eye(front.n_inputs)[:, front.columns] @ front.matrix for front in fronts]
        bare = [weighted(m, each, front.offset) for m, each, front in zip(bare, spread, fronts, strict=True)]
        support, bias = (np.mean([getattr(m, part) for m in bare], axis=0) for part in ("support", "bias"))
        return replace(bare[0], support=support, bias=bias)

    kernels = [member.kernel.get_params() | {"gamma": type(member.kernel)} for member in members]
    gammas = [getattr(member.kernel, "gamma", 1.0) for member in members]
    alike = all(kernel == kernels[0] for kernel in kernels) and max(gammas) < 2 * min(gammas)
    if not alike or not all(front.is_scaling and front.weights.all() for front in fronts):
        raise ValueError(
            "the members of this CalibratedClassifierCV differ in kernel or projection, and a model has only "
            "one: put the search or the projection around it, not inside it"
        )
    front = Affine.of(
        *(np.mean([getattr(f, part) for f in fronts], axis=0) for part in ("weights", "offset"))
    )
    raw = np.vstack([(m.support - f.offset) / f.weights for m, f in zip(members, fronts, strict=True)])
    support = front(raw)
    owners = np.concatenate([np.repeat(np.arange(len(m.groups.sizes)), m.groups.sizes) for m in members])
    keys = np.c_[owners, np.round(support / (1e-9 * np.ptp(support) or 1))]
    _, kept, rows = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    coef = np.zeros((len(kept), first.groups.fan_out))
    np.add.at(coef, rows.ravel(), np.vstack([member.coef for member in members]) / len(members))
    groups = Groups(np.bincount(owners[kept], minlength=len(first.groups.sizes)), first.groups.feeds)
    kernel: Any = first.kernel
    kernel = replace(kernel, gamma=float(np.mean(gammas))) if len(set(gammas)) > 1 else kernel
    bias = np.mean([member.bias for member in members], axis=0)
    return front.before(
        replace(bare[0], kernel=kernel, support=support[kept], coef=coef, groups=groups, bias=bias)
    )


def _probes(model: Expansion) -> np.ndarray:
    """Raw rows where decisions are hardest: the support vectors, each moved part of the way to another."""
    front, rng = Affine.front_of(model), np.random.default_rng(0)
    raw = spaced((model.support - front.offset) / np.where(front.weights, front.weights, 1), _MOST_PROBES)
    start, end = raw[rng.integers(len(raw), size=(2, _MOST_PROBES))]
    return start + rng.uniform(0, 0.2, (_MOST_PROBES, 1)) * (end - start)


def _with_thresholds(model: Expansion, X: np.ndarray, probabilities: np.ndarray) -> Expansion:
    """The model with the bias for each pair of classes that best divides the rows that are given to them."""
    votes = isinstance(model.readout, Vote)
    if not votes and model.n_scores > 1:
        return model
    scores, theirs, bias = model.scores(X), probabilities.argmax(axis=1), model.bias.copy()
    for score, (positive, negative) in enumerate(pairs(probabilities.shape[1]) if votes else [(1, 0)]):
        rows = np.flatnonzero((theirs == positive) | (theirs == negative))
        rows = rows[np.argsort(scores[rows, score])]
        ordered = np.r_[scores[:, score].min() - 1, scores[rows, score], scores[:, score].max() + 1]
        errors = np.r_[0, np.cumsum(np.where(theirs[rows] == positive, 1, -1))]  # less a constant
        best = np.flatnonzero(errors == errors.min())
        allowed = np.clip(0, ordered[best], ordered[best + 1])
        cut = best[np.abs(allowed).argmin()]
        bias[score] -= 0 if (allowed == 0).any() else ordered[cut : cut + 2].mean()
    return replace(model, bias=bias)
