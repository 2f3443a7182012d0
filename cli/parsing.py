"""Values from the text of an option."""

import re
import tomllib
from collections.abc import Iterable
from typing import Any


def settings(pairs: Iterable[str] | None, flag: str = "--set") -> dict[str, str]:
    """Repeated KEY=VALUE options, by key."""
    found = {}
    for pair in pairs or ():
        key, equals, text = map(str.strip, pair.partition("="))
        if not (key and equals and text):
            raise ValueError(f"{flag} takes KEY=VALUE, not {pair!r}")
        if key in found:
            raise ValueError(f"{flag} gives {key} twice")
        found[key] = text
    return found


def value(text: str) -> Any:
    """A number, a truth value or a [list]; anything else is a word."""
    try:
        return tomllib.loads(f"value = {text.lower() if text in ('True', 'False') else text}")["value"]
    except tomllib.TOMLDecodeError:
        try:
            return float(text)  # TOML has no .5
        except ValueError:
            return text


def values(text: str) -> list[Any]:
    """Comma-separated alternatives. Commas within brackets belong to a list."""
    return [value(part.strip()) for part in re.split(r",(?![^\[]*\])", text)]
