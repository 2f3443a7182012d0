"""A folder with the wine data, a model and a fixed-point model, and a way to run commands in it."""

import json
import shlex
import shutil
from contextlib import chdir

import pytest
from sklearn.datasets import load_wine

from kernsil.cli import main

LABELS = ["*/ endmodule", "=1+1", "<script>[/b]é"]


@pytest.fixture(scope="session")
def wine():
    """The training and test tables. The labels must stay text wherever they go."""
    table = load_wine(as_frame=True).frame
    table["target"] = [LABELS[number] for number in table["target"]]
    return table[::2], table[1::2]


@pytest.fixture(scope="session")
def prepared(tmp_path_factory, wine):
    with chdir(folder := tmp_path_factory.mktemp("prepared")):
        for name, table in zip(("train.csv", "test.csv"), wine, strict=True):
            table.to_csv(name, index=False)
        assert main(["train", "train.csv", "-o", "model.npz", "-C", "10"]) == 0
        assert main(["quantize", "model.npz", "train.csv", "-o", "fixed.npz", "--bits", "4"]) == 0
    return folder


@pytest.fixture
def run(prepared, tmp_path, monkeypatch, capsys):
    """run("predict model.npz test.csv") gives stdout, parsed if it is JSON. A refusal gives its one line."""
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path / "work"))

    def command(line, status=0):
        capsys.readouterr()
        found, (out, err) = main(shlex.split(line)), capsys.readouterr()
        assert found == status, err
        if status == 2:
            assert (out, err.count("\n")) == ("", 1)
            return err
        return json.loads(out) if "--json" in line else out

    return command
