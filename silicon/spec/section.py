"""What every table of a chip file has in common."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

STRICT = ConfigDict(strict=True, allow_inf_nan=False)


class Section(BaseModel):
    """A frozen table of keys. Unknown keys, NaN and values of the wrong type are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid") | STRICT


class OpenSection(Section):
    """A table to which effects and ADCs add their keys. The chip checks those."""

    model_config = ConfigDict(extra="allow")


def key(default: Any, unit: str, meaning: str, **limits: Any) -> Any:
    """Declare a key. Its unit and meaning become its comment in a chip file; `limits` are pydantic's."""
    return Field(default, description=meaning, json_schema_extra={"unit": unit}, **limits)
