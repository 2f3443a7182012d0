"""The TOML form of a chip."""

from collections.abc import Mapping
from typing import Any

import tomlkit
from pydantic import BaseModel
from tomlkit.items import Array

from ...algorithms.files import too_new
from .keys import Sections
from .parts import Key

VERSION = 1

_HEADER = f"""\
# A kernsil chip. Charges are in units of one cell's charge. A key left out takes its default.
# published: from a paper. assumed: our guess, or yours.
# fitted: chosen to give a published figure, so agreeing with that figure validates nothing.
version = {VERSION}
"""


def settings_in(tables: dict[str, Any]) -> dict[str, Any]:
    """The keys of a parsed chip file, such as "adc.bits", with their values."""
    version = tables.pop("version", VERSION)
    if type(version) is not int or version < 1:
        raise ValueError(f"version = {version!r}: must be a whole number from 1")
    if version > VERSION:
        raise ValueError(too_new(version, VERSION))
    if not (settings := flattened(tables)):
        raise ValueError("sets no chip key: it is empty")
    return settings


def flattened(tables: Mapping[str, Any]) -> dict[str, Any]:
    """{"adc": {"bits": 6}} as {"adc.bits": 6}."""
    settings = {}
    for name, table in tables.items():
        is_table = isinstance(table, dict | BaseModel) and "." not in name
        settings |= {f"{name}.{k}": value for k, value in dict(table).items()} if is_table else {name: table}
    return settings


def toml_text(chip: Sections, keys: Mapping[str, Key]) -> str:
    marks = dict.fromkeys(chip.about.fitted, "fitted") | dict.fromkeys(chip.about.published, "published")
    parts = [_HEADER]
    for name, section in chip:
        table = tomlkit.table()
        for field, value in section:
            key, item = keys[f"{name}.{field}"], tomlkit.item(value)
            comment = f"{key.meaning} ({key.unit})" if key.unit else key.meaning
            if name == "measured" and value:
                comment = f"measured: {comment}"
            elif name not in ("about", "measured"):
                comment = f"{marks.get(key.name, 'assumed')}: {comment}"
            if isinstance(item, Array) and len(item.as_string()) > 60:
                item.multiline(True)
            item.comment(" ".join(comment.split()))
            item.trivia.comment_ws = " " * max(25 - len(field) - len(item.as_string()), 1)
            table[field] = item
        parts.append(f"# {section.__doc__}\n{tomlkit.dumps({name: table})}")
    return "\n".join(parts)
