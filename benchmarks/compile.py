"""Learnt vectors, and the compiler, on test rows that neither has seen.

python benchmarks/compile.py [vectors] [chips] [fpga]
"""

import sys
import time
from functools import cache

import numpy as np
from studies_data import Split, faces, letter, pendigits, usps

from kernsil.algorithms import SVC, Expansion, sparsify
from kernsil.silicon import quantize
from kernsil.sim import compile_model, simulate

SETS = {
    "pendigits": (pendigits, 1, 10),
    "letter": (letter, 2, 16),
    "USPS": (usps, 1 / 32, 10),
    "faces": (faces, 1 / 256, 10),
}


@cache
def trained(name: str) -> tuple[Expansion, Split]:
    load, gamma, C = SETS[name]
    data = load()
    return Expansion.of(SVC(gamma=gamma, C=C).fit(*data[:2])), data


def vectors() -> None:
    print("4-bit vectors and 6-bit coefficients:  selected  learnt")
    for name, count in {"pendigits": 32, "letter": 256, "USPS": 64}.items():
        model, (X, y, X_test, y_test) = trained(name)
        selected = quantize(sparsify(model, X, budget=count), X, 4, coef_bits=6, refit=False)
        start = time.perf_counter()
        learnt = quantize(model, X, 4, coef_bits=6, n_support=count, y=y)
        seconds = time.perf_counter() - start
        before, after = (np.mean(fixed.predict(X_test) == y_test) for fixed in (selected, learnt))
        print(f"  {name:<10}{count:4} vectors {before:22.2%}{after:8.2%}  in {seconds:.0f} s", flush=True)
    model, (X, *_) = trained("USPS")
    seconds = []
    for refit in (False, "auto"):
        start = time.perf_counter()
        quantize(model, X, refit=refit)
        seconds.append(time.perf_counter() - start)
    print(f"The refit adds {seconds[1] - seconds[0]:.1f} s to quantising USPS.")


def compiled(name: str, metric: str = "accuracy", **goal: object) -> None:
    model, (X, y, X_test, y_test) = trained(name)
    start = time.perf_counter()
    built = compile_model(model, X, y, **goal)
    seconds = time.perf_counter() - start
    chip, dies = (built.chip, 20) if built.chip else ("ideal", 1)
    run = simulate(built.fixed, X_test, y_test, chip=chip, dies=dies, metric=metric)
    print(f"\n{name}, in {seconds:.0f} s. {built}")
    print(f"On the test rows: {metric} {run.mean:.4f}, and {run.float_score:.4f} in float", flush=True)


def chips() -> None:
    for name in ("pendigits", "letter", "USPS"):
        compiled(name, chip="typical")
    compiled("faces", "auc", chip="kerneltron")


def fpga() -> None:
    compiled("USPS", target="ice40-up5k", max_loss=0.02)


if __name__ == "__main__":
    for part in (vectors, chips, fpga):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
