"""The commands that try many designs, and the demonstration."""

from pathlib import Path
from typing import Annotated

import typer

from .chips import chip_design
from .options import (
    ChipKeys,
    ChipName,
    DataFlags,
    Dies,
    Engine,
    Jobs,
    Json,
    Metric,
    Model,
    Range,
    Scheduler,
    Seed,
    Trust,
    argument,
    option,
    reads_data,
    writes,
)
from .output import note, report
from .parsing import settings, values


def demo(folder: Annotated[Path, writes("DIR", "The folder to write.")] = Path("kernsil-demo")) -> None:
    """Take handwritten digits from training to a compiled chip and verified Verilog.

    Example: kernsil demo -o demo
    """
    from ..sim.demo import run_demo

    print(result := run_demo(folder))
    raise typer.Exit(0 if result.passed else 1)


def sweep(
    study: Annotated[Path, argument("STUDY.toml", "The model, the data and the grid.")],
    folder: Annotated[Path, writes("DIR", "The folder for the results; a stopped study resumes there.")],
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    engine: Engine = "cpu",
    trust_pickle: Trust = False,
    as_json: Json = False,
) -> None:
    """Run a grid of designs over many dies, and write a table and a report.

    Example: kernsil sweep study.toml -o results --jobs 4
    """
    from ..sim.studies.tables import grid_keys, summarize
    from ..sim.study_file import run_study

    table = run_study(study, folder, jobs=jobs, scheduler=scheduler, engine=engine, trust_pickle=trust_pickle)
    points = summarize(table)
    if failed := [error for error in points["error"] if error]:
        problem = f"{len(failed)} of {len(points)} points failed, the first with: {failed[0]}"
        if len(failed) == len(points):
            raise ValueError(f"{study}: {problem}")
        note(f"warning: {problem}")
    shown = points.filter([*grid_keys(table), "mean", "worst", "yield", "energy_pj", "area_mm2"])
    text = shown.to_string(index=False, max_rows=60, na_rep="-", float_format=lambda x: f"{x:.5g}")
    found = {"folder": folder, "failed": len(failed), "points": points.to_dict("records")}
    report(as_json, found, text, f"Wrote {folder}: {len(points)} points")


@reads_data
def search(
    model: Model,
    data: Annotated[str, argument("DATA", "Validation rows, on which designs are chosen.")],
    calibrate: Annotated[str | None, option("DATA", "Training rows, to set ranges; DATA by default.")] = None,
    test: Annotated[str | None, option("DATA", "Held-out rows, on which the choice is confirmed.")] = None,
    folder: Annotated[Path | None, writes("DIR", "Keep the candidates and the chosen design.")] = None,
    objective: Annotated[str, option("NAME", "What to minimise: energy, area or latency.")] = "energy",
    max_loss: Annotated[float, option("X", "The score that may be lost against float.")] = 0.01,
    min_yield: Annotated[float, option("SHARE", "The share of dies that must keep to that.")] = 0.9,
    vary: Annotated[list[str] | None, option("KEY=A,B", "Search these values instead; repeatable.")] = None,
    chip: ChipName = "typical",
    keys: ChipKeys = None,
    dies: Dies = 20,
    seed: Seed = 0,
    metric: Metric = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    range_file: Range = None,
    trust_pickle: Trust = False,
    as_json: Json = False,
    *,
    layout: DataFlags,
) -> None:
    """Find the cheapest design whose dies keep the model's accuracy. Exits 1 if none is confirmed.

    Example: kernsil search model.npz valid.csv --calibrate train.csv --test test.csv -o best
    """
    from ..algorithms.files import check_absent
    from ..sim import search
    from ..sim.data import read_data
    from ..sim.studies.tables import write_csv
    from .inputs import float_model

    space = {key: values(text) for key, text in settings(vary, "--vary").items()}
    for key in settings(keys, "--set"):
        if "chip" in space or key in (space or ("adc.bits", "input.coding")):
            raise ValueError(f"--set {key} would be overridden by the search: give it with --vary")
    if folder and not (folder / "points").is_dir():
        check_absent(folder, ["candidates.csv", "chosen.npz", "chosen.toml"], "search")
    source, design = float_model(model, range_file, data, layout, trust_pickle), chip_design(chip, keys)
    rows = read_data(data, source, **layout)
    held_out = None if test is None else read_data(test, source, **layout)
    result = search(
        source,
        rows.X,
        rows.y,
        calibrate=None if calibrate is None else read_data(calibrate, source, labels=False, **layout).X,
        test=None if held_out is None else (held_out.X, held_out.y),
        chip=design,
        objective=objective,
        max_loss=max_loss,
        min_yield=min_yield,
        space=space or None,
        dies=dies,
        seed=seed,
        metric=metric,
        out=folder,
        jobs=jobs,
        scheduler=scheduler,
    )
    if folder:
        write_csv(result.candidates, folder / "candidates.csv")
        for name, part in {"chosen.npz": result.fixed, "chosen.toml": result.chip}.items():
            if part is None:
                (folder / name).unlink(missing_ok=True)  # an earlier search's choice
            else:
                part.save(folder / name)
    report(as_json, result.as_dict(), str(result))
    raise typer.Exit(0 if result.confirmed else 1)
