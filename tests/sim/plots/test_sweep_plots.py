import io
import subprocess
import sys

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from pictures import assert_tidy, bare_axes, legend_texts, made_up_sweep
from scipy.stats import binomtest

from kernsil.sim import plots
from kernsil.sim.plots.pareto import front_of

GRID = {"adc.bits": [6, 4, 5], "input.coding": ["unary", "binary"]}
TABLE = made_up_sweep(GRID)


def test_bands_show_the_mean_between_the_worst_and_the_best_die():
    ax = plots.accuracy_bands(TABLE, "adc.bits", ax=bare_axes())
    assert legend_texts(ax) == ["unary", "binary", "worst to best die", "float", "exact integers"]
    assert np.allclose(ax.lines[0].get_xydata(), [[4, 0.84], [5, 0.86], [6, 0.82]])
    assert np.allclose(ax.lines[1].get_ydata(), [0.85, 0.87, 0.83])
    band = ax.collections[0].get_paths()[0].vertices
    assert np.allclose(np.unique(band[band[:, 0] == 4, 1]), [0.82, 0.89])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("ADC resolution (bits)", "accuracy (%)")
    assert ax.yaxis.get_major_formatter()(0.855) == "85.5"
    assert_tidy(ax)


def test_yield_bars_are_exact_binomial_intervals():
    ax = plots.yield_bands(TABLE, "adc.bits", threshold=0.85, ax=bare_axes())
    assert np.allclose(ax.lines[0].get_ydata(), [0.2, 0.6, 0.2])
    assert np.allclose(ax.collections[0].get_segments()[1][:, 1], binomtest(3, 5).proportion_ci())
    assert ax.get_ylabel() == "yield at 85.00% (% of dies)"
    assert ax.get_xlim()[0] < 4 and ax.get_xlim()[1] > 6
    assert_tidy(ax)


@pytest.mark.parametrize(
    ("values", "scale", "positions"),
    [
        ([3, 1, 2], "linear", [1, 2, 3]),
        (range(1, 13), "linear", range(1, 13)),
        ([0.001, 0.01, 0.1], "log", [0.001, 0.01, 0.1]),
        ([0, 0.001, 0.01, 0.1], "linear", range(4)),
        ([100, 50, None], "linear", range(3)),
        ([True, False], "linear", range(2)),
        (["full", [0, 63], 7], "linear", range(3)),
        ([f"chips/a rather long name {n}.toml" for n in range(6)], "linear", range(6)),
        ([5], "linear", [0]),
    ],
)
def test_any_kind_of_setting_lies_along_x(values, scale, positions):
    ax = plots.accuracy_bands(made_up_sweep({"noise.read_sigma": values}), "noise.read_sigma", ax=bare_axes())
    assert ax.get_xscale() == scale
    assert np.allclose(ax.lines[0].get_xdata(), positions)
    assert ax.get_xlim()[0] < min(positions) and ax.get_xlim()[1] > max(positions)
    assert_tidy(ax)


def test_units_come_from_the_chip_keys_and_other_metrics_are_not_per_cent():
    table = made_up_sweep({"retention.refresh_us": [1, 2]}, metric="r2")
    ax = plots.accuracy_bands(table, "retention.refresh_us", ax=bare_axes())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("retention.refresh_us (µs)", "R²")


def test_a_failed_point_is_a_gap_and_says_so_in_a_heat_map():
    table = made_up_sweep(GRID, failed=[4])
    assert np.isnan(plots.accuracy_bands(table, "adc.bits", ax=bare_axes()).lines[0].get_ydata()[1])
    assert len(plots.accuracy_bands(table, "energy_pj", ax=bare_axes()).lines[0].get_xdata()) == 6
    ax = plots.heat_map(table, "adc.bits", "input.coding", ax=bare_axes())
    cells = ax.images[0].get_array().filled(np.nan)
    assert np.allclose(cells, [[0.84, np.nan, 0.82], [0.85, 0.87, 0.83]], equal_nan=True)
    assert {text.get_position(): text.get_text() for text in ax.texts}.items() >= {
        ((1, 0), "failed"),
        ((1, 1), "87.0"),
    }
    assert [label.get_text() for label in ax.get_yticklabels()] == ["unary", "binary"]
    assert_tidy(ax)


@pytest.mark.parametrize(("value", "size"), [("energy_pj", 12), ("yield", 9), ("std", 7), ("worst", 30)])
def test_large_heat_maps_stay_legible(value, size):
    table = made_up_sweep({"a": range(size), "b": range(min(size, 15))})
    assert_tidy(plots.heat_map(table, "a", "b", value=value, ax=bare_axes()))


def test_the_front_is_what_brute_force_finds():
    rng = np.random.default_rng(0)
    for _ in range(50):
        designs = rng.integers(8, size=(20, 2)).astype(float)
        beaten = lambda c, s: any(d <= c and t >= s and (d, t) != (c, s) for d, t in designs)  # noqa: B023, E731
        expected = sorted({(c, s) for c, s in designs if not beaten(c, s)})
        assert list(map(tuple, designs[front_of(*designs.T)])) == expected


def test_a_tables_front_is_at_the_yield_asked_for():
    ax = plots.pareto_front(made_up_sweep(GRID, failed=[0]), min_yield=0.4, ax=bare_axes())
    assert np.allclose(ax.lines[1].get_xydata(), [[100 * (p + 1), 0.82 + 0.01 * p] for p in range(1, 6)])
    assert_tidy(ax)
    ax = plots.pareto_front(TABLE, objective="area", ax=bare_axes())
    assert np.allclose(ax.lines[1].get_xydata(), [[1 / 6, 0.85]])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("area (mm²)", "accuracy (%) at 90% yield")


def test_users_labels_stay_text():
    names = ["$x$", r"$\frac$", "<script>", "_a", r"\$5"]
    table = made_up_sweep({"chip": names, "$y^$": [1, 2]})
    for ax in (
        plots.accuracy_bands(table, "$y^$", ax=bare_axes()),
        plots.yield_bands(table, "chip", ax=bare_axes()),
        plots.heat_map(table, "chip", "$y^$", ax=bare_axes()),
    ):
        with mpl.rc_context({"svg.fonttype": "none"}):
            ax.figure.savefig(svg := io.StringIO(), format="svg")
        for text in ["$x$", r"$\frac$", "&lt;script&gt;", "_a", r"\$5", "$y^$"]:
            assert f">{text}</text>" in svg.getvalue()


def test_the_legend_fits_without_a_layout_engine():
    assert_tidy(plots.accuracy_bands(TABLE, "adc.bits", ax=bare_axes(layout=None)))


def test_without_axes_pyplot_makes_them_and_keeps_its_settings():
    from matplotlib import pyplot

    pyplot.close(pyplot.figure())  # settles the back end
    before = dict(mpl.rcParams)
    ax = plots.accuracy_bands(TABLE, "adc.bits")
    assert ax.figure is pyplot.gcf() and dict(mpl.rcParams) == before
    pyplot.close(ax.figure)


def test_importing_needs_no_pyplot():
    code = "import sys, kernsil.sim.plots; sys.exit('matplotlib.pyplot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.accuracy_bands(TABLE, "adc.bit"), "no column 'adc.bit': choose from adc.bits"),
        (lambda: plots.accuracy_bands(TABLE, "adc.bits", by=[]), "also differ in input.coding"),
        (lambda: plots.accuracy_bands(TABLE[:0], "adc.bits"), "no rows"),
        (lambda: plots.accuracy_bands(TABLE.drop(columns="die"), "adc.bits"), "table that sweep"),
        (lambda: plots.accuracy_bands(pd.concat([TABLE, TABLE]), "adc.bits"), "several studies"),
        (lambda: plots.accuracy_bands(made_up_sweep({"a": [1, 2], "b": range(13)}), "a"), "not 13"),
        (lambda: plots.accuracy_bands(made_up_sweep({"a": [1]}, failed=[0]), "a"), "every point failed"),
        (lambda: plots.yield_bands(TABLE, "adc.bits", threshold=95), "at most 1"),
        (lambda: plots.heat_map(made_up_sweep(GRID | {"bits": [3, 4]}), *GRID), "also differ in bits"),
        (lambda: plots.heat_map(TABLE, *GRID, value="score"), "value is one of"),
        (lambda: plots.pareto_front(TABLE, objective="speed"), "energy or area"),
        (
            lambda: plots.pareto_front(TABLE, min_yield=90),
            "min_yield must be .* above 0 and at most 1, not 90",
        ),
    ],
)
def test_what_cannot_be_drawn_is_refused(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()


def test_the_check_on_figures_sees_overlapping_text():
    ax = plots.accuracy_bands(TABLE, "adc.bits", ax=bare_axes())
    ax.set_xticks([4, 4.02], ["one name", "another"])
    with pytest.raises(AssertionError, match="another"):
        assert_tidy(ax)
