"""Effects and ADCs from a user's own file."""

import importlib
import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.svm import SVC

from kernsil.rtl import generate_digital_side
from kernsil.silicon import Adc, Chip, Effect, Key, matrix_cost, quantize
from kernsil.silicon.spec.parts import PARTS
from kernsil.sim import cosimulate, error_budget, predict_accuracy, simulate, sweep

IDEAL = Chip.load("ideal").replace({"array.rows": 16, "array.columns": 64})
FINE = IDEAL.replace({"adc.bits": 14, "adc.range": (-64, 192 - 1 / 64)})
RNG = np.random.default_rng(0)
W, V = RNG.integers(0, 2, (40, 100)), RNG.integers(0, 2, (30, 100))
MODULE = """
from kernsil.silicon import Effect, Key

FACTOR = {}

class Tilt(Effect, name="tilt"):
    rise = Key("line.tilt", 0.0, "cells", "offset of the last line")

    def on_lines(self, lines):
        lines.offset += FACTOR * self.rise * lines.y
"""


@pytest.fixture(autouse=True)
def forget_the_parts():
    before = dict(PARTS)
    yield
    PARTS.clear()
    PARTS.update(before)


@pytest.fixture(scope="module")
def task(digits):
    X, y, X_test, y_test = digits
    return quantize(SVC(gamma=0.1).fit(X[:100], y[:100]), X, bits=5), X_test[:50], y_test[:50]


def with_effect(chip=FINE, **methods):
    type("Mine", (Effect,), {"size": Key("line.mine", 0.0), **methods}, name="mine")
    return chip.replace({"line.mine": 1})


def charges(chip, **options):
    """(vectors, rows, tiles)"""
    return chip.fabricate().program(W, 1, 1, **options).codes(V)[..., 0, 0] / 64 - 64


def by_tile(cells):
    return np.stack([V[:, part] @ cells[:, part].T for part in (slice(64), slice(64, None))], axis=-1)


def test_errors_of_cells_follow_their_places_however_large(engine):
    chip = with_effect(on_cells=lambda self, cells: cells.add(3 * cells.x * (cells.y < 0.5)))
    sizes = 1 + 3 * (np.arange(100) % 64 / 64) * (np.arange(40)[:, None] % 16 < 8)
    assert charges(chip, engine=engine) == pytest.approx(by_tile(W * sizes), abs=0.06)


def test_a_cycles_draw_is_shared_by_the_lines_and_the_reference_row_cancels_it(engine):
    def on_cycles(self, cycles):
        cycles.charge += cycles.normal("supply")

    chip = with_effect(on_cycles=on_cycles)
    errors = charges(chip, engine=engine) - by_tile(W)
    assert np.ptp(errors, axis=1).max() <= 1 / 64 and errors.std() == pytest.approx(1, abs=0.25)
    assert np.array_equal(charges(chip.replace({"array.reference_row": True}), engine=engine), by_tile(W))
    array = chip.fabricate().program(W, 1, 1, engine=engine)
    assert np.array_equal(array.codes(V)[9:], array.codes(V[9:], first=9))


def test_an_effect_that_reads_ages_is_simulated_over_a_whole_refresh_period(task):
    def on_cycles(self, cycles):
        cycles.charge += 0.05 * cycles.ages

    mine, leaky = with_effect(IDEAL, on_cycles=on_cycles), IDEAL.replace({"retention.leakage_per_ms": 0.05})
    first, second = (simulate(*task, chip=chip, dies=1).score_error for chip in (mine, leaky))
    assert first == second > 0


def test_a_users_noise_is_averaged_in_the_budget_like_ours(task):
    slow = IDEAL.replace({"adc.type": "delta_sigma"})
    mine = with_effect(slow, on_cycles=lambda self, cycles: cycles.add_noise(2))
    chips = mine, slow.replace({"noise.read_sigma": 2})
    first, second = (error_budget(*task[:2], chip=chip, dies=1).table["rms_error"].tolist() for chip in chips)
    assert first == second


def test_what_an_effect_does_not_describe_is_refused(task):
    chip = with_effect(on_lines=lambda self, lines: None)
    with pytest.raises(ValueError, match="does not cover 'mine', which has no moments"):
        predict_accuracy(*task, chip=chip)
    with pytest.raises(ValueError, match="'mine', which has no margin"):
        simulate(*task, chip=chip.replace({"adc.range": "calibrated"}), calibrate=task[1])
    assert predict_accuracy(*task, chip=chip.replace({"line.mine": 0})).score_error == 0


@pytest.mark.parametrize(
    ("method", "body", "error", "message"),
    [
        ("on_lines", lambda self, lines: setattr(lines, "gains", 2), AttributeError, "gains"),
        ("on_lines", lambda self, lines: setattr(lines, "gain", np.nan), ValueError, "line's gain or offset"),
        ("on_cells", lambda self, cells: cells.add(np.inf), ValueError, "cell's error infinite"),
        ("on_cycles", lambda self, cycles: cycles.add_noise(np.nan), ValueError, "noise or the decay"),
        ("on_cycles", lambda self, cycles: cycles.add_noise(cycles.active.max()), ValueError, "every batch"),
        ("on_cycles", lambda self, c: (c.active.any() and c.ages, None)[1], ValueError, "every batch"),
        ("on_cells", lambda self, cells: cells.x, ValueError, "on_cells of 'mine' must change its argument"),
        ("on_lines", lambda self, lines: lines.gain * 2, ValueError, "not return a value"),
        ("on_cycles", lambda self, cycles: 0.0, ValueError, "not return a value"),
        ("on_cells", lambda self, cells: cells.x.fill(0), ValueError, "read-only"),
        ("on_cycles", lambda self, cycles: cycles.active.fill(0), ValueError, "read-only"),
    ],
)
def test_a_slip_in_an_effect_is_an_error(method, body, error, message):
    with pytest.raises(error, match=message):
        charges(with_effect(**{method: body}))


@pytest.mark.parametrize(
    ("base", "name", "members", "message"),
    [
        (Effect, "decay", {}, "one of kernsil's own"),
        (Effect, "mine", {"on_cells": print}, "needs a first Key"),
        (Effect, "mine", {"k": Key("line.mine", 0.1), "on_cells": print}, "zero by default"),
        (Effect, "mine", {"k": Key("line.mine", 0.0), "on_cell": print}, "would do nothing"),
        (Effect, "mine", {"k": Key("line.feedthrough", 0.0)}, "line.feedthrough, which is taken"),
        (Effect, "mine", {"k": Key("adc.bits", 0)}, "adc.bits, which is taken"),
        (Effect, "mine", {"k": Key("array.mine", 0.0)}, "in mismatch, line"),
        (Effect, "mine", {"k": Key("line.copy", 0.0), "on_cells": print}, "line.copy, which is taken"),
        (Effect, None, {"k": Key("line.mine", 0.0), "on_cells": print}, "needs a name"),
        (Effect, "ADC mismatch", {}, "one of kernsil's own"),
        (Effect, "mine", {"k": Key("line.mine", 0.0), "on_cells": print, "on_line": print}, "has on_line,"),
        (Effect, "mine", {"k": PARTS["feedthrough"].charge}, "line.feedthrough, which is taken"),
        (PARTS["feedthrough"], "mine", {"on_cells": print}, "inherit the keys and statistics"),
        (PARTS["sar"], None, {"draw": print}, "inherit the keys and statistics of 'sar'"),
        (Adc, "mine", {"levels": Key("adc.levels", 0)}, "would hide Adc.levels"),
        (Adc, "mine", {}, "needs an events method"),
        (Adc, "mine", {"events": print, "timing": print}, "needs a convert method"),
    ],
)
def test_a_class_that_would_be_passed_over_is_refused(base, name, members, message):
    with pytest.raises(ValueError, match=message):
        type("Mine", (base,), members, name=name)


def test_statistics_that_are_returned_are_refused(task):
    chip = with_effect(on_cells=lambda *_: None, margin=lambda *_: (0, 1), moments=lambda *_: 0.1)
    with pytest.raises(ValueError, match="moments of 'mine' must change its argument"):
        predict_accuracy(*task, chip=chip)
    with pytest.raises(ValueError, match="margin of 'mine' must change its argument"):
        charges(chip.replace({"adc.range": "calibrated"}), calibrate=V)


def test_a_margins_pair_may_come_in_either_order():
    def ranges(*pair):
        def margin(self, line):
            line.offset += pair

        chip = with_effect(IDEAL, on_cells=lambda *_: None, margin=margin)
        chip = chip.replace({"adc.bits": 2, "adc.range": "calibrated"})
        return vars(chip.fabricate().program(W, 1, 1, calibrate=V).ranges)

    assert ranges(0, -5) == ranges(-5, 0) != ranges(0, 0)


def test_a_numbered_draw_is_none_of_kernsils_own():
    def on_lines(self, lines):
        lines.offset += sum(lines.normal(number) for number in range(16)) / 4

    mine, ours = with_effect(on_lines=on_lines), FINE.replace({"mismatch.row_offset_sigma": 1})
    offsets = [chip.fabricate().program([[1]] * 4000, 1, 1).circuit.tile(0).offset for chip in (mine, ours)]
    assert np.cov(offsets) == pytest.approx(np.eye(2), abs=0.08)


def test_a_netlist_holds_a_static_effect_from_any_section_and_no_noise():
    class Stale(Effect, name="stale"):
        loss = Key("retention.loss", 0.0)

        def on_cells(self, cells):
            cells.add(-self.loss)

    noisy = with_effect(IDEAL, on_cycles=lambda self, cycles: cycles.add_noise(1))
    row = noisy.replace({"retention.loss": 0.25}).fabricate().spice_row([1] * 4, [[1] * 4])
    assert row.model == pytest.approx([3]) and "C0 cell0 0 7.5e-15" in row.netlist


def test_a_default_is_checked_like_any_value():
    assert (
        Key("line.mine", [np.float32(1)]).default == (1,) and Key("line.mine", np.float64(0)).checked(1) == 1
    )
    with pytest.raises(ValueError, match=r"line\.mine = 0\.0: must be greater than 0"):
        Key("line.mine", 0.0, gt=0)
    with pytest.raises(ValueError, match=r"line\.mine cannot be None"):
        Key("line.mine", None)


def test_its_keys_are_checked_saved_and_absent_from_other_chips(tmp_path):
    before = IDEAL.to_toml()

    class Mine(Effect, name="mine"):
        size = Key("noise.mine", 0.0, "cells", "a size\nover two lines", le=1)
        on_cells = print

    with pytest.raises(ValueError, match=r"noise\.mine = 2: must be less than or equal to 1"):
        IDEAL.replace({"noise.mine": 2})
    chip = IDEAL.replace({"noise.mine": 0.5})
    chip.save(tmp_path / "chip.toml")
    assert Chip.load(tmp_path / "chip.toml") == chip != IDEAL
    assert "noise.mine=0.5" in repr(chip) and chip.error_sources()["mine"] == {"noise.mine": 0}
    assert IDEAL.replace({}).to_toml() == before and IDEAL["noise.mine"] == 0


def test_a_sweep_runs_todays_code_in_other_processes_and_saved_folders(task, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    errors = []
    for factor in (1, 4):
        (tmp_path / "my_effects.py").write_text(MODULE.format(factor))
        sys.modules.pop("my_effects", None)
        importlib.import_module("my_effects")
        table = sweep(*task, {"line.tilt": [0, 1, 4]}, chip=FINE, dies=1, jobs=2, out=tmp_path / "out")
        errors.append(table["score_error"].tolist())
    assert errors[0][0] == 0 < errors[0][1] < errors[0][2] == errors[1][1]

    (tmp_path / "my_effects.py").unlink()
    chip = FINE.replace({"line.tilt": 1})
    script = (
        "import pickle, sys; die = pickle.load(sys.stdin.buffer).fabricate();"
        "print(die.program([[1]] * 9, 1, 1).matmul([[1]])[0, 8])"
    )
    done = subprocess.run([sys.executable, "-c", script], input=pickle.dumps(chip), capture_output=True)
    assert done.stdout.split() == [b"3"]


class TestOwnThresholds:
    def define(self, draw):
        members = {"sigma": Key("adc.mine", 0.0), "draw": draw, "events": lambda *_: (1,) * 5}
        type("Mine", (Adc,), members, name="mine")
        return IDEAL.replace({"adc.type": "mine", "adc.bits": 1, "adc.mine": 1}).fabricate()

    def test_two_draws_are_independent(self):
        array = self.define(lambda self, normal: normal(1) - normal(1)).program([[1]] * 4000, 1, 1)
        assert array.circuit.adcs(0).parameters.var() == pytest.approx(2, rel=0.08)

    def test_a_draw_that_returns_nothing_is_refused(self):
        with pytest.raises(ValueError, match=r"adc\.mine would do nothing"):
            self.define(lambda self, normal: None).program(W, 1, 1)


class TestOwnConversion:
    def define(self, convert, timing=(4, 0)):
        members = {"convert": convert, "timing": lambda self, bits: timing, "events": lambda *_: (1,) * 5}
        type("Mean", (Adc,), members, name="mean")
        return IDEAL.replace({"adc.type": "mean"})

    def mean(self, x, drawn, schedule):
        codes = np.rint(x.mean(axis=-2))
        return codes.clip(0, self.levels - 1), codes < 0

    def test_it_is_used_by_every_engine(self, engine):
        chip = self.define(TestOwnConversion.mean)
        assert np.array_equal(chip.fabricate().program(W, 1, 1, engine=engine).matmul(V), V @ W.T)
        noisy = chip.replace({"noise.read_sigma": 2, "adc.bits": 14, "adc.range": FINE.adc.range})
        assert np.std(charges(noisy, engine=engine) - by_tile(W)) == pytest.approx(1, rel=0.05)

    def test_unary_planes_take_turns_in_its_cycles(self):
        die = self.define(TestOwnConversion.mean).replace({"input.coding": "unary"}).fabricate()
        assert np.array_equal(die.program(W, 1, 2).matmul(3 * V), 3 * V @ W.T)
        with pytest.raises(ValueError, match="4 cycles are no multiple of the 8 unary planes"):
            die.program(W, 1, 3)

    def test_its_steps_are_taken_once_in_a_conversion(self):
        slow = self.define(TestOwnConversion.mean).replace({"cost.adc_clock_mhz": 1})
        assert matrix_cost(slow, W, V, weight_bits=1, input_bits=2).vectors_per_s == pytest.approx(1e6 / 2)

    @pytest.mark.parametrize("timing", [(0, 0), (2.5, 0), (1, -1)])
    def test_a_timing_is_in_whole_cycles(self, timing):
        with pytest.raises(ValueError, match="cycles must be a whole number"):
            self.define(TestOwnConversion.mean, timing).schedule(1)

    def deployed(self, timing, coding="binary"):
        X, keys = V[:8, :6] * 1.0, {"input.coding": coding, "noise.read_sigma": 1}
        die = self.define(TestOwnConversion.mean, timing).replace(keys).fabricate()
        return die.deploy(quantize(SVC().fit(X, [0, 1] * 4), X, bits=2)), X[:2]

    @pytest.mark.parametrize("coding", ["binary", "unary"])
    def test_the_digital_side_takes_its_codes(self, coding, need):
        need("iverilog")
        assert cosimulate(*self.deployed((12, 0), coding), "icarus")

    def test_the_digital_side_refuses_one_that_waits(self, tmp_path):
        deployment, X = self.deployed((4, 2))
        with pytest.raises(ValueError, match="gives bit streams"):
            generate_digital_side(deployment, tmp_path, X)

    def test_codes_out_of_range_are_refused(self):
        with pytest.raises(ValueError, match="a code from 0 to 511"):
            charges(self.define(lambda self, x, *_: (x[..., 0, :] - 99, x[..., 0, :] < 0)))
