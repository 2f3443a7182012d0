"""A core on paper: its widths, its plan, its timing and what its memories hold. Nothing here elaborates."""

from functools import cached_property

import numpy as np
from amaranth.hdl import Shape, signed

from ..algorithms.readouts import Forward
from ..silicon.fixed.integers import MAX_BITS
from ..silicon.fixed.machine import FixedMachine
from .datapath.lanes import LANES
from .datapath.reducer import Reducer
from .datapath.scores import LEAD, ScoreStage, terms_of
from .datapath.streams import QUEUE_LATENCY, bus_bits
from .options import DEFAULT_LANES, Options
from .pipeline import ceil_div, index_shape, power_of_two
from .plan import MAX_LANES, Plan, quickest, smallest
from .readouts import ReadoutPlan
from .stages import StagePlan
from .stages.settings import Setting

SPARE_CAPACITY = 0.25
MAX_CYCLES = 2**31


class Design:
    """The core for `fixed`. The `plan` is searched for, unless it is given."""

    def __init__(self, fixed: FixedMachine, options: Options, plan: Plan | None = None) -> None:
        _check_model(fixed, options)
        self.fixed, self.options = fixed, options
        reloadable, kernel_only = options.reloadable, options.output == "kernel"
        spare = int(fixed.n_support * SPARE_CAPACITY) if reloadable else 0
        self.capacity = options.capacity or fixed.n_support + spare
        lanes = [
            LANES[type(r)](f"reduction{i}", r, reloadable=reloadable, logic_bits=options.logic_bits)
            for i, r in enumerate(fixed.reductions)
        ]
        self.stages = StagePlan(fixed, reloadable=reloadable, inputs=[lane.total for lane in lanes])
        self.score = self._score_shape()
        decides = fixed.classes is not None and not kernel_only
        self.readout = ReadoutPlan(fixed, self.score, reloadable=reloadable) if decides else None
        self.sequences = decides and isinstance(fixed.readout, Forward)
        self.plan = plan = plan or self._search()

        sizes = self._sizes(fixed)
        self.blocks = plan.most_blocks(self.capacity, len(sizes)) if reloadable else plan.blocks(sizes)
        self.reducers = [
            Reducer(lane, reduction, plan, width, self.blocks)
            for lane, reduction, width in zip(lanes, fixed.reductions, plan.widths, strict=True)
        ]
        self.reduced = max(reducer.latency for reducer in self.reducers)
        self.kernel_latency = self.reduced + self.stages.latency
        self.scores = None
        if not kernel_only:
            self.scores = ScoreStage(
                fixed, plan, self.stages.output, self.score, blocks=self.blocks, logic_bits=options.logic_bits
            )
        self.slots = max(2, power_of_two(ceil_div(self._stay(fixed), max(self.floor, plan.cycles(sizes)))))
        self.initial = self.settings(fixed)

    # Timing

    @cached_property
    def floor(self) -> int:
        """The fewest cycles a vector that the streams and the read-out allow, with any number of lanes."""
        fixed = self.fixed
        if self.options.output == "kernel":
            return fixed.n_features
        terms = terms_of(fixed.groups)
        reading = self.readout.latency + self.readout.beats if self.readout else 0
        return max(fixed.n_features, (fixed.n_scores - 1) * terms + max(terms, reading))

    def cycles(self, fixed: FixedMachine) -> int:
        """From one vector to the next while the streams never stall, with `fixed` loaded."""
        return max(self.floor, self.plan.cycles(self._sizes(fixed)), ceil_div(self._stay(fixed), self.slots))

    def latency(self, fixed: FixedMachine) -> int:
        """From a vector's first beat to its packet's last, in an idle core with `fixed` loaded."""
        padding = (
            0 if self.scores else -ceil_div(fixed.n_support, self.plan.channels) % self.plan.rows_per_channel
        )
        return self._stay(fixed) - padding * self.plan.spacing

    def _stay(self, fixed: FixedMachine) -> int:
        """How long a vector keeps its slot."""
        plan, finish = self.plan, QUEUE_LATENCY
        if self.scores:
            finish = self.scores.latency - LEAD + (fixed.n_scores - 1) * self.scores.terms
            finish += self.readout.latency + self.readout.beats - 1 if self.readout else 0
        last_step = fixed.n_features + 1 + plan.cycles(self._sizes(fixed))
        last_beat = last_step + 1 + (plan.rows_per_channel - 1) * plan.spacing
        return last_beat + self.kernel_latency + finish + 1

    # Streams

    @property
    def input_bits(self) -> int:
        return bus_bits(self.fixed.bits)

    @property
    def field_bits(self) -> int:
        """The width on the output stream of one value."""
        if self.scores is None:
            return bus_bits(self.stages.output.width, 16)
        score_bits = self.score.width if self.options.output == "scores" else 0
        return bus_bits(max(score_bits, self.readout.width + 1 if self.readout else 0), 32)

    @property
    def values_per_beat(self) -> int:
        return self.plan.channels if self.scores is None else 1

    @property
    def multipliers(self) -> list[tuple[int, int, int]]:
        """The products that are left to DSP blocks: the operands' widths, and a count."""
        counts: dict[tuple[int, int], int] = {}
        stages = [(a, b, n * self.plan.channels) for a, b, n in self.stages.multipliers]
        parts = [part.multipliers for part in (*self.reducers, self.scores, self.readout) if part is not None]
        for a, b, n in (entry for entries in (*parts, stages) for entry in entries):
            counts[a, b] = counts.get((a, b), 0) + n
        return [(a, b, n) for (a, b), n in counts.items()]

    # Contents

    def settings(self, fixed: FixedMachine) -> dict[str, list[Setting]]:
        """What `fixed` puts in the memories and counters of each part of the datapath."""
        plan, order = self.plan, self.plan.order(self._sizes(fixed))
        beats, addresses = self.blocks * plan.rows_per_channel, self.blocks * plan.steps
        slowest = max(self.floor, addresses, self._stay(self.fixed)) if self.options.reloadable else 0
        limits = [
            Setting("last_address", index_shape(addresses), [plan.cycles(self._sizes(fixed)) - 1]),
            Setting(
                "last_cycle", index_shape(max(slowest, self.cycles(self.fixed))), [self.cycles(fixed) - 1]
            ),
            Setting("last_beat", index_shape(beats), [len(order) - 1]),
            Setting("last_value_beat", index_shape(beats), [ceil_div(fixed.n_support, plan.channels) - 1]),
        ]
        used = (
            True,
            True,
            self.scores is None or any(r.has_offsets for r in self.reducers),
            self.scores is None,
        )
        settings = {"limits": [setting for setting, needed in zip(limits, used, strict=True) if needed]}
        for reducer, reduction in zip(self.reducers, fixed.reductions, strict=True):
            settings[reducer.lane.name] = reducer.settings(reduction, order)
        return settings | ({"scores": self.scores.settings(fixed)} if self.scores else {})

    @property
    def writable(self) -> list[Setting]:
        """All that a reloadable core lets its host write."""
        own = [setting for settings in self.initial.values() for setting in settings]
        others = self.stages.settings + (self.readout.settings if self.readout else [])
        return own + others if self.options.reloadable else []

    def contents(self, fixed: FixedMachine) -> dict[str, list[int]]:
        """The words of each of `writable` that make the core run `fixed`. A misfit is refused."""
        if not self.options.reloadable:
            raise ValueError("this core is not reloadable: generate it with reloadable=True")
        try:
            self._check_alike(fixed)
            words = self.readout.contents(fixed) if self.readout else {}
            if self.scores and not np.array_equal(fixed.groups.feeds, self.fixed.groups.feeds):
                raise ValueError(
                    f"it has {fixed.n_scores} scores from {len(fixed.groups.sizes)} groups of support "
                    f"vectors, and the core has {self.fixed.n_scores} from {len(self.fixed.groups.sizes)}"
                )
            words |= self.stages.contents(fixed)
            return words | {s.name: s.words() for settings in self.settings(fixed).values() for s in settings}
        except ValueError as error:
            raise ValueError(f"the model does not fit the core: {error}") from error

    def _check_alike(self, fixed: FixedMachine) -> None:
        def traits(model: FixedMachine) -> dict[str, object]:
            return {
                "feature count": model.n_features,
                "input width": model.bits,
                "support-vector width": model.support_bits,
                "reduction": " and ".join(type(reduction).__name__ for reduction in model.reductions),
                "choice of columns": [sorted(reduction.columns.tolist()) for reduction in model.reductions],
                "output": "values" if model.classes is None and self.scores else "classes",
            }

        for (what, given), built in zip(traits(fixed).items(), traits(self.fixed).values(), strict=True):
            if given != built:
                raise ValueError(f"its {what} is {given}, and the core's is {built}")
        if not 0 < fixed.n_support <= self.capacity:
            raise ValueError(f"it has {fixed.n_support} support vectors, and the core holds {self.capacity}")

    def _sizes(self, fixed: FixedMachine) -> list[int]:
        return [fixed.n_support] if self.options.output == "kernel" else fixed.groups.sizes.tolist()

    def _score_shape(self) -> Shape:
        span = self.fixed.score_span
        bits = span.bits + (not span.signed)
        if self.options.reloadable:
            bits = max(bits + 1, self.stages.output.width + self.fixed.coef_bits + self.capacity.bit_length())
        return signed(min(bits, MAX_BITS + 1))

    def _search(self) -> Plan:
        options, sizes = self.options, self._sizes(self.fixed)
        columns = [len(reduction.columns) for reduction in self.fixed.reductions]
        if options.throughput is None:
            return quickest(columns, sizes, options.lanes or DEFAULT_LANES, self.floor)
        cycles = int(min(options.clock_mhz * 1e6 / options.throughput, MAX_CYCLES))
        if cycles >= self.floor and (plan := smallest(columns, sizes, cycles)):
            return plan
        best = max(self.floor, quickest(columns, sizes, MAX_LANES, self.floor).cycles(sizes))
        cause = "its streams and read-out take" if best == self.floor else f"{MAX_LANES} lanes take"
        raise ValueError(
            f"no core reaches {options.throughput:,.0f} vectors a second at {options.clock_mhz:g} MHz: "
            f"{cause} {best} cycles a vector, which allows {int(options.clock_mhz * 1e6 / best):,}"
        )


def _check_model(fixed: FixedMachine, options: Options) -> None:
    if not isinstance(fixed, FixedMachine):
        raise ValueError(
            f"a core is made from a FixedMachine, not from {type(fixed).__name__}: quantize it first"
        )
    if not fixed.n_support:
        raise ValueError("the model has no support vectors, so its scores are constants and need no core")
    if options.output == "decision" and fixed.classes is None:
        raise ValueError('this model gives values, and has no classes for output="decision"')
    if options.capacity is not None and options.capacity < fixed.n_support:
        raise ValueError(f"a capacity of {options.capacity} cannot hold {fixed.n_support} support vectors")
