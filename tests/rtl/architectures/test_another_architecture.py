"""An architecture that nothing else knows of works in every tool, once it is listed."""

import json

import numpy as np
import pytest
from amaranth.hdl import Const
from cores import icarus
from zoo import random_machine

from kernsil.rtl import describe, generate
from kernsil.rtl.architectures import ARCHITECTURES
from kernsil.rtl.blocks.pipeline import pick
from kernsil.rtl.blocks.streams import skid_buffer
from kernsil.rtl.shell.design import CoreDesign, Figures
from kernsil.rtl.shell.packets import Field, Streams
from kernsil.sim import estimate, verify


class LookUpCore(CoreDesign):
    """The class of each code of a machine's only feature, from a table."""

    def __init__(self, fixed, options, saved=None):
        super().__init__(fixed, options)
        self.streams = Streams(1, fixed.bits, [Field("class", 0, 1, 2, signed=False)], field_bits=32)

    def figures(self):
        return Figures(cycles_per_vector=1, latency_cycles=1, multipliers=[], widths={}, plan={"lanes": 1})

    def timeout_cycles(self):
        return 100

    def build(self, m, ports):
        fixed, source = self.fixed, ports.s_axis
        classes = fixed.decisions_of(fixed.scores_of_codes(np.arange(2**fixed.bits)[:, None]))
        answer = pick([Const(number, 2) for number in classes.tolist()], source.tdata)
        ready = skid_buffer(m, ports.m_axis, data=answer, last=Const(1), user=Const(0), valid=source.tvalid)
        m.d.comb += source.tready.eq(ready)


@pytest.fixture
def machine(monkeypatch):
    monkeypatch.setitem(ARCHITECTURES, "look-up", LookUpCore)
    return random_machine("Gaussian", "argmax", {"bits": 4}, n_features=1)


def test_it_is_written_estimated_and_verified(need, machine, tmp_path):
    need("iverilog")
    fixed, X = machine
    assert len(set(fixed.predict(X))) > 1
    core = generate(fixed, tmp_path, architecture="look-up", X=X)
    assert icarus(tmp_path, "+stall=50") == ["PASS: 24 packets"]
    for simulator in ("icarus", "amaranth"):
        result = verify(core, X, simulator)
        assert result.passed and (result.cycles_per_vector, result.latency_cycles) == (1, 1)
    assert estimate(core) == estimate(fixed, architecture="look-up")
    assert "100,000,000 a second" in (tmp_path / "kernsil_core.html").read_text()


def test_one_without_registers_is_not_passed_off_as_reloadable(machine):
    with pytest.raises(ValueError, match="cannot be built with reloadable=True"):
        describe(machine[0], architecture="look-up", reloadable=True)


def test_the_default_leaves_the_manifest_readable_by_earlier_releases(machine):
    assert "architecture" not in describe(machine[0])["options"]


def test_an_unknown_architecture_is_refused(machine, tmp_path):
    with pytest.raises(
        ValueError, match="architecture must be one of folded, unrolled, batched, look-up, not 'systolic'"
    ):
        generate(machine[0], tmp_path, architecture="systolic")


@pytest.mark.parametrize("key", ["lanes", "steps"])
def test_a_damaged_plan_is_refused(machine, tmp_path, key):
    manifest = generate(machine[0], tmp_path).manifest
    del manifest["plan"][key]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(ValueError, match=rf"manifest\.json: damaged.*{key}"):
        verify(tmp_path)
