"""The library names its arguments as Python does, and a command turns those that it has into its flags."""

import ast
import re
import shlex
from pathlib import Path

import pytest

from kernsil.algorithms import Expansion, write_libsvm
from kernsil.cli import main
from kernsil.sim import read_data

ROOT = Path(__file__).parents[2]
LIBRARY = [path for name in ("algorithms", "silicon", "rtl", "sim") for path in (ROOT / name).rglob("*.py")]
PYTHON = re.compile(r"\w=|\w\(|`|[a-z]_[a-z]")
FILES = {
    "doubt.csv": "a;y\n1,234;x\n5;z\n",
    "header.csv": "400,red,y\n1.5,2,0\n3,4,1\n",
    "text.csv": "id,a,y\nx1,4,0\nx2,5,1\n",
    "other.csv": "a,b\n1,2\n",
    "sparse.svm": "1 1:2\n",
}


def prose(path):
    """A file's strings that hold a space, docstrings aside. Another tool's flag is a string by itself."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            text = "".join(part.value if isinstance(part, ast.Constant) else "x" for part in node.values)
        else:
            text = node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
        if " " in text and node not in docstrings:
            yield text


def test_the_library_advises_no_flag():
    flag = re.compile(r"(?<![\w-])--[a-z]")
    assert not [(path.name, text) for path in LIBRARY for text in prose(path) if flag.search(text)]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("train doubt.csv -o m.npz", "give --decimal ',' or --decimal '.'"),
        ("train header.csv -o m.npz", "give --header or --no-header"),
        ("train text.csv -o m.npz", "give --label 0, --ignore 0 or --one-hot 0 for"),
        ("train train.csv -o m.npz --one-hot 99", "--one-hot 99: there are only"),
        ("train train.csv -o m.npz --label targte", "--label: there is no column 'targte'"),
        ("train train.csv -o m.npz --first-index 0", "--first-index does not apply"),
        ("train train.csv -o m.npz --skip-rows -1", "--skip-rows must be"),
        ("train train.csv -o m.npz --delimiter ab", "--delimiter must be"),
        ("train train.csv -o m.npz --scale log", "--scale is one of"),
        ("train train.csv -o m.npz -C 0", ": -C must be"),
        ("train train.csv -o m.npz --set tol=0", ": tol must be"),
        ("train train.csv -o m.npz --label 0 --ignore -1 --machine svr --kernel bayesian", "--machine svc"),
        ("train train.csv -o m.npz --machine fdkm --set machine=svc", "each state's machine must be"),
        ("predict model.npz other.csv", "give --no-header and --skip-rows 1"),
        ("predict model.npz sparse.svm", "give --first-index"),
        ("sparsify model.npz train.csv -o s.npz --budget 2.5", "--budget must be"),
        ("quantize model.npz train.csv -o f.npz --coef-bits 1", "--coef-bits must be"),
        ("quantize model.npz train.csv -o f.npz --agreement 99", "--agreement must be"),
        ("quantize model.npz train.csv -o f.npz --support-bits 1 --error 0.01", "with --support-bits 1."),
        ("export model.npz -o m.svm", "number them with --number-classes"),
        ("simulate fixed.npz test.csv --dies 0", "--dies must be"),
    ],
)
def test_a_refusal_advises_flags(run, line, advice):
    for name, text in FILES.items():
        Path(name).write_text(text)
    refusal = run(line, 2)
    assert advice in refusal
    assert not PYTHON.search(refusal)


def test_a_warning_advises_flags(run, capsys):
    assert main(shlex.split("quantize model.npz train.csv -o f.npz --bits 1")) == 0
    warning = capsys.readouterr().err
    assert re.search(r"would do: --bits \d+, --support-bits \d+, --kernel-bits \d+, --coef-bits", warning)


def test_a_users_own_text_is_left_alone(run):
    Path("label=0 header=True.csv").write_text("skip_rows=,a,y\nignore=1,4,0\nx,5,1\n")
    assert run("train 'label=0 header=True.csv' -o m.npz", 2).startswith(
        "error: label=0 header=True.csv: row 2, column 'skip_rows=': 'ignore=1' is not a finite number; "
        "give --label 0,"
    )


def test_a_command_advises_no_flag_that_it_lacks(run):
    Path("other.csv").write_text(FILES["other.csv"])
    Path("study.toml").write_text('version = 1\nmodel = "fixed.npz"\ndata = "other.csv"\n[grid]\n')
    refusal = run("sweep study.toml -o out", 2)
    assert "skip_rows=1" in refusal and "--" not in refusal


def test_python_is_spoken_again_after_a_command(run):
    run("train train.csv -o m.npz --one-hot 99", 2)
    with pytest.raises(ValueError, match="one_hot=99: there are only"):
        read_data("train.csv", one_hot=99)
    with pytest.raises(ValueError, match=r"number them with dataclasses\.replace"):
        write_libsvm(Expansion.load("model.npz"), "m.svm", "m.range")
