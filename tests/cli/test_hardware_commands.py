"""simulate, chips, sweep, search, verilog, verify and synth."""

from pathlib import Path

import pytest

from kernsil.cli import main
from kernsil.silicon import Chip, FixedMachine
from kernsil.sim import simulate

STUDY = """version = 1
model = "model.npz"
data = "test.csv"
calibrate = "train.csv"
dies = 2
[grid]
"adc.bits" = [2, 8]
"""


def test_simulate_is_the_library_call(run, wine):
    keys = "--set adc.bits=4 --set adc.range=calibrated --set noise.read_sigma=.7"
    line = f"simulate fixed.npz test.csv {keys} --calibrate train.csv --dies 3 --seed 5 --error-budget"
    chip = Chip.load("typical").replace({"adc.bits": 4, "adc.range": "calibrated", "noise.read_sigma": 0.7})
    fixed, (train, test) = FixedMachine.load("fixed.npz"), wine
    result = simulate(fixed, test, test["target"], chip=chip, calibrate=train, dies=3, seed=5)
    found = run(f"{line} --json")
    assert (found["metric"], found["fixed"], found["dies"]) == (
        "accuracy",
        result.fixed,
        result.dies.tolist(),
    )
    assert found["score_error"] == result.score_error.tolist() and found["error_budget"]
    assert all(word in run(line) for word in ("yield", "clipped", "adcs", "read noise"))


def test_a_printed_chip_reads_back(run):
    assert set(run("chips --json")) >= {"ideal", "typical", "kerneltron"}
    Path("mine.toml").write_text(
        run("chips typical --set adc.range=[0,13] --set array.reference_row=true"), "utf-8"
    )
    wanted = Chip.load("typical").replace({"adc.range": [0, 13], "array.reference_row": True})
    assert Chip.load("mine.toml").settings() == wanted.settings()


def test_verify_passes_and_then_catches_a_wrong_memory(run, need):
    need("iverilog")
    made = run("verilog fixed.npz -o core --lanes 13 --json")
    found = run("verify core test.csv --simulator icarus --json")
    assert (found["simulator"], found["vectors"], found["mismatches"]) == ("icarus", 89, 0)
    assert found["cycles_per_vector"] == made["cycles_per_vector"]
    assert run("synth core --estimate --json") == made["estimate"]
    memory = max(Path("core").glob("*.mem"), key=lambda path: path.stat().st_size)
    memory.write_text(memory.read_text().replace("3", "4"))
    assert run("verify core test.csv --simulator icarus", 1).startswith("FAIL")


def test_sweep(run):
    Path("study.toml").write_text(STUDY)
    points = run("sweep study.toml -o out --jobs 1 --json")["points"]
    assert [point["adc.bits"] for point in points] == [2, 8]
    assert points[0]["mean"] < points[1]["mean"]
    assert "adc.bits" in run("sweep study.toml -o out --jobs 1")


@pytest.mark.parametrize(("adc_bits", "status"), [("1,9", 0), ("1", 1)])
def test_search(run, adc_bits, status):
    space = f"--vary bits=5 --vary adc.bits={adc_bits} --chip ideal --max-loss 0.05"
    found = run(
        f"search model.npz test.csv --calibrate train.csv {space} --dies 2 --jobs 1 -o out --json", status
    )
    assert found["best"] == (None if status else {"bits": 5, "adc.bits": 9})
    assert Path("out/candidates.csv").exists()
    if not status:
        again = run("simulate out/chosen.npz test.csv --chip out/chosen.toml --dies 1 --json")
        assert again["chip"]["adc.bits"] == 9 and again["dies"] == [again["fixed"]]


def test_search_neither_ignores_a_setting_nor_hides_a_bad_design(run):
    start = "search model.npz test.csv --dies 2 --jobs 1"
    assert "would be overridden" in run(f"{start} --vary chip=ideal --set noise.read_sigma=50", 2)
    assert "would be overridden" in run(f"{start} --set adc.bits=5", 2)
    assert "99" in run(f"{start} --vary adc.bits=99", 2)


def test_the_rows_that_search_keeps_back_do_not_sway_its_choice(run, wine):
    table = wine[1].copy()
    table.iloc[2::3, :-1] *= 3
    table.to_csv("changed.csv", index=False)
    for data in ("test", "changed"):
        main(
            f"search model.npz {data}.csv --chip ideal --vary bits=2,3,4 --dies 2 --jobs 1 -o {data}".split()
        )
    assert Path("test/candidates.csv").read_text() == Path("changed/candidates.csv").read_text()


def test_a_studys_settings_apply_only_to_the_chips_that_it_uses(run):
    start = 'version = 1\nmodel = "fixed.npz"\ndata = "test.csv"\ncalibrate = "train.csv"\ndies = 1\n'
    Path("a.toml").write_text(f'{start}[set]\nadc.integrator_leak = 0.001\n[grid]\nchip = ["kerneltron"]\n')
    assert run("sweep a.toml -o out --jobs 1 --json")["failed"] == 0
    Path("b.toml").write_text(f'{start}[layout]\nskip_rows = "a"\n[grid]\nadc.bits = [4]\n')
    assert "skip" in run("sweep b.toml -o out --jobs 1", 2)
