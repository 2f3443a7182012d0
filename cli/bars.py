"""Progress on stderr: bars in a terminal, and a line now and then in a log."""

import time
from collections.abc import Iterable, Iterator
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from .output import note

_INNER_DELAY_S, _LOG_EVERY_S = 0.5, 15.0


class Bars:
    """A listener for `algorithms.progress`. A loop within another shows only once it has proved slow."""

    def __init__(self) -> None:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
        console = Console(stderr=True)
        self.terminal, self.logged = console.is_interactive, time.monotonic()
        self.progress = Progress(
            *columns, TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.terminal:
            self.progress.stop()

    def __call__(self, steps: Iterable[Any], description: str, total: int) -> Iterator[Any]:
        outermost, start = not self.progress.tasks, time.monotonic()
        task = self.progress.add_task(description, total=total or None, visible=outermost)
        if outermost and self.terminal:
            self.progress.start()
        try:
            for done, step in enumerate(steps, 1):
                yield step
                now = time.monotonic()
                self.progress.update(task, completed=done, visible=outermost or now - start > _INNER_DELAY_S)
                if outermost and not self.terminal and now - self.logged > _LOG_EVERY_S:
                    self.logged = now
                    note(f"{description}: {done} of {total or '?'}")
        finally:
            self.progress.remove_task(task)
            if outermost:
                self.__exit__()
