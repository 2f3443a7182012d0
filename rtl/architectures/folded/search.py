"""The search for the spread of lanes that is quickest or smallest."""

from collections.abc import Iterator, Sequence

from ...blocks.pipeline import ceil_div
from ...blocks.plan import Plan
from ...shell.options import DEFAULT_LANES, MAX_LANES, Options

MAX_CYCLES = 2**31


def find_plan(options: Options, columns: Sequence[int], sizes: Sequence[int], min_interval: int) -> Plan:
    """The plan for reductions over so many `columns`, and for groups of support vectors of these `sizes`."""
    if options.throughput is None:
        return quickest(columns, sizes, options.lanes or DEFAULT_LANES, min_interval)
    cycles = int(min(options.clock_mhz * 1e6 / options.throughput, MAX_CYCLES))
    if cycles >= min_interval and (plan := smallest(columns, sizes, cycles)):
        return plan
    best = max(min_interval, quickest(columns, sizes, MAX_LANES, min_interval).cycles(sizes))
    cause = "its streams and read-out take" if best == min_interval else f"{MAX_LANES} lanes take"
    raise ValueError(
        f"no core reaches {options.throughput:,.0f} vectors a second at {options.clock_mhz:g} MHz: "
        f"{cause} {best} cycles a vector, which allows {int(options.clock_mhz * 1e6 / best):,}"
    )


def quickest(columns: Sequence[int], sizes: Sequence[int], lanes: int, min_interval: int) -> Plan:
    """The quickest plan within `lanes`, where no vector can take under `min_interval` cycles anyway."""
    plans = _plans(columns, sum(sizes), max(lanes, len(columns)))
    return min(plans, key=lambda plan: (max(plan.cycles(sizes), min_interval), _size(plan)))


def smallest(columns: Sequence[int], sizes: Sequence[int], cycles: int) -> Plan | None:
    """The plan with the fewest lanes that takes at most `cycles` a vector, if there is one."""
    plans = sorted(_plans(columns, sum(sizes), MAX_LANES), key=lambda plan: (plan.lanes, _size(plan)))
    work = sum(sizes) * sum(columns)
    return next(
        (plan for plan in plans if plan.lanes * cycles >= work and plan.cycles(sizes) <= cycles), None
    )


def _size(plan: Plan) -> tuple[int, int, int]:
    return plan.channels, plan.lanes, plan.rows


def _plans(columns: Sequence[int], n_support: int, lanes: int) -> Iterator[Plan]:
    for steps in sorted({ceil_div(n, width) for n in columns for width in range(1, n + 1)}):
        widths = tuple(ceil_div(n, steps) for n in columns)
        for rows in range(1, min(lanes // sum(widths), n_support) + 1):
            channels = ceil_div(rows, steps)
            if rows % channels == 0:
                yield Plan(steps, widths, channels, rows // channels)
