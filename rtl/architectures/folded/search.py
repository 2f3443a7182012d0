"""The search for the spread of lanes that is quickest or smallest."""

from collections.abc import Iterator, Sequence

from ...blocks.pipeline import ceil_div
from ...blocks.plan import Plan
from ...shell.options import DEFAULT_LANES, MAX_LANES, Options

MAX_CYCLES = 2**31


def find_plan(options: Options, beats: Sequence[int], sizes: Sequence[int], min_interval: int) -> Plan:
    """The plan for reductions over so many input `beats`, and groups of support vectors of these `sizes`."""
    per_beat = options.features_per_beat or 1
    if options.throughput is None:
        return quickest(beats, sizes, options.lanes or DEFAULT_LANES, min_interval, per_beat)
    cycles = int(min(options.clock_mhz * 1e6 / options.throughput, MAX_CYCLES))
    if cycles >= min_interval and (plan := smallest(beats, sizes, cycles, per_beat)):
        return plan
    best = max(min_interval, quickest(beats, sizes, MAX_LANES, min_interval, per_beat).cycles(sizes))
    raise out_of_reach(options, best, min_interval)


def out_of_reach(options: Options, best: float, min_interval: int) -> ValueError:
    """The refusal of a throughput, where no core takes under `best` cycles a vector."""
    cause = "its streams and read-out take" if best == min_interval else f"{MAX_LANES} lanes take"
    return ValueError(
        f"no core reaches {options.throughput:,.0f} vectors a second at {options.clock_mhz:g} MHz: "
        f"{cause} {best} cycles a vector, which allows {int(options.clock_mhz * 1e6 / best):,}"
    )


def quickest(
    beats: Sequence[int], sizes: Sequence[int], lanes: int, min_interval: int, per_beat: int = 1
) -> Plan:
    """The quickest plan within `lanes`, where no vector can take under `min_interval` cycles anyway."""
    return min(
        plans_within(beats, sum(sizes), lanes, per_beat),
        key=lambda plan: (max(plan.cycles(sizes), min_interval), _size(plan)),
    )


def smallest(beats: Sequence[int], sizes: Sequence[int], cycles: int, per_beat: int = 1) -> Plan | None:
    """The plan with the fewest lanes that takes at most `cycles` a vector, if there is one."""
    plans = sorted(
        plans_within(beats, sum(sizes), MAX_LANES, per_beat), key=lambda plan: (plan.lanes, _size(plan))
    )
    work = sum(sizes) * sum(beats) * per_beat
    return next(
        (plan for plan in plans if plan.lanes * cycles >= work and plan.cycles(sizes) <= cycles), None
    )


def _size(plan: Plan) -> tuple[int, int, int]:
    return plan.channels, plan.lanes, plan.rows


def plans_within(beats: Sequence[int], n_support: int, lanes: int, per_beat: int) -> Iterator[Plan]:
    """Every plan within `lanes`, or the smallest if there is none. A step takes whole beats."""
    lanes = max(lanes, per_beat * sum(n > 0 for n in beats), 1)
    for steps in sorted({ceil_div(n, width) for n in beats for width in range(1, n + 1)} or {1}):
        widths = tuple(ceil_div(n, steps) * per_beat for n in beats)
        for rows in range(1, min(lanes // max(sum(widths), 1), n_support) + 1):
            channels = ceil_div(rows, steps)
            if rows % channels == 0:
                yield Plan(steps, widths, channels, rows // channels)
