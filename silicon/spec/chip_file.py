"""The TOML form of a chip."""

import json
import textwrap
from typing import TYPE_CHECKING, Any

from pydantic.fields import FieldInfo

from ...algorithms.files import too_new

if TYPE_CHECKING:
    from .chip import Chip

VERSION = 1

_HEADER = f"""\
# A kernsil chip. Charges are in units of one cell's charge. A key left out takes its default.
# published: from a paper. assumed: our guess, or yours.
# fitted: chosen to give a published figure, so agreeing with that figure validates nothing.
version = {VERSION}"""


def settings_in(tables: dict[str, Any]) -> dict[str, Any]:
    """The keys of a parsed chip file, such as "adc.bits", with their values."""
    version = tables.pop("version", VERSION)
    if type(version) is not int or version < 1:
        raise ValueError(f"version = {version!r}: must be a whole number from 1")
    if version > VERSION:
        raise ValueError(too_new(version, VERSION))
    settings = {}
    for name, table in tables.items():
        is_table = isinstance(table, dict)
        settings |= {f"{name}.{key}": value for key, value in table.items()} if is_table else {name: table}
    if not settings:
        raise ValueError("sets no chip key: it is empty")
    return settings


def toml_text(chip: "Chip") -> str:
    marks = dict.fromkeys(chip.about.fitted, "fitted") | dict.fromkeys(chip.about.published, "published")
    lines = [_HEADER]
    for name, section in chip:
        lines += ["", f"# {section.__doc__}", f"[{name}]"]
        for key, field in type(section).model_fields.items():
            value = getattr(section, key)
            comment = f"{field.description} ({unit(field)})" if unit(field) else field.description
            if name == "measured" and value:
                comment = f"measured: {comment}"
            elif name not in ("about", "measured"):
                comment = f"{marks.get(f'{name}.{key}', 'assumed')}: {comment}"
            lines.append(f"{f'{key} = {_literal(value)}':<27} # {comment}")
    return "\n".join(lines) + "\n"


def unit(field: FieldInfo) -> str:
    return str(field.json_schema_extra["unit"]) if isinstance(field.json_schema_extra, dict) else ""


def _literal(value: Any) -> str:
    # JSON's numbers, strings and lists are TOML's too, but for the one control character that it lets by.
    text = json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    if isinstance(value, tuple) and len(text) > 60:
        items = textwrap.wrap(text[1:-1], 100, break_long_words=False, break_on_hyphens=False)
        return "\n    ".join(["[", *items]) + "\n]"
    return text
