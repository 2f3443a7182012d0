"""A sweep, described in a TOML file."""

import tomllib
from dataclasses import asdict, fields
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, TypeAdapter, ValidationError

from ..algorithms.files import StrPath, check_absent, too_new
from ..silicon.spec.chip import Chip
from ..silicon.spec.section import Section
from .data import FileLayout, read_data, read_model
from .studies.grids import dotted, points_of
from .studies.retraining import TRAINING_KEYS
from .studies.sweep import sweep

VERSION = 1
_REPORT = "report.html"

_Name = Annotated[str, Field(min_length=1)]


class StudyFile(Section):
    """The keys of a study file. Paths are relative to the file."""

    version: int
    model: _Name
    range: _Name | None = None
    data: _Name
    calibrate: _Name | None = None
    lengths: list[int] | None = None
    layout: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies defaults)
    chip: _Name = "typical"
    set: dict[str, Any] = {}  # noqa: RUF012
    dies: int = 20
    seed: int = 0
    metric: str | None = None
    grid: Any


def run_study(
    path: StrPath,
    out: StrPath | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    engine: str = "cpu",
    trust_pickle: bool = False,
) -> pd.DataFrame:
    """`sweep`, with its arguments from the study file at `path`. `out` also gets an HTML report.

    `jobs`, `scheduler` and `engine` are as there. A pickled model is loaded only with `trust_pickle`.
    """
    folder = Path(path).parent
    try:
        study = _parsed(Path(path).read_text(encoding="utf-8-sig"))
        points = points_of(study.grid)
        names = dict.fromkeys(str(point.get("chip", study.chip)) for point in points)
        settings = dict(dotted(study.set))
        chips = {name: _chip(name, folder).replace(settings) for name in names}
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    if out is not None and not _is_our_report(Path(out) / _REPORT):
        check_absent(Path(out), [_REPORT], "sweep")
    model = read_model(
        folder / study.model,
        study.range and folder / study.range,
        data=None if study.layout["first_index"] is not None else folder / study.data,
        features=study.layout.get("features"),
        encoding=study.layout.get("encoding"),
        trust_pickle=trust_pickle,
    )
    test = read_data(folder / study.data, model, **study.layout)
    labels = any(key in point for point in points for key in (*TRAINING_KEYS, "vectors"))
    training = study.calibrate and read_data(folder / study.calibrate, model, labels=labels, **study.layout)
    try:
        table = sweep(
            model,
            test.X,
            test.y,
            study.grid,
            calibrate=((training.X, training.y) if labels else training.X) if training else None,
            chip=chips.get(study.chip) or next(iter(chips.values())),
            chips=chips,
            dies=study.dies,
            seed=study.seed,
            metric=study.metric,
            lengths=None if study.lengths is None else np.array(study.lengths),
            out=out,
            jobs=jobs,
            scheduler=scheduler,
            engine=engine,
        )
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    if out is not None:
        from .plots import write_report  # matplotlib is slow to import

        about = {"model": study.model, "data": study.data, "chip": ", ".join(chips), **settings}
        write_report(table, Path(out) / _REPORT, title=Path(path).name, about=about)
    return table


def _is_our_report(path: Path) -> bool:
    """Whether a page stands beside a sweep's record, and names kernsil as its reports do."""
    return path.with_name("study.json").exists() and path.is_file() and b"kernsil" in path.read_bytes()


def _parsed(text: str) -> StudyFile:
    tables = tomllib.loads(text)
    version = tables.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"a study file begins with `version = {VERSION}`")
    if version > VERSION:
        raise ValueError(too_new(version, VERSION))
    try:
        study = StudyFile.model_validate(tables)
    except ValidationError as error:
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        causes = {
            "extra_forbidden": f"unknown key; a study has {', '.join(StudyFile.model_fields)}",
            "missing": "this key is needed",
        }
        raise ValueError(f"{problem['loc'][0]}: {causes.get(problem['type'], problem['msg'])}") from None
    known = [field.name for field in fields(FileLayout)]
    if unknown := [key for key in study.layout if key not in known]:
        raise ValueError(f"layout.{unknown[0]}: unknown key; a layout has {', '.join(known)}")
    try:
        return study.model_copy(
            update={"layout": asdict(TypeAdapter(FileLayout).validate_python(study.layout))}
        )
    except ValidationError as error:
        problem = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, ('layout', *problem['loc'][:1])))}: {problem['msg']}") from None


def _chip(name: str, folder: Path) -> Chip:
    return Chip.load(name if name in Chip.presets() else folder / name)
