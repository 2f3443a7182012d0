"""Times the job of `array_matmul.py` on a GPU beside two cores, from NumPy's inputs to NumPy's products."""

import numba
import numpy as np
from array_matmul import BITS, EVERY_ERROR, MISMATCH, NOISE, THREADS, best_seconds, on_die


def main() -> None:
    rng = np.random.default_rng(0)
    weights, inputs = rng.integers(0, 2**BITS, (2000, 784)), rng.integers(0, 2**BITS, (1000, 784))
    jobs = {"ADC alone": {}, "+ read noise": NOISE, "+ cell mismatch": MISMATCH, "every error": EVERY_ERROR}
    print(f"{'':20}{'cpu':>10}{'cuda':>11}{'ratio':>8}")
    for name, errors in jobs.items():
        cpu, cuda = (on_die(weights, errors, engine) for engine in ("cpu", "cuda"))
        if not np.array_equal(cpu(inputs), cuda(inputs)):
            raise SystemExit(f"{name}: the engines differ")
        slow, fast = best_seconds(cpu, inputs, 20), best_seconds(cuda, inputs, 20)
        print(f"{name:20}{slow * 1e3:7.1f} ms{fast * 1e3:8.2f} ms{slow / fast:7.0f}x")


if __name__ == "__main__":
    numba.set_num_threads(min(THREADS, numba.get_num_threads()))
    main()
