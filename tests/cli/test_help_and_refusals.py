"""Help is quick and has examples, and bad input gets one line and exit status 2."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from kernsil.algorithms.progress import listening, track
from kernsil.cli import bars
from kernsil.cli.app import app

COMMANDS = typer.main.get_command(app).commands
MANUAL = (Path(__file__).parents[2] / "docs" / "commands.md").read_text("utf-8")


def test_help_and_version_import_no_numerics():
    script = "import sys; from kernsil.cli import main; main(['--version']); main(['train', '--help']); "
    script += "sys.exit('numpy' in sys.modules)"
    out = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout
    assert re.match(rb"kernsil \d+\.\d+", out)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_examples_that_parse(run, name):
    command = COMMANDS[name]
    assert f"Example: kernsil {name}" in run(f"{name} --help")
    examples = re.findall(rf"^kernsil {name}\b(.*)", MANUAL, re.MULTILINE)
    assert examples
    for example in [command.help.partition(f"Example: kernsil {name}")[2], *examples]:
        command.make_context(name, shlex.split(example, comments=True))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict model.npz nan.csv", "nan.csv: row 2, column 'alcohol': 'NaN'"),
        ("predict model.npz narrow.csv", "narrow.csv: it has 2 features .* the model takes 13"),
        ("predict cut.npz test.csv", "cut.npz: truncated"),
        ("predict test.csv model.npz", "test.csv: it is none of the kinds .* LIBSVM"),
        ("predict model.npz model.npz", "model.npz: it has no array X"),
        ("predict absent.npz test.csv", "absent.npz: No such file"),
        ("predict model.npz .", "Is a directory"),
        ("predict model.npz test.csv --range r", "--range is for LIBSVM models"),
        ("predict model.npz test.csv --probabilities", "no probabilities"),
        ("simulate model.npz test.csv", "model.npz: is a float model"),
        ("simulate fixed.npz test.csv --set adc.bitz=4", "adc.bitz"),
        ("simulate fixed.npz test.csv --set adc.bits=99", "adc.bits"),
        ("simulate fixed.npz test.csv --set adc.bits", "KEY=VALUE"),
        ("simulate fixed.npz test.csv --set adc.range=calibrated", "calibrat"),
        ("simulate fixed.npz test.csv --chip typcal", "typcal"),
        ("simulate fixed.npz test.csv --dies many", "--dies"),
        ("simulate fixed.npz test.csv --dies 0", "dies"),
        ("train train.csv", "Missing option"),
        ("train train.csv -o train.csv", "would be overwritten"),
        ("train train.csv -o m.npz --kernel gauss", "--kernel is one of .*gaussian"),
        ("train train.csv -o m.npz --kernel linear --gamma 1", "gamma does not apply"),
        ("train train.csv -o m.npz -C -1", "C must be"),
        ("train train.csv -o m.npz -C big", "C must be"),
        ("train train.csv -o m.npz --gamma nan", "gamma"),
        ("train train.csv -o m.npz --cv 40", "too few rows of each class"),
        ("train train.csv -o m.npz --label hue --ignore target", "--machine svr"),
        ("train train.csv -o m.npz --scale standard --kernel chi-square", "at least 0"),
        ("quantize model.npz train.csv -o f.npz --bits 17", "bits"),
        ("quantize model.npz train.csv -o f.npz --bits few", "--bits"),
        ("export fixed.npz -o m.svm", "fixed-point"),
        ("verilog fixed.npz -o core --lanes 0", "lanes"),
        ("verilog fixed.npz -o core --name 'a; b'", "name"),
        ("verify . test.csv", "manifest"),
        ("synth .", "manifest"),
        ("sweep train.csv -o out", "train.csv"),
        ("trian", "No such command"),
    ],
)
def test_refusals(run, line, message):
    Path("nan.csv").write_text(
        re.sub(r"\n[\d.]+", "\nNaN", Path("test.csv").read_text("utf-8"), count=1), "utf-8"
    )
    Path("narrow.csv").write_text("1.5,2,3\n4,5,6\n")
    Path("cut.npz").write_bytes(Path("model.npz").read_bytes()[:-100])
    assert re.match(f"error: .*{message}", run(line, 2))


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_goes_to_stderr(monkeypatch, capsys, terminal):
    monkeypatch.setattr(bars, "_LOG_EVERY_S", -1)
    for name, value in {"FORCE_COLOR": "1" * terminal, "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    with bars.Bars() as listener, listening(listener):
        steps = [(i, j) for i in track(range(2), "Outer [/b]") for j in track(range(2), "Inner")]
    out, err = capsys.readouterr()
    assert (len(steps), out) == (4, "")
    assert "Outer [/b]" in err and "Inner" not in err and ("\x1b" in err) == terminal
