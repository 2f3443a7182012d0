"""`manifest.json`: all that a program needs to know about a generated core."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..algorithms.files import StrPath, too_new
from ..silicon.fixed.machine import FixedMachine
from . import registers
from .design import Design
from .options import Options
from .packets import fields, packet_beats
from .plan import Plan
from .verilog import MemoryInfo

FORMAT, VERSION = "kernsil core", 1
MANIFEST, MODEL = "manifest.json", "model.npz"


def manifest_of(design: Design, memories: list[MemoryInfo]) -> dict[str, Any]:
    fixed, plan, name = design.fixed, design.plan, design.options.name
    register_map = None
    if design.options.reloadable:
        control = {"ID": registers.ID, "CONTROL": registers.CONTROL, "STATUS": registers.STATUS}
        register_map = asdict(registers.RegisterMap.of(design)) | {"control": control}
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "name": name,
        "top": f"{name}.v",
        "files": {
            "verilog": [f"{name}.v"],
            "memories": list(dict.fromkeys(memory.file for memory in memories if memory.file)),
            "testbench": f"{name}_tb.v",
            "header": f"{name}.h",
            "data_sheet": f"{name}.html",
            "vectors": [f"{name}_input.hex", f"{name}_expected.hex"],
            "model": MODEL,
        },
        "options": asdict(design.options),
        "model": {
            "features": fixed.n_features,
            "support_vectors": fixed.n_support,
            "capacity": design.capacity,
            "scores": fixed.n_scores,
            "classes": None if fixed.classes is None else fixed.classes.tolist(),
            "readout": type(fixed.readout).__name__,
            "reductions": [type(reduction).__name__ for reduction in fixed.reductions],
            "bits": fixed.bits,
            "support_bits": fixed.support_bits,
            "kernel_bits": fixed.kernel_bits,
            "coef_bits": fixed.coef_bits,
            "score_step": fixed.score_step.tolist(),
            "kernel_step": float(fixed.kernel_step),
            "kernel_offset": float(fixed.kernel_offset),
        },
        "widths": {
            "stored": [reducer.lane.stored.width for reducer in design.reducers],
            "reductions": [reducer.lane.total.width for reducer in design.reducers],
            "kernel_value": design.stages.output.width,
            "coefficient": design.scores.coef.width if design.scores else None,
            "score": design.score.width if design.scores else None,
        },
        "plan": asdict(plan)
        | {
            "lanes": plan.lanes,
            "coef_lanes": design.scores.lanes if design.scores else 0,
            "slots": design.slots,
        },
        "cycles_per_vector": design.cycles(fixed),
        "latency_cycles": design.latency(fixed),
        "input": {
            "tdata_bits": design.input_bits,
            "code_bits": fixed.bits,
            "beats": fixed.n_features,
            "tuser": design.sequences,
        },
        "output": {
            "tdata_bits": design.field_bits * design.values_per_beat,
            "values_per_beat": design.values_per_beat,
            "beats": packet_beats(design),
            "fields": [asdict(field) for field in fields(design)],
        },
        "memories": [asdict(memory) for memory in memories],
        "multipliers": design.multipliers,
        "registers": register_map,
    }
    return json.loads(json.dumps(manifest, default=str))


def read_manifest(directory: StrPath) -> dict[str, Any]:
    """The manifest of the core in `directory`."""
    path = Path(directory) / MANIFEST
    if not path.is_file():
        raise ValueError(f"{directory} holds no generated core: it has no {MANIFEST}")
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] != FORMAT:
            raise ValueError(f"its format is {manifest['format']!r}")
        newer = manifest["version"] > VERSION
        if not newer:
            Options(**manifest["options"])
            _plan(manifest)
            list(manifest["files"]["memories"])
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f"{path}: damaged, or not the manifest of a kernsil core ({error})") from error
    if newer:
        raise ValueError(f"{path}: {too_new(manifest['version'], VERSION)}")
    return manifest


def read_design(directory: StrPath) -> Design:
    """The design of the core in `directory`, from its manifest and its saved model."""
    manifest = read_manifest(directory)
    return Design(FixedMachine.load(Path(directory) / MODEL), Options(**manifest["options"]), _plan(manifest))


def _plan(manifest: dict[str, Any]) -> Plan:
    plan = manifest["plan"]
    return Plan(plan["steps"], tuple(plan["widths"]), plan["channels"], plan["rows_per_channel"])
