"""From input codes to every kernel value at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....silicon.fixed import reductions
from ....silicon.fixed.integers import Span
from ....silicon.fixed.machine import FixedMachine
from ....silicon.fixed.stages import LookUp, Multiplication, Stage, Table, WeightedSum
from ...blocks.stages import sources_of
from ...blocks.table import bit_length
from .graph import LOGIC_TABLE_BITS, LUT_NS, Graph, Net, constant
from .sums import signed_digits, weighted_sums


class Offset(NamedTuple):
    """net + offset. A table takes the offset into its addresses, which saves an adder."""

    net: Net
    offset: int = 0


def kernel_values(
    graph: Graph, fixed: FixedMachine, codes: Sequence[Net], whole_table_bits: int
) -> list[Net]:
    """A table with addresses of at most `whole_table_bits` holds every value; a larger one interpolates."""
    values, known = [], dict[tuple[int, tuple[Offset, ...]], Offset]()
    for row in zip(*(_reduced(graph, reduction, codes) for reduction in fixed.reductions), strict=True):
        signals = list(row)
        for number, stage in enumerate(fixed.stages):
            sources = tuple(signals[source] for source in sources_of(stage))
            if (number, sources) not in known:  # a normalised kernel has stages of the input alone
                net = _staged(graph, stage, sources, whole_table_bits)
                known[number, sources] = Offset(graph.within(net, fixed.spans[len(signals)]))
            signals.append(known[number, sources])
        values.append(_settled(graph, signals[-1]))
    return values


def look_up(graph: Graph, table: Table, source: Offset, whole_table_bits: int) -> Net:
    low, high = (end + source.offset for end in source.net.span)
    if high - low < 2**whole_table_bits:
        return graph.table(source.net, table(np.arange(low, high + 1)).tolist())
    x = graph.add(source.net, constant(source.offset - table.origin))
    _, x = graph.ordered(x, constant(table.low - table.origin))
    x, _ = graph.ordered(x, constant(table.high - table.origin))
    if (clipped := x.span.high - x.span.low) < 2**whole_table_bits:
        return graph.table(x, table(table.origin + x.span.low + np.arange(clipped + 1)).tolist())
    return graph.within(_interpolated(graph, table, x), table.span)


def _interpolated(graph: Graph, table: Table, x: Net) -> Net:
    """`Table.__call__`, for `x` counted from the table's origin and within its ends."""
    distance, point, floor = graph.absolute(x), table.fraction_bits, 2**table.min_shift - 1
    shifts = Span(table.min_shift, (distance.span.high >> table.mantissa_bits + 1 | floor).bit_length())
    shift = graph.net(
        shifts, lambda m, d: bit_length(m, d[table.mantissa_bits + 1 :] | floor), distance, ns=3 * LUT_NS
    )
    places = Span(0, 2 ** (table.mantissa_bits + 1 + point) - 1)
    aligned = graph.net(places, lambda _, d, s: d.shift_left(point) >> s, distance, shift, ns=3 * LUT_NS)
    parts = [shift, graph.shifted(aligned, -point), graph.less(x, constant(0))]
    weights = [2**table.mantissa_bits, 1, table.mirror]
    (address,) = weighted_sums(graph, [weights], parts, [-table.min_shift << table.mantissa_bits])
    address = graph.within(address, Span(0, len(table.bases) - 1))
    segments = slice(address.span.low, address.span.high + 1)
    base, slope = (graph.table(address, column[segments].tolist()) for column in (table.bases, table.slopes))
    fraction = graph.net(Span(0, 2**point - 1), lambda _, a: a[:point], aligned)
    doubled = graph.add(graph.shifted(_product(graph, slope, fraction), 1 - point), _odd(graph, base))
    return graph.shifted(doubled, -1)


def _odd(graph: Graph, a: Net) -> Net:
    """2a + 1, which rounds a sum of halves without an adder of its own."""
    return graph.net(Span(*(2 * end + 1 for end in a.span)), lambda _, x: x.shift_left(1) | 1, a)


def _staged(graph: Graph, stage: Stage, sources: Sequence[Offset], whole_table_bits: int) -> Net:
    match stage:
        case LookUp():
            return look_up(graph, stage.table, sources[0], whole_table_bits)
        case WeightedSum():
            offset = sum(int(w) * source.offset for w, source in zip(stage.weights, sources, strict=True))
            offset += int(stage.constant) + (1 << stage.shift >> 1)
            (total,) = weighted_sums(graph, [stage.weights], [source.net for source in sources], [offset])
            return graph.shifted(total, -stage.shift)
        case Multiplication():
            return graph.rounded(
                _product(graph, *(_settled(graph, source) for source in sources)), stage.shift
            )


def _product(graph: Graph, a: Net, b: Net) -> Net:
    for factor, other in ((a, b), (b, a)):
        if factor.is_constant:
            return weighted_sums(graph, [[factor.span.low]], [other], [0])[0]
    return graph.multiply(a, b)


def _settled(graph: Graph, signal: Offset) -> Net:
    return graph.add(signal.net, constant(signal.offset))


def _reduced(graph: Graph, reduction: reductions.Reduction, codes: Sequence[Net]) -> list[Offset]:
    """Each row's reduction, within the range that its own support vector allows."""
    inputs, support = [codes[column] for column in reduction.columns], reduction.support.astype(np.int64)
    if isinstance(reduction, reductions.DotProduct):
        offsets, nets = (
            reduction.offsets,
            weighted_sums(graph, (support - reduction.zeros).tolist(), inputs, [0] * len(support)),
        )
    elif isinstance(reduction, reductions.SquaredDistance):
        offsets, nets = _squared_distances(graph, reduction, inputs)
    else:
        offsets, nets = np.zeros(len(support), np.int64), _sums_of_terms(graph, reduction, inputs)
    lows, highs = (extremes - offsets for extremes in reduction.row_extremes())
    narrowed: dict[tuple[Net, Span], Net] = {}
    for net, span in (keys := list(zip(nets, map(Span, lows.tolist(), highs.tolist()), strict=True))):
        narrowed.setdefault((net, span), graph.within(net, span))
    return [Offset(narrowed[key], offset) for key, offset in zip(keys, offsets.tolist(), strict=True)]


def _squared_distances(
    graph: Graph, reduction: reductions.SquaredDistance, inputs: list[Net]
) -> tuple[np.ndarray, list[Net]]:
    """(x − s)² = (x − c)² − 2x(s − c) + s² − c², with each feature's c chosen for the fewest digits."""
    support, scale = reduction.support.astype(np.int64) << reduction.support_shift, 2**reduction.input_shift
    centres, squares = np.array([_centre(column.tolist()) for column in support.T]), []
    for x, centre in zip(inputs, centres.tolist(), strict=True):
        if reduction.input_bits <= LOGIC_TABLE_BITS:
            squares.append(graph.table(x, [(code * scale - centre) ** 2 for code in range(x.span.high + 1)]))
        else:
            gap = graph.add(graph.shifted(x, reduction.input_shift), constant(-centre))
            squares.append(graph.within(graph.multiply(gap, gap), Span(0, max(end**2 for end in gap.span))))
    (norm,) = weighted_sums(graph, [[1] * len(squares)], squares, [0])
    products = weighted_sums(graph, (scale * (support - centres)).tolist(), inputs, [0] * len(support))
    return (support**2 - centres**2).sum(axis=1), [graph.add(norm, net, -1, 1) for net in products]


def _centre(values: list[int]) -> int:
    candidates = sorted(set(values))[:: -(-len(set(values)) // 32)]
    return min(
        candidates,
        key=lambda c: (sum(len(list(signed_digits(v - c))) for v in values), sum(abs(v - c) for v in values)),
    )


def _sums_of_terms(graph: Graph, reduction: reductions.Reduction, inputs: list[Net]) -> list[Net]:
    """Rows with the same g(·, s) in a feature share that term."""
    terms, numbers, chosen = list[Net](), dict[tuple[int, bytes], int](), []
    codes = np.arange(2**reduction.input_bits)[:, None]
    tabled = isinstance(reduction, reductions.PairTable) or reduction.input_bits <= LOGIC_TABLE_BITS
    for row in reduction.support.astype(np.int64):
        entries, mine = reduction.pair(codes, row).T if tabled else row[:, None], set()
        for d, x in enumerate(inputs):
            if (key := (d, entries[d].tobytes())) not in numbers:
                numbers[key] = len(terms)
                terms.append(
                    graph.table(x, entries[d].tolist())
                    if tabled
                    else _compared(graph, reduction, x, int(row[d]))
                )
            mine.add(numbers[key])
        chosen.append(frozenset(mine))
    distinct = list(dict.fromkeys(chosen))
    matrix = [[int(number in row) for number in range(len(terms))] for row in distinct]
    sums = dict(zip(distinct, weighted_sums(graph, matrix, terms, [0] * len(distinct)), strict=True))
    return [sums[row] for row in chosen]


def _compared(graph: Graph, reduction: reductions.Reduction, x: Net, s: int) -> Net:
    assert isinstance(reduction, reductions.Comparison)
    x, stored = graph.shifted(x, reduction.input_shift), constant(s << reduction.support_shift)
    if isinstance(reduction, reductions.Intersection):
        return graph.ordered(x, stored)[0]
    return graph.absolute(graph.add(x, stored, -1))
