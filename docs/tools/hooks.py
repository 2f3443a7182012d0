"""MkDocs hooks that add the API reference and the notebooks to the site."""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import event_priority
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "build" / "api"
PACKAGES = ["algorithms", "algorithms.kernels", "algorithms.maps", "silicon", "rtl", "sim", "sim.plots"]
RESULTS = """\
# Results

The classes of the objects that kernsil's functions and methods return. You need not import them, and
their modules may move.
"""


@event_priority(100)  # mkdocstrings passes over a path that does not exist yet
def on_config(config: MkDocsConfig) -> None:
    """Copy the layers into one package, since only the installation makes them `kernsil`."""
    shutil.rmtree(SOURCE, ignore_errors=True)
    for layer in {package.split(".")[0] for package in PACKAGES}:
        shutil.copytree(
            ROOT / layer, SOURCE / "kernsil" / layer, ignore=shutil.ignore_patterns("__pycache__")
        )
    (SOURCE / "kernsil" / "__init__.py").touch()

    section = next(entry["API reference"] for entry in config.nav if "API reference" in entry)
    section += [f"api/{name}.md" for name in [*PACKAGES, "results"]]


def on_files(files: Files, config: MkDocsConfig) -> None:
    kernsil = griffe.load("kernsil", search_paths=[SOURCE], allow_inspection=False)
    manual = "\n".join(file.content_string for file in files.documentation_pages())
    pages, exported = {}, []
    for package in PACKAGES:
        module = kernsil[package]
        members = [export(module, str(name)) for name in module.exports]
        pages[package] = f"# {module.path}\n\n{module.docstring.value}\n{entries(members)}"
        exported += members
    pages["results"] = RESULTS + entries(results(exported, manual))
    for name, text in pages.items():
        files.append(File.generated(config, f"api/{name}.md", content=text))
    for notebook in (ROOT / "notebooks").glob("*.ipynb"):
        files.append(File.generated(config, f"notebooks/{notebook.name}", abs_src_path=str(notebook)))


def on_page_markdown(markdown: str, **_: Any) -> str:
    """The notebooks lie beside `docs/` in the repository, and among the pages on the site."""
    return markdown.replace("](../notebooks/", "](notebooks/")


def export(module: griffe.Module, name: str) -> Any:
    """What a package exports as `name`. Griffe takes a function for its file if the two share that name."""
    member = module[name]
    return member[name] if member.is_module else member


def entries(members: list[Any]) -> str:
    """An mkdocstrings block for each function and class."""
    text = ""
    for member in sorted(members, key=lambda each: each.name.lower()):
        text += f"\n::: {member.path}\n"
        if member.is_class:
            text += f"    options:\n      members: {json.dumps(listed(member))}\n"
    return text


def listed(cls: Any) -> list[str]:
    """A class's public methods and properties, and those attributes that have a docstring."""
    return [
        name
        for name, member in cls.all_members.items()
        if not name.startswith("_")
        and (member.is_function or "property" in member.labels or member.docstring)
    ]


def results(exported: list[Any], manual: str) -> list[griffe.Class]:
    """The classes that nothing exports, but that an exported function or a method in the manual returns."""
    mentioned = set(re.findall(r"[.`](\w+)[(`]", manual))
    seen, found, queue = {member.canonical_path for member in exported}, [], list(exported)
    for member in queue:
        calls = [member]
        if member.is_class:
            calls = [each for name, each in member.all_members.items() if name in mentioned]
        for result in (result for call in calls if call.is_function for result in returned(call)):
            if result.canonical_path not in seen:
                seen.add(result.canonical_path)
                found.append(result)
                queue.append(result)
    return found


def returned(function: Any) -> Iterator[griffe.Class]:
    """Those of kernsil's classes that a function's return annotation names."""
    parts = function.returns.iterate(flat=True) if isinstance(function.returns, griffe.Expr) else ()
    for part in parts:
        if isinstance(part, griffe.ExprName) and part.canonical_path.startswith("kernsil."):
            target = function.modules_collection[part.canonical_path]
            if target.is_class:
                yield target
