"""The C header of a core: its streams, its input scaling and its register map."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ...silicon.fixed.machine import FixedMachine
from ..verilog import template

_LINE = 98
_PLAIN = frozenset(range(0x20, 0x7F)) - set(b'"\\?')


def c_header(manifest: Mapping[str, Any], fixed: FixedMachine) -> str:
    """Every name in it begins with the core's, so that the headers of two cores can be used together."""
    name, scaling = manifest["name"], fixed.source.scaling
    numbers = {"zero": fixed.encoder.zero, "step": fixed.encoder.step}
    if scaling is not None:
        numbers = {"gain": scaling.gain, "offset": scaling.offset} | numbers
    tables = [
        _table(f"double {name}_input_{key}", _doubles(np.broadcast_to(values, fixed.n_features)))
        for key, values in numbers.items()
    ]
    if fixed.source.feature_names is not None:
        tables.append(_table(f"char *const {name}_feature_names", map(c_string, fixed.source.feature_names)))
    return template(
        "header.h",
        name=name,
        NAME=name.upper(),
        sizes=_defines(name, _sizes(manifest)),
        input_tables="".join(tables),
        input_type=f"uint{manifest['input']['tdata_bits']}_t",
        scaled="raw[d]" if scaling is None else f"raw[d] * {name}_input_gain[d]",
        shifted="scaled" if scaling is None else f"scaled + {name}_input_offset[d]",
        outputs=_outputs(manifest, fixed),
        registers=_registers(name, manifest["registers"]) if manifest["registers"] else "",
    )


def c_string(text: object) -> str:
    """A literal of the text in UTF-8. Whatever could end it, or form a trigraph, is an octal escape."""
    octets = str(text).encode(errors="backslashreplace")
    return '"' + "".join(chr(octet) if octet in _PLAIN else f"\\{octet:03o}" for octet in octets) + '"'


def _sizes(manifest: Mapping[str, Any]) -> dict[str, object]:
    source, sink = manifest["input"], manifest["output"]
    return {
        "FEATURES": source["beats"],
        "MAX_CODE": 2 ** source["code_bits"] - 1,
        "INPUT_BEAT_BYTES": source["tdata_bits"] // 8,
        "OUTPUT_BEATS": sink["beats"],
        "OUTPUT_BEAT_BYTES": sink["tdata_bits"] // 8,
        "CYCLES_PER_VECTOR": manifest["cycles_per_vector"],
        "LATENCY_CYCLES": manifest["latency_cycles"],
    }


def _outputs(manifest: Mapping[str, Any], fixed: FixedMachine) -> str:
    name, output = manifest["name"], manifest["output"]
    fields = {field["name"]: field for field in output["fields"]}
    places: dict[str, object] = {}
    for key, field in fields.items():
        places |= {f"{key.upper()}_AT": field["first_beat"], f"{key.upper()}_COUNT": field["count"]}
    sign = "u" if "kernel_values" in fields and not fields["kernel_values"]["signed"] else ""
    text = f"typedef {sign}int{output['tdata_bits'] // output['values_per_beat']}_t {name}_value_t;\n"
    text += _defines(name, places)
    if "scores" in fields:
        text += f"\n/* Score i stands for {name}_score_step[i] times its value. */\n"
        text += _table(f"double {name}_score_step", _doubles(fixed.score_step))
    if "kernel_values" in fields:
        step, offset = _doubles([fixed.kernel_step, fixed.kernel_offset])
        text += "\n/* A kernel value k stands for KERNEL_OFFSET + KERNEL_STEP * k. */\n"
        text += _defines(name, {"KERNEL_STEP": f"({step})", "KERNEL_OFFSET": f"({offset})"})
    if "probabilities" in fields:
        text += "\n/* The value of a probability of one. */\n"
        text += _defines(name, {"PROBABILITY_ONE": 2 ** (fields["probabilities"]["bits"] - 1)})
    if "class" in fields and fixed.classes is not None:
        text += "\n/* The label of each class number. */\n" + _defines(name, {"CLASSES": len(fixed.classes)})
        text += _table(f"char *const {name}_labels", map(c_string, fixed.classes))
    return text


def _registers(name: str, registers: Mapping[str, Any]) -> str:
    numbers: dict[str, object] = {f"REG_{key}": f"0x{at:x}u" for key, at in registers["control"].items()}
    numbers |= {"ID": f"0x{registers['id']:08x}u", "CONTROL_HOLD": "0x1u", "STATUS_WRITABLE": "0x1u"}
    for region in registers["regions"]:
        key = f"REG_{region['name'].upper()}"
        numbers[key] = f"0x{region['address']:x}u"
        if region["words"] > 1 or region["bits"] > 32:
            numbers |= {f"{key}_{size.upper()}": region[size] for size in ("words", "bits", "stride")}
    return template("registers.h", defines=_defines(name, numbers))


def _defines(name: str, numbers: Mapping[str, object]) -> str:
    return "".join(f"#define {name.upper()}_{key} {value}\n" for key, value in numbers.items())


def _doubles(values: Iterable[Any]) -> list[str]:
    """The shortest decimals that read back as the same doubles."""
    return [repr(float(value)) for value in values]


def _table(declaration: str, entries: Iterable[str]) -> str:
    lines = ["   "]
    for entry in entries:
        if len(lines[-1]) + len(entry) > _LINE:
            lines.append("   ")
        lines[-1] += f" {entry},"
    return f"static const {declaration}[] = {{\n" + "\n".join(lines) + "\n};\n"
