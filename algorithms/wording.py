"""How a message names an argument: as Python does, until a caller such as the command line spells it.

Only the name is handed over, as the message is made. So a user's own text in it is never altered.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

Speller = Callable[[str, Any], str | None]

_speller: ContextVar[Speller] = ContextVar("speller", default=lambda name, value: None)


def keyword(name: str, value: Any = None, *, python: str | None = None) -> str:
    """An argument to give: "label=" or "label=0". `python` says it where Python does it in another way."""
    return _speller.get()(name, value) or python or f"{name}={'' if value is None else repr(value)}"


def subject(name: str) -> str:
    """An argument that a sentence is about, as in "bits must be a whole number"."""
    return keyword(name, python=name)


@contextmanager
def spelling(speller: Speller) -> Iterator[None]:
    """Within the block, messages say `speller(name, value)` for an argument, unless that is None."""
    token = _speller.set(speller)
    try:
        yield
    finally:
        _speller.reset(token)
