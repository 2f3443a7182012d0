"""A constant matrix times a vector of nets, as shifts and adds that the rows share.

Each constant is written in its fewest signed binary digits. The pair of digits that recurs most, in any row
and at any shift, then becomes one adder, until none recurs (Hartley's elimination of common subexpressions).
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from ....silicon.fixed.integers import Span
from .graph import Graph, Net, constant

MAX_PAIRS = 40_000
"""The pairs of digits that one search compares. A larger matrix is searched some columns at a time."""

Digit = tuple[int, int]
"""A shift and the number of a net. A row gives each of its digits a sign."""
Row = dict[Digit, int]


class Pattern(NamedTuple):
    """Net `low` + `sign` · net `high` · 2^shift."""

    low: int
    high: int
    sign: int
    shift: int


def signed_digits(value: int) -> Iterator[tuple[int, int]]:
    """The place and sign of each digit of the canonical signed-digit form."""
    place = 0
    while value:
        if value & 1:
            yield place, (sign := 2 - value % 4)
            value -= sign
        value, place = value >> 1, place + 1


def weighted_sums(
    graph: Graph, matrix: Sequence[Sequence[int]], nets: Sequence[Net], constants: Sequence[int]
) -> list[Net]:
    """constants + matrix @ nets."""
    adders, rows, pending = _Adders(graph, nets), [Row() for _ in matrix], [Row() for _ in matrix]
    for column, net in enumerate(nets):
        for row, weights in zip(pending, matrix, strict=True):
            if not net.is_constant:
                row.update(((place, column), sign) for place, sign in signed_digits(int(weights[column])))
        if column == len(nets) - 1 or sum(len(row) ** 2 for row in pending) > 2 * MAX_PAIRS:
            _share(adders, pending)
            rows, pending = [a | b for a, b in zip(rows, pending, strict=True)], [Row() for _ in matrix]
    fixed = [(column, net.span.low) for column, net in enumerate(nets) if net.is_constant]
    return [
        adders.total(row, int(offset) + sum(int(weights[column]) * value for column, value in fixed))
        for row, weights, offset in zip(rows, matrix, constants, strict=True)
    ]


class _Adders:
    """Numbers the nets, and knows each as a sum of the first ones, so that its range is exact."""

    def __init__(self, graph: Graph, nets: Sequence[Net]) -> None:
        self._graph, self.nets, self._made = graph, list(nets), dict[Pattern, int]()
        self._weights = [{number: 1} for number in range(len(nets))]

    def make(self, pattern: Pattern) -> int:
        if pattern not in self._made:
            low, high, sign, shift = pattern
            weights = dict(self._weights[low])
            for number, weight in self._weights[high].items():
                weights[number] = weights.get(number, 0) + (sign * weight << shift)
            ends = [sorted(weight * end for end in self.nets[n].span) for n, weight in weights.items()]
            span = Span(*map(sum, zip(*ends, strict=True)))
            self._made[pattern] = self._append(
                self._graph.add(self.nets[low], self.nets[high], sign, shift, span), weights
            )
        return self._made[pattern]

    def total(self, row: Row, offset: int) -> Net:
        """The earliest digits are added first, and among those the nearest in size."""
        row = dict(row)
        if offset or not row:
            row[0, self._append(constant(offset), {len(self.nets): 1})] = 1
        heap = [self._ranked(digit, sign) for digit, sign in row.items()]
        heapq.heapify(heap)
        while len(heap) > 1:
            (low, low_sign), (high, high_sign) = sorted(heapq.heappop(heap)[-2:] for _ in range(2))
            if not heap and low_sign < 0 < high_sign:
                lifted = self._graph.shifted(self.nets[high[1]], high[0] - low[0])
                return self._graph.shifted(self._graph.add(lifted, self.nets[low[1]], -1), low[0])
            made = self.make(Pattern(low[1], high[1], low_sign * high_sign, high[0] - low[0]))
            heapq.heappush(heap, self._ranked((low[0], made), low_sign))
        *_, (shift, number), sign = heap[0]
        net = self.nets[number]
        return self._graph.shifted(net if sign > 0 else self._graph.add(constant(0), net, -1), shift)

    def _ranked(self, digit: Digit, sign: int) -> tuple[int, int, Digit, int]:
        net = self.nets[digit[1]]
        return net.depth, digit[0] + net.span.bits, digit, sign

    def _append(self, net: Net, weights: dict[int, int]) -> int:
        self.nets.append(net)
        self._weights.append(weights)
        return len(self.nets) - 1


def _share(adders: _Adders, rows: list[Row]) -> None:
    """Replace the patterns that recur in `rows` with nets."""
    counts: Counter[Pattern] = Counter()
    found_in: dict[Pattern, set[int]] = defaultdict(set)
    heap: list[tuple[int, int, int, Pattern]] = []

    def pattern_of(row: Row, a: Digit, b: Digit) -> Pattern:
        low, high = (a, b) if a < b else (b, a)
        return Pattern(low[1], high[1], row[a] * row[b], high[0] - low[0])

    def offer(pattern: Pattern) -> None:
        if counts[pattern] > 1:
            depth = max(adders.nets[pattern.low].depth, adders.nets[pattern.high].depth)
            heapq.heappush(heap, (-counts[pattern], depth, pattern.shift, pattern))

    def note(number: int, a: Digit, b: Digit) -> None:
        counts[pattern := pattern_of(rows[number], a, b)] += 1
        found_in[pattern].add(number)
        offer(pattern)

    def remove(row: Row, digit: Digit) -> None:
        counts.subtract(pattern_of(row, digit, other) for other in row if other != digit)
        del row[digit]

    for number, row in enumerate(rows):
        for a, b in combinations(row, 2):
            note(number, a, b)
    while heap:
        rank, *_, pattern = heapq.heappop(heap)
        if counts[pattern] != -rank:
            offer(pattern)
            continue
        made = adders.make(pattern)
        for number in sorted(found_in[pattern]):
            row = rows[number]
            for low in sorted(digit for digit in row if digit[1] == pattern.low):
                high, sign = (low[0] + pattern.shift, pattern.high), row.get(low, 0)
                if sign and row.get(high) == sign * pattern.sign:
                    remove(row, low)
                    remove(row, high)
                    others, row[low[0], made] = list(row), sign
                    for other in others:
                        note(number, (low[0], made), other)
