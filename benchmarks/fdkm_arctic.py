"""Broad phone classes of CMU ARCTIC, frame by frame: FDKM against the same machine without dynamics.

    python benchmarks/fdkm_arctic.py [--machine gini|logistic] [--utterances 80]

The phone labels are model-labelled, by forced alignment. Speaker slt's utterances 80 to 109 are the test set.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import recall_score
from sklearn.preprocessing import StandardScaler

from kernsil.algorithms import FDKM, GiniSVM, KernelLogisticRegression, mfcc

CLASSES = {
    "vowel": "AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW",
    "stop": "B D G K P T",
    "fricative": "CH DH F HH JH S SH TH V Z ZH",
    "nasal": "M N NG",
    "semi-vowel": "L R W Y",
    "silence": "SIL",
}


def frames(data: dict[str, np.ndarray], utterances: range) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """The utterances' cepstra, less each one's mean, with their broad classes and their lengths."""
    broad = {phone: name for name, phones in CLASSES.items() for phone in phones.split()}
    names = np.array([broad[phone] for phone in data["phones"]])
    X, y = [], []
    for u in utterances:
        cepstra = mfcc(data["audio"][data["offsets"][u] : data["offsets"][u + 1]], int(data["sample_rate"]))
        _, start, end, phone = data["segments"][data["segments"][:, 0] == u].T
        labels = np.repeat(names[phone], end - start)[: len(cepstra) - start[0]]
        X.append((cepstra - cepstra.mean(axis=0))[start[0] : start[0] + len(labels)])
        y.append(labels)
    return np.vstack(X), np.concatenate(y), [len(labels) for labels in y]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machine", choices=["gini", "logistic"], default="gini")
    parser.add_argument("--utterances", type=int, choices=range(1, 81), default=80, metavar="1..80")
    args = parser.parse_args()
    data = dict(np.load(Path(os.environ["KERNSIL_DATA"]) / "arctic" / "arctic.npz"))
    X, y, lengths = frames(data, range(args.utterances))
    X_test, y_test, test_lengths = frames(data, range(80, 110))
    scaler = StandardScaler().fit(X)
    X, X_test = scaler.transform(X), scaler.transform(X_test)
    print(f"{len(X)} training frames, {len(X_test)} test frames")

    static = GiniSVM() if args.machine == "gini" else KernelLogisticRegression()
    gaps = np.where(np.random.default_rng(0).random(len(y)) < 0.2, None, y)  # pyright: ignore
    dynamic = FDKM(machine=args.machine)
    runs = {
        "static": lambda: static.fit(X, y).predict(X_test),
        "FDKM": lambda: dynamic.fit(X, y, lengths).predict(X_test, test_lengths),
        "FDKM, 20 % missing": lambda: dynamic.fit(X, gaps, lengths).predict(X_test, test_lengths),
    }
    table = {}
    for name, run in runs.items():
        start = time.process_time()
        predicted = run()
        rates = recall_score(y_test, predicted, labels=list(CLASSES), average=None)
        table[name] = [100 * np.mean(predicted == y_test), *(100 * rates), time.process_time() - start]
    print(pd.DataFrame(table, ["all", *CLASSES, "CPU seconds"]).T.round(1).to_string())


if __name__ == "__main__":
    main()
