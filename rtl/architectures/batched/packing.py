"""Products of codes of at most four bits: four to a DSP block, and the rest in logic.

With a = x₁ · 2¹⁴ + x₀ and b = w₁ · 2⁷ + w₀, the four products in a · b stand seven bits apart, so the top bit
of each is added to the next. That one's lowest bit is the AND of its operands' lowest, which reveals it.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from amaranth.hdl import Cat, Const, Module, Shape, Value, unsigned

from ...blocks import cells
from ...blocks.pipeline import delay, narrowed, pick, register, tree_latency

CODE_BITS, PITCH = 4, 7
OPERAND_BITS = (2 * PITCH + CODE_BITS, PITCH + CODE_BITS)
LATENCY = 3
"""From codes to their `Term`."""


class Term(NamedTuple):
    """Stands for `value`, or if there is a `carry` for value + carry − 1."""

    value: Value
    carry: Value | None = None


def tiles(vectors: int, rows: int, width: int) -> int:
    """The DSP blocks that could be filled. A row without a partner is left to logic."""
    return (vectors // 2) * (rows // 2) * width


def dot_products(
    m: Module, inputs: Sequence[Sequence[Value]], weights: Sequence[Sequence[Value]], dsps: int, shape: Shape
) -> list[list[Value]]:
    """Every input · every row of weights, modulo 2^shape.width, after `dot_latency` cycles.

    The first features take the `dsps` blocks.
    """
    pairs = product(range(len(inputs[0])), range(0, len(inputs) - 1, 2), range(0, len(weights) - 1, 2))
    terms: dict[tuple[int, int, int], Term] = {}
    for _, (d, v, r) in zip(range(dsps), pairs, strict=False):
        four = four_products(m, (inputs[v][d], inputs[v + 1][d]), (weights[r][d], weights[r + 1][d]))
        terms |= zip(product((v, v + 1), (r, r + 1), [d]), four, strict=True)
    for (v, codes), d in product(enumerate(inputs), range(len(inputs[0]))):
        if left := [r for r in range(len(weights)) if (v, r, d) not in terms]:
            found = products_in_logic(m, codes[d], [weights[r][d] for r in left])
            terms |= {(v, r, d): Term(value) for r, value in zip(left, found, strict=True)}
    return [
        [total(m, [terms[v, r, d] for d in range(len(codes))], shape) for r in range(len(weights))]
        for v, codes in enumerate(inputs)
    ]


def dot_latency(width: int) -> int:
    return LATENCY + tree_latency(width) + 1


def four_products(m: Module, xs: tuple[Value, Value], ws: tuple[Value, Value]) -> list[Term]:
    """x₀w₀, x₀w₁, x₁w₀ and x₁w₁."""
    a, b = (
        Cat(low, Const(0, pitch - len(low)), high) for (low, high), pitch in ((xs, 2 * PITCH), (ws, PITCH))
    )
    packed = Cat(cells.product(m, a, b, held=True), Const(0, 2 * CODE_BITS))
    lowest = [delay(m, x[0], 2) & delay(m, w[0], 2) for x, w in product(xs, ws)]
    tops = [packed[PITCH * (k + 1)] ^ lowest[k + 1] for k in range(3)] + [packed[4 * PITCH]]
    fields = [register(m, Cat(packed.word_select(k, PITCH), top), "field") for k, top in enumerate(tops)]
    return [Term(fields[0]), *(Term(fields[k + 1], register(m, ~tops[k], "carry")) for k in range(3))]


def products_in_logic(m: Module, x: Value, weights: Sequence[Value]) -> list[Value]:
    """x times each weight. Two bits of a weight choose among the multiples of x, which all weights share."""
    once, thrice = register(m, x, "once"), register(m, x + x.shift_left(1), "thrice")
    multiples, products = [Const(0), once, once.shift_left(1), thrice], []
    for weight in weights:
        digits = register(m, Cat(weight, Const(0, CODE_BITS - len(weight))), "digits")
        low, high = (register(m, pick(multiples, digit), "multiple") for digit in (digits[:2], digits[2:]))
        products.append(narrowed(m, low + high.shift_left(2), unsigned(2 * CODE_BITS), "product"))
    return products


def total(m: Module, terms: Sequence[Term], shape: Shape) -> Value:
    """Σ terms. Each adder of the tree takes one carry in, and a last adder settles the rest."""
    level, owed = list(terms), sum(term.carry is not None for term in terms)
    while len(level) > 1:
        level = [_added(m, level[start : start + 2]) for start in range(0, len(level), 2)]
    settled = _sum(level[0].value, Const(-owed % 2**shape.width, shape.width), level[0].carry)
    return narrowed(m, settled, shape, "total")


def _added(m: Module, pair: list[Term]) -> Term:
    carries = [term.carry for term in pair if term.carry is not None]
    value = pair[0].value
    if len(pair) == 2:
        value = _sum(value, pair[1].value, carries.pop() if carries else None)
    return Term(register(m, value, "sum"), register(m, carries[0], "carry") if carries else None)


def _sum(a: Value, b: Value, carry: Value | None) -> Value:
    return a + b if carry is None else (Cat(Const(1), a) + Cat(carry, b))[1:]
