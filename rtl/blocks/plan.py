"""How the work is spread over lanes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .pipeline import ceil_div


@dataclass(frozen=True)
class Plan:
    """A block of support vectors takes `steps` cycles, with `widths[i]` features a cycle in reduction i.

    The block's kernel values pass through `channels` copies of the table and coefficient stages, in
    `rows_per_channel` beats.
    """

    steps: int
    widths: tuple[int, ...]
    channels: int = 1
    rows_per_channel: int = 1

    @classmethod
    def of(cls, saved: Mapping[str, Any]) -> Self:
        """The plan that a manifest records."""
        return cls(saved["steps"], tuple(saved["widths"]), saved["channels"], saved["rows_per_channel"])

    @property
    def rows(self) -> int:
        """The support vectors of a block."""
        return self.channels * self.rows_per_channel

    @property
    def lanes(self) -> int:
        return self.rows * sum(self.widths)

    @property
    def spacing(self) -> int:
        """The cycles from one beat of kernel values to the next."""
        return self.steps // self.rows_per_channel

    def group_beats(self, sizes: Sequence[int]) -> list[int]:
        """The beats of each group. A beat never spans two groups, and the last group fills its block."""
        beats = [max(ceil_div(int(size), self.channels), 1) for size in sizes]
        beats[-1] += -sum(beats) % self.rows_per_channel
        return beats

    def blocks(self, sizes: Sequence[int]) -> int:
        return sum(self.group_beats(sizes)) // self.rows_per_channel

    def most_blocks(self, n_support: int, n_groups: int) -> int:
        """`blocks`, at most, however the support vectors are shared among the groups."""
        return ceil_div(ceil_div(n_support, self.channels) + n_groups - 1, self.rows_per_channel)

    def cycles(self, sizes: Sequence[int]) -> int:
        """The cycles that the lanes spend on one vector."""
        return self.blocks(sizes) * self.steps

    def order(self, sizes: Sequence[int]) -> np.ndarray:
        """The support vector in each channel of each beat, or −1 for padding: shape (beats, channels)."""
        stops = np.cumsum(sizes)
        runs = [
            np.pad(np.arange(stop - size, stop), (0, beats * self.channels - size), constant_values=-1)
            for size, stop, beats in zip(sizes, stops, self.group_beats(sizes), strict=True)
        ]
        return np.concatenate(runs).reshape(-1, self.channels)
