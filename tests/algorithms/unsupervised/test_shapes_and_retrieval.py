import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import average_precision_score

from kernsil.algorithms import match_points, precision_recall, shape_descriptors
from kernsil.algorithms.kernels import Linear

MIRROR = np.array([[0.6, 0.8], [0.8, -0.6]])


def outline(radius, n=100):
    angle = np.linspace(0, 2 * np.pi, n, endpoint=False)
    return radius(angle)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])


def pebble(angle):
    return 1 + 0.3 * np.cos(2 * angle) + 0.15 * np.sin(3 * angle + 1) + 0.1 * np.cos(angle)


def test_a_circles_descriptor_is_the_fourier_series_of_its_chords():
    k = np.array([1, 2, 2, 3, 3])
    np.testing.assert_allclose(
        shape_descriptors([outline(np.ones_like, 400)], 5)[0], 3 / (4 * k**2 - 1), rtol=1e-3
    )


def test_the_linear_descriptor_is_the_squared_aspect_ratio():
    ellipse = outline(np.ones_like) * [2, 1]
    np.testing.assert_allclose(shape_descriptors([ellipse], 2, kernel=Linear()), [[0.25, 0]])


def test_descriptors_ignore_pose_and_with_resampling_spacing():
    shape = outline(pebble, 400)
    posed = np.random.default_rng(0).permutation(1e-3 * shape @ MIRROR + 5)
    np.testing.assert_allclose(*shape_descriptors([shape, posed]), atol=1e-9)
    uneven = np.vstack([shape[:200], shape[200::5]])
    assert np.ptp(shape_descriptors([shape, uneven]), axis=0).max() > 0.05
    np.testing.assert_allclose(*shape_descriptors([shape, uneven], points=100), atol=2e-3)


def test_points_find_their_partners_in_any_pose_and_order():
    shape, rng = outline(pebble), np.random.default_rng(0)
    order = rng.permutation(100)
    np.testing.assert_array_equal(order[match_points(shape, (7 * shape @ MIRROR + 3)[order])], np.arange(100))
    finer = outline(pebble, 300) + rng.normal(0, 0.01, (300, 2))
    steps = (match_points(shape, 0.1 * finer @ MIRROR) - 3 * np.arange(100) + 150) % 300 - 150
    assert np.abs(steps).max() <= 3


def test_mean_average_precision_equals_scikit_learn_ties_included():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=40)
    points = (rng.normal(size=(40, 2)) + labels[:, None]).round()
    each = [
        average_precision_score(np.delete(labels == labels[i], i), -np.delete(distances, i))
        for i, distances in enumerate(cdist(points, points))
    ]
    assert precision_recall(points, labels).mean_average_precision == pytest.approx(np.mean(each))


def test_a_curve_worked_by_hand():
    result = precision_recall([[0], [1], [3], [7]], list("aaba"), levels=2)
    np.testing.assert_allclose([result.recall, result.precision], [[0.5, 1], [5 / 6, 2 / 3]])


def test_kernel_descriptors_retrieve_swedish_leaves_better_than_linear_ones(data_dir):
    table = np.loadtxt(data_dir / "swedish_leaf" / "SwedishLeaf_TRAIN.tsv.gz")
    contours = [outline(lambda _, z=z: 1 + 0.25 * z, 128) for z in table[:, 1:]]
    kernel, linear = (
        precision_recall(shape_descriptors(contours, kernel=k), table[:, 0]) for k in (None, Linear())
    )
    assert (kernel.precision > linear.precision).all()


def test_mistakes_are_named():
    for message, mistake in {
        "contour 1 has no two": lambda: shape_descriptors([outline(pebble), np.ones((5, 2))]),
        "contour 0 must have shape": lambda: shape_descriptors(outline(pebble)),
        "from 1 to 10": lambda: match_points(outline(pebble), outline(pebble), 40),
        "as many labels": lambda: precision_recall(np.eye(3), [0, 0]),
        "nothing to retrieve": lambda: precision_recall(np.eye(3), [0, 1, 2]),
    }.items():
        with pytest.raises(ValueError, match=message):
            mistake()
