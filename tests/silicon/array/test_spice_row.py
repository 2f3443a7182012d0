"""The line equation against ngspice, which knows only switches and capacitors."""

import numpy as np
import pytest

from kernsil.silicon import Chip

LOADED = {
    "mismatch.cell_sigma": 0.05,
    "mismatch.row_gain_sigma": 0.05,
    "mismatch.row_offset_sigma": 0.5,
    "line.feedthrough": 0.04,
    "line.compression": 0.005,
}


def row_of(changes, cells=48, patterns=20):
    rng = np.random.default_rng(0)
    bits, inputs = rng.integers(0, 2, cells), rng.random((patterns, cells)) < rng.random((patterns, 1))
    return Chip.load("ideal").replace(changes).fabricate(1).spice_row(bits, inputs)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        LOADED,
        LOADED | {"array.cell": "xor"},
        LOADED | {"line.feedthrough": -0.04, "mismatch.stuck_at_one": 0.1},
    ],
    ids=["ideal", "and", "xor", "negative feedthrough"],
)
def test_ngspice_agrees_within_a_tenth_of_a_cell(need, changes):
    need("ngspice")
    row = row_of(changes)
    assert np.abs(row.simulate() - row.model).max() < 0.1


@pytest.mark.parametrize("key", ["mismatch.cell_sigma", "line.feedthrough", "line.compression"])
def test_ngspice_disagrees_with_a_model_that_lacks_an_effect(need, key):
    need("ngspice")
    assert np.abs(row_of(LOADED).simulate() - row_of(LOADED | {key: 0}).model).max() > 0.2


def test_what_remains_is_the_mismatch_of_the_load(need):
    need("ngspice")
    row = row_of(LOADED | {"mismatch.cell_sigma": 0})
    assert np.abs(row.simulate() - row.model).max() < 0.002


def test_the_netlist_is_a_circuit(tmp_path):
    row_of(LOADED).save(tmp_path / "row.cir")
    elements = [line[0] for line in (tmp_path / "row.cir").read_text().splitlines()[1:] if line[0].isalpha()]
    assert {kind: elements.count(kind) for kind in set(elements)} == {"C": 97, "S": 97, "V": 51, "E": 1}


def test_what_no_circuit_can_be_is_refused():
    with pytest.raises(ValueError, match=r"array\.columns = 256"):
        row_of({}, cells=257)
    with pytest.raises(ValueError, match=r"line\.compression = 0\.5 is too large"):
        row_of({"line.compression": 0.5, "line.feedthrough": 0.1})
