"""Each read-out against its integer definition, with ties, extreme scores and stalls."""

from types import SimpleNamespace

import numpy as np
import pytest
from amaranth import signed
from amaranth.sim import Simulator

from kernsil.algorithms.readouts import Argmax, Forward, Gini, Logistic, Sign, Vote
from kernsil.rtl.blocks.readouts import Readout, ReadoutPlan
from kernsil.silicon.fixed.probabilities import FixedForward, FixedGini, FixedLogistic
from kernsil.silicon.fixed.stages import Table

SCORE = signed(14)


def logistic(gain=1):
    knots = np.maximum(255 / (1 + np.exp(-gain * np.arange(-8, 9))), 1).astype(np.int64)
    table = Table(
        low=-512,
        high=511,
        origin=-512,
        mantissa_bits=3,
        min_shift=6,
        fraction_bits=6,
        mirror=16,
        bases=knots[:-1],
        slopes=np.diff(knots),
    )
    return FixedLogistic(table, 7)


def machine(readout, n_classes, probabilities=None):
    """As much of a FixedMachine as its read-out needs."""
    return SimpleNamespace(
        readout=readout,
        classes=np.arange(n_classes),
        n_scores=readout.n_scores(n_classes),
        probabilities=probabilities,
    )


def forward(transition, initial):
    initial = np.array(initial)
    return machine(Forward(Logistic(), initial), len(initial), FixedForward(transition, initial))


MACHINES = {
    "sign": machine(Sign(), 2),
    "strict sign": machine(Sign(strict=True), 2),
    **{f"vote {n}": machine(Vote(), n) for n in (2, 3, 4, 7)},
    **{f"argmax {n}": machine(Argmax(), n) for n in (2, 3, 8)},
    **{f"logistic {n}": machine(Logistic(), n, logistic()) for n in (2, 3, 4)},
    **{f"gini {n}": machine(Gini(1), n, FixedGini(9, 6)) for n in (2, 3, 4)},
    "gini without rounding": machine(Gini(1), 3, FixedGini(4, 4)),
    "gini deeper than the scores": machine(Gini(1), 3, FixedGini(16, 6)),
    "forward logistic 2": forward(logistic(), [128, 0]),
    "forward logistic 3": forward(logistic(), [42, 42, 42]),
    "forward gini 2": forward(FixedGini(9, 6), [32, 32]),
    "forward gini 4": forward(FixedGini(9, 6), [0, 64, 0, 0]),
}


def random_scores(fixed, n=24):
    rng = np.random.default_rng(0)
    scores = rng.integers(-(2**13), 2**13, (n, fixed.n_scores)) >> rng.choice([0, 4, 5, 6, 12], (n, 1))
    scores[1:4] = [[0], [-(2**13)], [2**13 - 1]]
    scores[4] = rng.choice([-(2**13), 2**13 - 1], fixed.n_scores)
    return scores


def expected(fixed, scores, lengths=None):
    if isinstance(fixed.readout, Forward):
        alphas = fixed.probabilities(scores, lengths)
        return np.column_stack([alphas, alphas.argmax(axis=1)]).tolist()
    columns = [fixed.probabilities(scores)] if fixed.probabilities else []
    return np.column_stack([*columns, fixed.readout.decide(scores)]).tolist()


def run(plan, scores, *, starts=(), skips=(), stall=0.0, contents=None):
    """The results of each vector, and the cycle of each one's last score and first result."""
    dut, rng = Readout(plan), np.random.default_rng(1)
    beats = [
        {"score": score, "start": n in starts, "skip": n in skips}
        for n, row in enumerate(scores.tolist())
        for score in row
    ]
    taken, given = [], []

    async def bench(ctx):
        for name, words in (contents or {}).items():
            port = dut.loads[name]
            for address, word in enumerate(words):
                for signal, value in ((port.addr, address), (port.data, word), (port.en, 1)):
                    ctx.set(signal, value)
                await ctx.tick()
            ctx.set(port.en, 0)
        for cycle in range(3 * len(scores) * plan.interval):
            valid, ready = rng.random(2) >= stall
            valid = bool(valid) and len(taken) < len(beats)
            ctx.set(dut.scores.valid, valid)
            ctx.set(dut.scores.payload, beats[len(taken)] if valid else {"score": -77, "start": 1, "skip": 1})
            ctx.set(dut.results.ready, bool(ready))
            *_, accepts, offers, result = await ctx.tick().sample(
                dut.scores.ready, dut.results.valid, dut.results.payload
            )
            if valid and accepts:
                taken.append(cycle)
            if ready and offers:
                given.append((cycle, result.value, result.last))
            if len(given) == len(scores) * plan.beats:
                break

    simulator = Simulator(dut)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    cycles, values, last = np.reshape(given, (len(scores), plan.beats, 3)).transpose(2, 0, 1)
    assert (last == (np.arange(plan.beats) == plan.beats - 1)).all()
    return values.tolist(), np.array(taken[plan.n_scores - 1 :: plan.n_scores]), cycles[:, 0]


@pytest.mark.parametrize("name", MACHINES)
def test_results_and_timing_are_as_declared(name):
    fixed = MACHINES[name]
    plan, scores = ReadoutPlan(fixed, SCORE), random_scores(fixed, 16)
    results, last_scores, first_results = run(plan, scores, starts={9})
    assert results == expected(fixed, scores, [9, 7])
    assert set(first_results - last_scores) == {plan.latency}
    assert set(np.diff(last_scores)) == {plan.interval}


@pytest.mark.parametrize("name", ["sign", "vote 4", "argmax 3", "logistic 2", "gini 3", "forward gini 2"])
def test_stalls_lose_nothing(name):
    fixed = MACHINES[name]
    scores = random_scores(fixed)
    assert run(ReadoutPlan(fixed, SCORE), scores, stall=0.4)[0] == expected(fixed, scores)


def test_a_skipped_frame_leaves_the_state_but_still_starts_its_sequence():
    fixed = MACHINES["forward logistic 2"]
    scores, kept = random_scores(fixed, 12) >> 5, [1, 2, 4, 5, 7, 8, 9, 10, 11]
    results = run(ReadoutPlan(fixed, SCORE), scores, starts={6}, skips={0, 3, 6})[0]
    assert [results[n] for n in kept] == expected(fixed, scores[kept], [4, 5])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (MACHINES["sign"], MACHINES["strict sign"]),
        (MACHINES["logistic 3"], machine(Logistic(), 3, logistic(gain=0.3))),
        (MACHINES["gini 3"], machine(Gini(1), 3, FixedGini(12, 6))),
        (MACHINES["forward gini 2"], forward(FixedGini(7, 6), [4, 60])),
    ],
)
def test_reloading(first, second):
    plan, scores = ReadoutPlan(first, SCORE, reloadable=True), random_scores(first, 10)
    assert expected(first, scores) != expected(second, scores)
    assert run(plan, scores)[0] == expected(first, scores)
    assert run(plan, scores, contents=plan.contents(second))[0] == expected(second, scores)


def test_another_read_out_is_refused():
    plan = ReadoutPlan(MACHINES["vote 3"], SCORE, reloadable=True)
    with pytest.raises(ValueError, match="Vote over 4 classes, and the core's is Vote over 3 classes"):
        plan.contents(MACHINES["vote 4"])
    plan = ReadoutPlan(MACHINES["gini 3"], SCORE, reloadable=True)
    with pytest.raises(ValueError, match="Gini depth has 30 bits"):
        plan.contents(machine(Gini(1), 3, FixedGini(30, 6)))
