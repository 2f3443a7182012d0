"""Read-only installations, old locales, little memory, and being killed."""

import io
import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from kernsil.algorithms import SVC, GaussianProcess, KernelCCA, KernelPCA, KernelRidge

ROOT = Path(__file__).parents[2]


def command(*arguments, before="", limit=None, **environment):
    program = f"{before}\nfrom kernsil.cli import main\nraise SystemExit(main())"
    return subprocess.run(
        [sys.executable, "-c", program, *arguments],
        env=os.environ | environment,
        capture_output=True,
        preexec_fn=limit and (lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit))),
    )


@pytest.mark.parametrize("encoding", ["cp1252", "cp932", "ascii"])
def test_output_is_utf8_in_any_locale(run, monkeypatch, encoding):
    labels = ["σ", "é한"] * 10
    pd.DataFrame({"x": [0.5, 1.5] * 10, "y": labels}).to_csv("greek.csv", index=False)
    run("train greek.csv -o m.npz")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(pipe := io.BytesIO(), encoding))
    run("predict m.npz greek.csv")
    assert pipe.getvalue().decode().split() == labels


def test_numba_without_a_cache_folder(run):
    """Permissions would not stop root, so Numba's own test of a folder is made to fail."""
    refuse = (
        "from numba.core import caching\n"
        "def refuse(self): raise PermissionError\n"
        "caching._CacheLocator.ensure_cache_path = refuse\n"
        "import kernsil.sim"
    )
    done = command("predict", "model.npz", "test.csv", before=refuse)
    assert (done.returncode, done.stdout.decode()) == (0, run("predict model.npz test.csv"))
    direct = re.compile(r"from numba import .*\bn?jit\b|@numba\.n?jit")
    sources = [
        path for layer in ("algorithms", "silicon", "rtl", "sim") for path in (ROOT / layer).rglob("*.py")
    ]
    assert not [path.name for path in sources if direct.search(path.read_text(encoding="utf-8"))]


def test_yosys_with_too_little_address_space(run):
    done = command("verilog", "fixed.npz", "-o", "core", limit=4 * 2**30, OMP_NUM_THREADS="1")
    assert done.returncode == 2 and b"ulimit -v" in done.stderr and b"Traceback" not in done.stderr


@pytest.mark.parametrize("machine", [KernelRidge(), GaussianProcess(), KernelPCA(2), KernelCCA()], ids=repr)
def test_too_many_rows_for_a_gram_matrix(machine):
    X = np.arange(2_000_000.0)[:, None]
    with pytest.raises(ValueError, match=r"GiB for 2,000,000 rows, .* enough for [\d,]+: fit on a sample"):
        machine.fit(X, X[:, 0])


def test_a_class_of_zero_weight_is_named():
    with pytest.raises(ValueError, match="the class 'b' has zero weight"):
        SVC(class_weight={"b": 0}).fit([[0.0], [1.0]], ["a", "b"])


def test_workers_end_with_a_killed_parent(tmp_path):
    program = (
        "import os, pathlib, time\n"
        "from kernsil.sim.studies.executors import execute\n"
        "def work(): pathlib.Path(str(os.getpid())).touch(); time.sleep(600)\n"
        "list(execute(work, {0: (), 1: ()}, 2, None))"
    )

    def wait_until(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.1)

    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, stderr=subprocess.DEVNULL) as parent:
        try:
            wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
            children = psutil.Process(parent.pid).children(recursive=True)
        finally:
            parent.kill()
    assert {int(path.name) for path in tmp_path.iterdir()} <= {child.pid for child in children}
    wait_until(lambda: all(map(ended, children)))
