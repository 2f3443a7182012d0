"""A machine's stages, joined into one pipeline in which every path takes the same time."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Shape, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...silicon.fixed.machine import FixedMachine
from ...silicon.fixed.stages import LookUp, Multiplication, Stage, WeightedSum
from .arithmetic import ProductPlan, SumPlan
from .pipeline import delay, shape_of
from .settings import Bank, LoadPort, Setting, check_fits
from .table import TablePlan


class StagePlan:
    """Widths, latency and settings of the stages of `fixed`, whose reductions have the shapes `inputs`.

    A reloadable plan takes any machine whose stages are wired alike and whose values fit.
    """

    def __init__(
        self, fixed: FixedMachine, *, reloadable: bool = False, inputs: Sequence[Shape] | None = None
    ) -> None:
        self.reloadable = reloadable
        spans = fixed.spans[: len(fixed.reductions)]
        self.inputs = [shape_of(span) for span in spans] if inputs is None else list(inputs)
        self.sources = [sources_of(stage) for stage in fixed.stages]
        self._wiring = _wiring(fixed)
        self.shapes, self.times = list(self.inputs), [0] * len(self.inputs)
        self.stages: list[Any] = []
        for stage, sources in zip(fixed.stages, self.sources, strict=True):
            span = fixed.spans[len(self.shapes)]
            output = signed(max(span.bits, fixed.kernel_bits) + 1) if reloadable else shape_of(span)
            plan = self._plan(stage, [self.shapes[source] for source in sources], output)
            self.stages.append(plan)
            self.shapes.append(output)
            self.times.append(max(self.times[source] for source in sources) + plan.latency)
        self.output, self.latency = self.shapes[-1], self.times[-1]
        self.multipliers = [multiplier for plan in self.stages for multiplier in plan.multipliers]
        self.settings = self._settings(fixed)

    def contents(self, fixed: FixedMachine) -> dict[str, list[int]]:
        """The words to write to each of `KernelStages.loads`. A machine that does not fit is refused."""
        if _wiring(fixed) != self._wiring:
            raise ValueError(f"its kernel takes {_wiring(fixed)}, and the core has {self._wiring}")
        for number, (span, shape) in enumerate(zip(fixed.spans, self.shapes, strict=True)):
            check_fits("a reduction" if number < len(self.inputs) else "a kernel value", span, shape)
        return {setting.name: setting.words() for setting in self._settings(fixed)}

    def _plan(self, stage: Stage, sources: list[Shape], output: Shape) -> TablePlan | SumPlan | ProductPlan:
        number = len(self.stages)
        match stage:
            case LookUp():
                return TablePlan(
                    f"table{number}", stage.table, sources[0], output, reloadable=self.reloadable
                )
            case WeightedSum():
                return SumPlan(f"sum{number}", stage, sources, output, reloadable=self.reloadable)
            case Multiplication():
                return ProductPlan(f"product{number}", stage, sources, output)

    def _settings(self, fixed: FixedMachine) -> list[Setting]:
        return [
            setting
            for plan, stage in zip(self.stages, fixed.stages, strict=True)
            for setting in plan.settings(stage.table if isinstance(stage, LookUp) else stage)
        ]


class KernelStages(wiring.Component):
    """`value` is the kernel value of the `reductions` of `plan.latency` cycles before. It never stalls."""

    def __init__(self, plan: StagePlan) -> None:
        self.plan = plan
        self.loads = {setting.name: LoadPort(setting) for setting in plan.settings if plan.reloadable}
        inputs = {f"reduction{i}": In(shape) for i, shape in enumerate(plan.inputs)}
        super().__init__({**inputs, "value": Out(plan.output)})
        self.reductions = [getattr(self, name) for name in inputs]

    def elaborate(self, platform: Any) -> Module:
        m, plan = Module(), self.plan
        bank = Bank(m, plan.settings, self.loads)
        signals: list[Value] = list(self.reductions)
        for stage, sources in zip(plan.stages, plan.sources, strict=True):
            start = plan.times[len(signals)] - stage.latency
            signals.append(
                stage.build(m, bank, *(delay(m, signals[s], start - plan.times[s]) for s in sources))
            )
        m.d.comb += self.value.eq(signals[-1])
        return m


def sources_of(stage: Stage) -> tuple[int, ...]:
    match stage:
        case LookUp():
            return (stage.source,)
        case WeightedSum():
            return tuple(stage.sources)
        case Multiplication():
            return (stage.left, stage.right)


def _wiring(fixed: FixedMachine) -> str:
    """The stages as one formula over the reductions r0, r1, …"""
    names = {LookUp: "table", WeightedSum: "sum", Multiplication: "product"}
    labels = [f"r{i}" for i in range(len(fixed.reductions))] + [f"s{i}" for i in range(len(fixed.stages))]
    steps = [
        f"s{i} = {names[type(stage)]}({', '.join(labels[source] for source in sources_of(stage))})"
        for i, stage in enumerate(fixed.stages)
    ]
    return "; ".join(steps) or "no stage after the reduction"
