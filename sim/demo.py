"""The whole pipeline on scikit-learn's handwritten digits."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from ..algorithms.expansion import Expansion
from ..algorithms.files import StrPath, atomic, check_absent
from ..algorithms.machines.svc import SVC
from ..rtl import generate
from ..rtl.export.folder import Generated
from ..silicon.fixed.quantize import quantize
from ..silicon.spec.chip import Chip
from .compiler.compile import compile_model
from .compiler.result import Compiled
from .plots import accuracy_bands
from .studies.simulation import Simulation, simulate
from .studies.sweep import sweep
from .studies.tables import csv_text, write_csv
from .verification import Verification, verify
from .verification.simulators import find_simulator

BITS, ADC_BITS, DIES, LANES = 4, 5, 20, 32
_FILES = ("train.csv", "test.csv", "model.npz", "fixed.npz", "accuracy.csv", "accuracy.png")
MAX_LOSS = 0.02
SLOW_ROWS = 40
"""The test rows that are verified without Verilator: the other simulators would take minutes for all."""


@dataclass(frozen=True, eq=False)
class Demo:
    """What the demo measured, and the folder that holds its files."""

    directory: Path
    model: Expansion
    test_rows: int
    built: Compiled
    built_simulation: Simulation
    simulation: Simulation
    core: Generated
    verification: Verification

    @property
    def passed(self) -> bool:
        return self.verification.passed

    def __str__(self) -> str:
        run = self.simulation
        accuracies = {
            "float": f"{run.float_score:.2%}",
            f"fixed point, {BITS} bits": f"{run.fixed:.2%}",
            f"on chip, mean of {DIES} dies": f"{run.mean:.2%} ± {run.std:.2%}",
            "on chip, worst die": f"{run.dies.min():.2%}",
            "on chip, best die": f"{run.dies.max():.2%}",
        }
        files = {
            "compiled/": "the compiled model, its chip and a report",
            "accuracy.png": "accuracy against ADC bits",
            "accuracy.csv": "its numbers, die by die",
            "verilog/": f"{self.core.lanes} lanes, with a testbench and a data sheet",
            "model.npz, fixed.npz": "the float and the fixed-point model",
            "train.csv, test.csv": "the digits, to try the other commands on",
        }
        return "\n".join(
            [
                f"A Gaussian SVM of {self.model.n_support} support vectors, on {self.test_rows} test digits.",
                f"\n{self.built}",
                f"On the test digits, {DIES} dies score {self.built_simulation.mean:.2%}.",
                f"\nThe whole model on the preset {run.chip.name}, with a calibrated {ADC_BITS}-bit ADC:",
                *(f"  {name:<28}{text}" for name, text in accuracies.items()),
                f"\nVerilog: {self.verification}\n\nIn {self.directory}:",
                *(f"  {name:<28}{text}" for name, text in files.items()),
            ]
        )


def run_demo(directory: StrPath) -> Demo:
    """Train, compile, simulate dies, sweep the ADC, emit Verilog and verify it, all into `directory`."""
    directory = Path(directory)
    bundle: Any = load_digits(as_frame=True)
    split = train_test_split(bundle.frame.astype(int), test_size=0.3, stratify=bundle.target, random_state=0)
    train, test = map(pd.DataFrame, split)
    earlier = directory / "train.csv"
    if not earlier.is_file() or earlier.read_bytes().split() != csv_text(train).encode().split():
        check_absent(directory, _FILES, "demo")
    write_csv(train, directory / "train.csv")
    write_csv(test, directory / "test.csv")
    (X, y), (X_test, y_test) = ((rows.drop(columns="target"), rows["target"]) for rows in (train, test))

    model = Expansion.of(SVC(C=10).fit(X, y))
    fixed = quantize(model, X, bits=BITS)
    model.save(directory / "model.npz")
    fixed.save(directory / "fixed.npz")

    built = compile_model(model, X, y, chip="typical", max_loss=MAX_LOSS)
    built.save(directory / "compiled")
    on_dies = simulate(built.fixed, X_test, y_test, chip=built.chip or "typical", dies=DIES)

    chip = Chip.load("typical").replace({"adc.range": "calibrated", "adc.bits": ADC_BITS})
    simulation = simulate(fixed, X_test, y_test, chip=chip, calibrate=X, dies=DIES)
    grid = {"adc.bits": range(2, 10), "adc.range": ["calibrated", "full"]}
    table = sweep(fixed, X_test, y_test, grid, chip=chip, calibrate=X, dies=DIES, jobs=1)
    write_csv(table, directory / "accuracy.csv")
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    ax = accuracy_bands(table, "adc.bits", by="adc.range", ax=figure.subplots())
    ax.set_title(f"Handwritten digits at {BITS} bits on a charge array, {DIES} dies")
    with atomic(directory / "accuracy.png") as scratch:
        figure.savefig(scratch, dpi=130)

    core = generate(fixed, directory / "verilog", lanes=LANES)
    rows = X_test if find_simulator() == "verilator" else X_test[:SLOW_ROWS]
    return Demo(directory, model, len(test), built, on_dies, simulation, core, verify(core.directory, rows))
