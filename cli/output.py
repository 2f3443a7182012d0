"""Results go to stdout, as text or as one JSON object. Everything else goes to stderr."""

import io
import json
import math
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def write_utf8() -> None:
    """Write UTF-8, as the files do, whatever the locale. No other encoding has room for every label."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")


def note(message: str) -> None:
    """One line on stderr."""
    print(" ".join(message.split()), file=sys.stderr)


def report(as_json: bool, values: Mapping[str, Any], *paragraphs: object) -> None:
    """Print a command's result."""
    print(json.dumps(_plain(values), indent=2) if as_json else "\n".join(map(str, filter(None, paragraphs))))


def check_output(target: Path, *sources: str | Path | None) -> None:
    """Refuse, before any work is done, a target that is a folder or one of the inputs."""
    if target.is_dir():
        raise ValueError(f"{target}: is a folder, and -o needs a file's name")
    for source in filter(None, sources):
        if target.resolve() in (Path(source).resolve(), Path(str(source).rpartition(":")[0]).resolve()):
            raise ValueError(f"{target}: is an input, and would be overwritten")


def sizes(model: Any) -> dict[str, Any]:
    """What --json says of any model."""
    return {"features": model.n_features, "support_vectors": model.n_support, "classes": model.classes}


def _plain(value: Any) -> Any:
    """Values that strict JSON can hold: null stands for NaN and infinity."""
    match value:
        case _ if hasattr(value, "tolist"):
            return _plain(value.tolist())
        case Mapping():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case float():
            return value if math.isfinite(value) else None
        case None | int() | str():
            return value
    return str(value)
