"""Speed of the string and graph kernels: python benchmarks/structured_kernels.py

KERNSIL_DATA names the folder that holds splice/ and mutag/. Times are processor seconds on one core.
"""

import gzip
import os
from collections.abc import Callable
from pathlib import Path
from time import process_time

import numpy as np
from kernel_accuracy import mutag
from threadpoolctl import threadpool_limits

from kernsil.algorithms.kernels import RandomWalk, Subsequence


def timed(job: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    with threadpool_limits(1):
        start = process_time()
        result = job()
        return process_time() - start, result


def splice(data: Path) -> list[str]:
    with gzip.open(data / "splice" / "splice.arff.gz", "rt") as file:
        rows = [line.split(",") for line in file if line.count(",") == 61 and line[0] not in "%@"]
    return ["".join(base.strip() for base in row[1:-1]) for row in rows]


def subsequences(data: Path) -> None:
    kernel, everything = Subsequence(length=3), splice(data)
    X = kernel.samples(np.random.default_rng(0).permutation(everything)[:1000])
    kernel(X[:2]), kernel.matched(X[:2], X[:2])  # compile
    seconds, K = timed(lambda: kernel(X))
    print(f"Subsequence, {len(X)} splice sequences of {len(X[0])} bases, length 3: {seconds:.3f} s")
    seconds, matched = timed(lambda: kernel.matched(X, X))
    print(
        f"  by dynamic programming alone: {seconds:.2f} s, differing by {np.abs(matched / K - 1).max():.0e}"
    )


def walks(data: Path, decay: float = 0.05) -> None:
    graphs, _ = mutag(data)
    kernel, upper = RandomWalk(decay), np.triu_indices(len(graphs))

    def dense(A: np.ndarray, B: np.ndarray) -> float:
        n = len(A) * len(B)
        return np.linalg.solve(np.eye(n) - np.kron(decay * A, B), np.ones(n)).sum()

    kernel(graphs[:2])  # compile
    ours, K = timed(lambda: kernel(graphs))
    theirs, solved = timed(
        lambda: np.array([dense(graphs[i], graphs[j]) for i, j in zip(*upper, strict=True)])
    )
    print(f"RandomWalk, {len(graphs)} MUTAG graphs: {ours:.3f} s")
    print(f"  dense Kronecker solves of one triangle: {theirs:.1f} s, {theirs / ours:.0f} times as long")
    print(f"  they differ by {np.abs(K[upper] / solved - 1).max():.0e}")


if __name__ == "__main__":
    subsequences(Path(os.environ["KERNSIL_DATA"]))
    walks(Path(os.environ["KERNSIL_DATA"]))
