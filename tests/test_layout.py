"""Every package is installed, and imports are relative. `lint-imports` holds the layers."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = ["algorithms", "silicon", "rtl", "sim", "cli"]
SOURCES = [path.relative_to(ROOT) for layer in LAYERS for path in (ROOT / layer).rglob("*.py")]


def test_pyproject_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {".".join(["kernsil", *path.parent.parts]) for path in SOURCES}


def test_imports_are_relative():
    absolute = re.compile(r"^\s*(from|import) kernsil", re.MULTILINE)
    assert not [path for path in SOURCES if absolute.search((ROOT / path).read_text(encoding="utf-8"))]
