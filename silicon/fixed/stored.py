"""What hardware stores of an Expansion: its support vectors or, for a linear model, one row a score."""

from typing import NamedTuple

import numpy as np

from ...algorithms.expansion import Expansion
from ...algorithms.groups import Groups
from ...algorithms.kernels.form import Add, Form, Op, Reduce, evaluate, nodes, reductions


class StoredModel(NamedTuple):
    """scores = groups.combine(form(z, rows), coef) + bias, exactly as in the Expansion."""

    form: Form
    rows: np.ndarray
    coef: np.ndarray
    groups: Groups
    bias: np.ndarray
    folded: bool


def stored_model(model: Expansion) -> StoredModel:
    """The model's rows and form. A model that hardware cannot run is refused with the reason."""
    form = model.kernel.form(tuple(range(model.support.shape[1] if model.support.ndim == 2 else 0)))
    sums = reductions(form)
    linear = all(isinstance(node, Reduce | Add) for node in nodes(form)) and all(
        r.g is Op.PRODUCT for r in sums
    )
    if not linear:
        if not model.n_support:
            raise ValueError("the model has no support vectors: its scores are constant")
        return StoredModel(form, model.support, model.coef, model.groups, model.bias, folded=False)

    # The kernel is constant + Σ_d gain_d x_d s_d. Reading it off unit vectors finds both.
    columns = np.arange(model.support.shape[1])
    constant = evaluate(form, lambda _: np.zeros(1))
    gains = evaluate(form, lambda r: np.bincount(r.columns, minlength=len(columns)).astype(float)) - constant
    weights = model.groups.combine((model.support * gains).T, model.coef).T
    bias = model.bias + constant * model.groups.combine(np.ones((1, model.n_support)), model.coef)[0]
    product = Reduce(Op.PRODUCT, tuple(columns.tolist()))
    return StoredModel(
        product, weights, np.ones((len(bias), 1)), Groups.one_each(len(bias)), bias, folded=True
    )
