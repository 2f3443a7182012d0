"""The parts of the datapath that small random models do not reach."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from zoo import coarsely, random_machine, random_model

from kernsil.algorithms.groups import Groups
from kernsil.rtl import generate
from kernsil.rtl.architectures.folded.search import quickest
from kernsil.sim import verify


@given(
    st.lists(st.integers(1, 40), min_size=1, max_size=3),
    st.lists(st.integers(0, 30), min_size=1, max_size=5).filter(any),
    st.integers(3, 200),
)
def test_a_plan_covers_every_support_vector_once(columns, sizes, lanes):
    plan = quickest(columns, sizes, lanes, min_interval=1)
    order = plan.order(sizes)
    assert order[order >= 0].tolist() == list(range(sum(sizes)))
    assert order.size == plan.blocks(sizes) * plan.rows
    assert plan.blocks(sizes) <= plan.most_blocks(sum(sizes), len(sizes))
    assert plan.lanes <= lanes and plan.spacing >= 1
    assert all(width * plan.steps >= n for width, n in zip(plan.widths, columns, strict=True))


@pytest.mark.parametrize(
    "groups",
    [Groups.dense(7, 19), Groups(np.array([3, 0, 4]), np.array([[0, 4], [0, 1], [0, 2]]))],
    ids=["more open sums than registers hold", "scores with three terms, one and none"],
)
def test_any_groups(need, tmp_path, groups):
    need("iverilog")
    model, X = random_model("Gaussian", n_features=20)
    rng = np.random.default_rng(0)
    coef, bias = rng.standard_normal((7, groups.fan_out)), rng.standard_normal(groups.n_scores)
    generate(coarsely(dataclasses.replace(model, groups=groups, coef=coef, bias=bias), X), tmp_path, lanes=1)
    assert verify(tmp_path, X[:4], "icarus").passed


def test_reductions_over_their_own_columns_share_the_lanes(need, tmp_path):
    from kernsil.algorithms.kernels import Gaussian, Polynomial

    need("iverilog")
    model, X = random_model("Gaussian", n_features=9, n_support=20)
    kernel = Gaussian(gamma=1.0).on([8, 1, 3, 0, 6, 5]) + Polynomial(degree=2, gamma=0.5).on([4, 2, 8])
    core = generate(coarsely(dataclasses.replace(model, kernel=kernel), X), tmp_path, lanes=3)
    assert (core.manifest["plan"]["widths"], core.cycles_per_vector) == ([2, 1], 60)
    assert verify(tmp_path, X[:4], "icarus").passed


def test_forward_decoding_restarts_with_each_sequence(need, tmp_path):
    need("iverilog")
    fixed, X = random_machine("Linear", "forward, logistic", {})
    assert not np.array_equal(fixed.predict_proba(X[:6]), fixed.predict_proba(X[:6], lengths=[2, 1, 3]))
    assert verify(generate(fixed, tmp_path), X[:6], "icarus", lengths=[2, 1, 3]).passed
