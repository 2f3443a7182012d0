"""The notebooks run, with no tools on PATH, and are stored with small, clean outputs."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PUBLIC = {"algorithms", "algorithms.kernels", "algorithms.maps", "silicon", "rtl", "sim", "sim.plots"}

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def outputs(notebook):
    return [output for cell in code_cells(notebook) for output in cell.outputs]


def pictures(outputs):
    return sum("image/png" in output.get("data", {}) for output in outputs)


def complaints(outputs):
    return [
        output for output in outputs if output["output_type"] == "error" or output.get("name") == "stderr"
    ]


def test_the_docs_list_every_notebook():
    listed = re.findall(r"\.\./notebooks/([\w-]+\.ipynb)", (ROOT / "docs" / "plots.md").read_text("utf-8"))
    assert listed == [path.name for path in NOTEBOOKS]
    assert len(listed) >= 8


@each_notebook
def test_stored_outputs_are_whole_small_and_clean(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    cells = code_cells(notebook)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert pictures(outputs(notebook)) >= 2
    assert not complaints(outputs(notebook))
    assert path.stat().st_size < 300_000
    texts = [output.get("text") or output.data["text/plain"] for output in outputs(notebook)]
    assert not re.search(r"(^|[\s'\"(])/\w+/\w|0x[0-9a-f]{8}", "\n".join(texts))
    assert set(re.findall(r"(?:from|import) kernsil\.([\w.]+)", "\n".join(c.source for c in cells))) <= PUBLIC


@each_notebook
def test_notebook_runs(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    monkeypatch.delenv("KERNSIL_DATA", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    stored, notebook = nbformat.read(path, 4), nbformat.read(path, 4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert pictures(outputs(notebook)) == pictures(outputs(stored))
    assert not complaints(outputs(notebook))
    assert not list(tmp_path.iterdir())

    # A widget keeps what its function draws, or raises, to itself.
    states = notebook.metadata.get("widgets", {}).get("application/vnd.jupyter.widget-state+json", {})
    widgets = list(states.get("state", {}).values())
    shown = [output for widget in widgets for output in widget["state"].get("outputs", [])]
    assert not complaints(shown)
    if any("interact(" in cell.source for cell in code_cells(notebook)):
        assert any(widget["model_name"] == "IntSliderModel" for widget in widgets)
        assert pictures(shown) == 1
