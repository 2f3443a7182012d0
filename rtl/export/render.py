"""Text from the files in `templates`. In HTML, every value is escaped."""

from pathlib import Path
from typing import Any

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=jinja2.select_autoescape(["html"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["number"] = lambda value, style=",": format(value, style)


def render(file: str, **fields: Any) -> str:
    return _TEMPLATES.get_template(file).render(fields)
