# Amaranth has no type hints, and those that pyright infers from its source are wrong.
from typing import Any

def __getattr__(name: str) -> Any: ...
