"""Progress of long loops. The library is silent until a caller, such as the command line, listens."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
Listener = Callable[[Iterable[Any], str, int], Iterable[Any]]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def track(steps: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Pass `steps` through, telling the listener of each. An iterator needs its `total`."""
    listener = _listener.get()
    if listener is None:
        return steps
    if total is None:
        total = len(steps) if isinstance(steps, Collection) else 0
    return listener(steps, description, total)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Within the block, every tracked loop runs over `listener(steps, description, total)`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
