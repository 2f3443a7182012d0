"""The advice for a core that does not fit is tested by following it."""

import re
from dataclasses import replace

import pytest
from zoo import random_machine

from kernsil.rtl import generate
from kernsil.rtl.targets.devices import TARGETS
from kernsil.sim import estimate


@pytest.mark.parametrize(
    ("bits", "sizes", "target", "options", "changed"),
    [
        (8, (60, 32), "ice40-up5k", {"lanes": 32}, "lanes"),
        (8, (60, 32), "ecp5-25k", {"throughput": 2e6}, "lanes"),
        (4, (600, 128), "ecp5-25k", {"lanes": 512}, "lanes"),
        (8, (1200, 128), "ecp5-25k", {}, "memory"),
        (4, (30, 8), "ice40-hx8k", {"architecture": "unrolled"}, "architecture"),
    ],
)
def test_following_the_advice_makes_it_fit(bits, sizes, target, options, changed):
    fixed, _ = random_machine("Gaussian", "sign", {"bits": bits}, n_support=sizes[0], n_features=sizes[1])
    found = estimate(fixed, target, **options)
    assert not found.fits
    assert f"{changed}={found.advice[changed]!r}" in found.obstacle()
    assert estimate(fixed, target, **options | found.advice).fits


def test_other_lanes_are_named_where_their_words_fill_the_block_rams_better(monkeypatch):
    monkeypatch.setitem(TARGETS, "small", replace(TARGETS["ecp5-25k"], name="small", brams=30))
    fixed, _ = random_machine("Gaussian", "sign", {"bits": 4}, n_support=480, n_features=128)
    found = estimate(fixed, "small", lanes=128, reloadable=True)
    assert found.memory_bits < 0.8 * 30 * 18432, "its bits would fit"
    lanes = int(re.search(r"It fits with lanes=(\d+)", found.obstacle())[1])
    assert lanes >= 96 and estimate(fixed, "small", lanes=lanes, reloadable=True).fits


def test_nothing_is_promised_where_nothing_helps(tmp_path):
    fixed, _ = random_machine("Gaussian", "sign", {}, n_support=900, n_features=32)
    found = estimate(generate(fixed, tmp_path, reloadable=True), "ice40-up5k")
    assert found.advice is None and "fewer support vectors" in found.obstacle()
    assert estimate(tmp_path).advice is None, "it fits"


def test_a_core_with_one_familys_cells_is_not_passed_off_for_another(tmp_path):
    generate(random_machine("Gaussian", "sign", {})[0], tmp_path, target="ecp5-25k")
    assert estimate(tmp_path).target == "ecp5-25k" and estimate(tmp_path, "ecp5-85k").fits
    with pytest.raises(ValueError, match="has the cells of ecp5-25k, which xc7a35t lacks"):
        estimate(tmp_path, "xc7a35t")
