from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pictures import assert_tidy, bare_axes, legend_texts
from sklearn.datasets import make_moons

from kernsil.algorithms import SVC, IncrementalSVC
from kernsil.silicon import Chip, quantize
from kernsil.sim import plots

X, Y = make_moons(40, noise=0.25, random_state=0)
DIAGONAL = SimpleNamespace(predict=lambda X: np.where(X[:, 1] > 0.5 * X[:, 0], "above", "below"))


def test_roc_is_the_staircase_worked_by_hand():
    ax = plots.roc(["no", "yes", "no", "yes"], {"a": [1, 2, 3, 4], "b": [1, 3, 2, 4]}, ax=bare_axes())
    assert ax.lines[0].get_xydata().tolist() == [[0, 0], [0, 0.5], [0.5, 0.5], [0.5, 1], [1, 1]]
    assert legend_texts(ax) == ["a: AUC 0.7500", "b: AUC 1.0000"]
    assert_tidy(ax)
    assert legend_texts(plots.roc([0, 1], [1, 0], ax=bare_axes())) == ["AUC 0.0000"]


def test_a_boundary_lies_where_the_decision_changes():
    upright = SimpleNamespace(predict=lambda X: X[:, 0] > 1)
    ax = plots.decision_boundary(DIAGONAL, X, DIAGONAL.predict(X), reference=upright, ax=bare_axes())
    border, reference = (contours.get_paths()[0].vertices for contours in ax.collections)
    assert np.allclose(border[:, 1], 0.5 * border[:, 0], atol=0.02) and np.ptp(border[:, 0]) > 2
    assert np.allclose(reference[:, 0], 1, atol=0.02)
    assert legend_texts(ax) == ["above", "below", "reference"]
    assert np.array_equal(ax.lines[0].get_xydata(), X[X[:, 1] > 0.5 * X[:, 0]])
    assert_tidy(ax)

    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1].astype(int)
    for point, bluer in (((-0.9, 1.1), True), ((2, -0.7), False)):
        column, row = ax.transData.transform(point).astype(int)
        red, _, blue = np.median(pixels[row - 5 : row + 5, column - 5 : column + 5, :3], axis=(0, 1))
        assert (blue > red) == bluer


@pytest.mark.filterwarnings("error")
def test_every_form_of_a_model_has_a_boundary_with_its_columns_names():
    frame, labels = pd.DataFrame(X, columns=["$cost$ (k$)", "mass (kg)"]), np.array(["$a_$", "_b"])[Y]
    fixed = quantize(model := SVC().fit(frame, labels), frame)
    for machine in (model, fixed, Chip.load("ideal").fabricate().deploy(fixed)):
        ax = plots.decision_boundary(machine, frame, labels, resolution=30, ax=bare_axes())
        assert (ax.get_ylabel(), legend_texts(ax)) == ("mass (kg)", [r"\$a_\$", "_b"])
        assert_tidy(ax)


def test_trajectories_end_at_the_batch_solution():
    ax = plots.coefficient_trajectories(IncrementalSVC(gamma=1.0, C=3, record=True).fit(X, Y), ax=bare_axes())
    alphas = np.sort(np.abs(SVC(gamma=1.0, C=3, tol=1e-9).fit(X, Y).dual_coef_[0]))
    ends = np.sort([line.get_ydata()[-1] for line in ax.lines])
    assert np.allclose(ends[ends > 0], alphas, atol=1e-6)
    assert legend_texts(ax)[:2] == [f"between ({np.sum(alphas < 3)})", f"at C ({np.sum(alphas == 3)})"]
    assert_tidy(ax)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.roc([0, 1, 2], [0, 1, 2]), "of two classes"),
        (lambda: plots.roc([0, 1], {"a": [[0, 1], [1, 0]]}), "the scores 'a' have shape"),
        (lambda: plots.decision_boundary(DIAGONAL, np.ones((4, 3))), "two features"),
        (lambda: plots.decision_boundary(DIAGONAL, X, Y[1:]), "y has shape"),
        (lambda: plots.decision_boundary(SimpleNamespace(predict=lambda X: X[:, 0]), X), "classifier"),
        (lambda: plots.coefficient_trajectories(IncrementalSVC().fit(X, Y)), "record=True"),
    ],
)
def test_what_cannot_be_drawn_is_refused(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
