"""What every table of a chip file has in common."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Section(BaseModel):
    """A frozen table of keys. Unknown keys, NaN and values of the wrong type are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


def key(default: Any, unit: str, meaning: str, **limits: Any) -> Any:
    """Declare a key. Its unit and meaning become its comment in a chip file; `limits` are pydantic's."""
    return Field(default, description=meaning, json_schema_extra={"unit": unit}, **limits)
