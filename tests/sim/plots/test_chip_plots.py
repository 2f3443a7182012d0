import numpy as np
import pytest
from pictures import assert_tidy, bare_axes, legend_texts

from kernsil.algorithms import SVC
from kernsil.silicon import Chip, quantize
from kernsil.sim import error_budget, plots, search, simulate

CHIP = Chip.load("typical").replace({"array.columns": 64})
W, V = np.random.default_rng(0).integers(4, size=(2, 30, 64))


@pytest.fixture(scope="module")
def model(digits):
    return SVC(C=10).fit(digits[0][:300], digits[1][:300])


@pytest.fixture(scope="module")
def fixed(model, digits):
    return quantize(model, digits[0], bits=4)


def programmed(settings, **options):
    return (
        Chip.load("ideal").replace({"array.columns": 64} | settings).fabricate().program(W, 2, 2, **options)
    )


def sums(i, j):
    return (V >> j & 1) @ (W >> i & 1).T


def test_a_yield_curve_counts_the_dies_at_or_above_each_score(fixed, digits):
    run = simulate(fixed, *digits[2:], chip=CHIP, dies=8)
    ax = plots.yield_curve({"$a$": run}, ax=bare_axes())
    x, share = ax.lines[0].get_data()
    assert ax.lines[0].get_drawstyle() == "steps-pre"
    assert np.allclose(share, (run.dies >= x[:, None]).mean(axis=1))
    assert (share[0], share[-1]) == (1, 0) and set(run.dies) < set(x)
    assert_tidy(ax)
    assert legend_texts(plots.yield_curve(run, ax=bare_axes()))[0] == "yield"


@pytest.mark.parametrize("chip", ["ideal", "kerneltron"])
def test_budget_bars_are_the_budget(fixed, digits, chip):
    budget = error_budget(fixed, digits[2][:20], chip=chip, dies=1)
    ax = plots.budget_bars(budget, ax=bare_axes())
    drawn = {
        label.get_text(): bar.get_width() for label, bar in zip(ax.get_yticklabels(), ax.patches, strict=True)
    }
    expected = dict(zip(budget.table["source"], budget.table["rms_error"], strict=True))
    assert drawn == expected | {
        "all together": budget.total,
        "fixed point, against float": budget.fixed_point,
    }
    assert_tidy(ax)


def test_a_searchs_front_and_choice_are_drawn(model, digits):
    space = [
        {"n_support": [30, None], "adc.bits": [5, 7], "bits": [4]},
        {"adc.range": [[0, 31]], "bits": [3]},
    ]
    options = {"calibrate": digits[0][:300], "chip": CHIP, "dies": 3, "max_loss": 0.1, "jobs": 1}
    found = search(model, *digits[2:], space=space, **options)
    ax = plots.pareto_front(found, ax=bare_axes())
    drawn = {line.get_drawstyle(): line for line in ax.lines}
    assert np.array_equal(drawn["steps-post"].get_xydata(), found.front[["energy_pj", "score"]])
    assert legend_texts(ax)[-1] == "chosen"
    assert ax.lines[-1].get_xdata() == pytest.approx([found.confirmation.cost.energy_pj], rel=0.01)
    assert ax.get_xlim()[1] > found.baseline.energy_pj
    assert_tidy(ax)
    with pytest.raises(ValueError, match="this search is for energy"):
        plots.pareto_front(found, objective="area")


@pytest.mark.parametrize("planes", [None, (1, 0)])
def test_partial_sums_are_counted_against_the_range(planes):
    ax = plots.partial_sums(programmed({"adc.range": [10, 20]}), V, planes=planes, ax=bare_axes())
    expected = np.ravel([sums(*pair) for pair in ([planes] if planes else np.ndindex(2, 2))])
    bars, span = ax.patches
    shares, edges, _ = bars.get_data()
    assert np.allclose(shares, 100 * np.histogram(expected, edges)[0] / expected.size)
    assert (span.get_x(), span.get_width()) == (10, 10)
    outside = 100 * np.mean((expected < 10) | (expected > 20))
    assert ax.get_legend().get_title().get_text() == f"{outside:.3g}% out of range"
    assert_tidy(ax)


def test_a_delta_sigma_adc_on_unary_inputs_sees_their_mean():
    array = programmed({"adc.type": "delta_sigma", "input.coding": "unary"})
    shares, edges, _ = plots.partial_sums(array, V, planes=(0, 0), ax=bare_axes()).patches[0].get_data()
    assert np.allclose(shares, 100 * np.histogram(V @ (W & 1).T / 4, edges)[0] / 900)


def test_a_deployment_takes_raw_inputs_and_calibrated_ranges_differ(fixed, digits):
    deployed = CHIP.replace({"adc.range": "calibrated", "adc.bits": 4}).fabricate().deploy(fixed, digits[2])
    ax = plots.partial_sums(deployed, digits[2], ax=bare_axes())
    assert legend_texts(ax)[1:] == ["some planes' ADC range", "all planes' ADC range"]
    assert ax.get_legend().get_title().get_text() == "0% out of range"
    assert_tidy(ax)


def test_measured_thresholds_come_back_as_transfer_curve_and_inl():
    thresholds = [0.4, 1.8, 2.5, 3.1, 4.5, 5.5, 7.2]
    array = programmed({"adc.type": "flash", "adc.bits": 3, "measured.adc_thresholds": [thresholds]})
    ax = plots.adc_transfer(array, lines=2, ax=bare_axes())
    assert np.allclose(ax.lines[1].get_xydata()[1:-1], np.column_stack([thresholds, range(1, 8)]), atol=2e-3)
    assert_tidy(ax)
    ax = plots.adc_inl(array, lines=1, ax=bare_axes())
    assert np.allclose(ax.lines[0].get_ydata(), [-0.1, 0.3, 0, -0.4, 0, 0, 0.7], atol=2e-3)
    assert legend_texts(ax) == ["line 0: 0.70 LSB"]
    assert_tidy(ax)


@pytest.mark.parametrize("kind", ["ideal", "flash", "sar", "delta_sigma"])
def test_a_perfect_adc_has_no_inl(kind):
    ax = plots.adc_inl(programmed({"adc.type": kind, "adc.bits": 6}), ax=bare_axes())
    assert np.abs(ax.lines[2].get_ydata()).max() < 2e-3


@pytest.mark.parametrize(
    "errors",
    [
        {"adc.type": "sar", "adc.capacitor_sigma": 0.15},
        {"adc.type": "delta_sigma", "adc.residue_gain_sigma": 0.2},
    ],
)
def test_the_transfer_curve_gives_the_arrays_own_codes(errors):
    array = programmed({"adc.bits": 4, "adc.range": [5, 28]} | errors)
    edges = plots.adc_transfer(array, lines=4, ax=bare_axes()).lines[3].get_xdata()[1:-1]
    lsb = (sums(1, 0)[:, 1] - 5) * 15 / 23
    assert np.array_equal(edges.searchsorted(lsb), array.codes(V)[:, 1, 0, 1, 0])


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.adc_inl(CHIP), "die.program or die.deploy"),
        (lambda: plots.adc_inl(programmed({}), lines=0), "lines must be"),
        (lambda: plots.adc_transfer(programmed({}), reduction=1), "reduction must be"),
        (lambda: plots.partial_sums(programmed({}), V, planes=(2, 0)), "weight plane"),
        (lambda: plots.partial_sums(programmed({}), V[:0]), "no rows"),
        (lambda: plots.yield_curve({}), "not 0"),
    ],
)
def test_what_cannot_be_drawn_is_refused(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
