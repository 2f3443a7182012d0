"""The wheel holds all that the source tree does, and works away from it."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
LAYERS = ["algorithms", "silicon", "rtl", "sim", "cli"]


def test_the_demo_runs_from_a_wheel(need, tmp_path):
    need("verilator")
    source, site = tmp_path / "source", tmp_path / "site"
    for layer in LAYERS:
        shutil.copytree(ROOT / layer, source / layer, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    files = {path for layer in LAYERS for path in (source / layer).rglob("*") if path.is_file()}
    build = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {f"kernsil/{path.relative_to(source).as_posix()}" for path in files} <= set(wheel.namelist())
        wheel.extractall(site)

    # Without site, the editable installation's hooks do not load.
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), *libraries])}
    command = [sys.executable, "-S", "-m", "kernsil.cli", "demo", "-o", "demo"]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "PASS: all 540 vectors" in run.stdout
    assert (tmp_path / "demo" / "accuracy.png").read_bytes().startswith(b"\x89PNG")
    table = pd.read_csv(tmp_path / "demo" / "accuracy.csv")
    accuracy = table[table["adc.range"] == "calibrated"].groupby("adc.bits")["score"].mean()
    assert accuracy[2] < accuracy[3] < 0.95 < accuracy[6]
