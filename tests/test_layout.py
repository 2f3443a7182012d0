"""The tree keeps its shape: every package is installed, and imports only point down."""

import ast
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = ["algorithms", "silicon", "rtl", "sim", "cli"]
SOURCES = [path.relative_to(ROOT) for layer in LAYERS for path in (ROOT / layer).rglob("*.py")]


def test_pyproject_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {".".join(["kernsil", *path.parent.parts]) for path in SOURCES}


def imported_layers(path):
    for node in ast.walk(ast.parse((ROOT / path).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            assert not any(name.name.startswith("kernsil") for name in node.names), f"{path}: not relative"
        elif isinstance(node, ast.ImportFrom):
            module = node.module.split(".") if node.module else []
            if node.level:
                package = path.parts[: -node.level]
                yield from ([*package, *module, name.name][0] for name in node.names)
            else:
                assert module[0] != "kernsil", f"{path}: not relative"


def test_imports_only_point_down():
    edges = {(path, layer) for path in SOURCES for layer in imported_layers(path)}
    assert {(path.parts[0], layer) for path, layer in edges} >= {("silicon", "algorithms"), ("cli", "sim")}
    assert not [(path, layer) for path, layer in edges if LAYERS.index(layer) > LAYERS.index(path.parts[0])]
