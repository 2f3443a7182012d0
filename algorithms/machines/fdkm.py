"""The forward decoding kernel machine of Chakrabartty and Cauwenberghs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import column_or_1d

from .. import checks
from ..progress import track
from ..readouts import Forward, Gini, Logistic, sequence_starts
from ..solvers.dual import Solution
from .base import sample_weights
from .probability import ProbabilityMachine

# A frame whose previous state is less likely than this is left out of that state's machine.
_LEAST_WEIGHT = 0.01


@dataclass(eq=False, repr=False, kw_only=True)
class FDKM(ProbabilityMachine):
    """Labels the frames of sequences: α_i[n] = Σ_j P(i | j, x[n]) α_j[n − 1], and the largest α wins.

    P(· | j, x) is one `machine`, "gini" or "logistic", for each previous state j, trained with the weights
    α_j[n − 1]. The first of the `epochs` takes those from the labels. Each later one starts a frame further
    back and decodes forward from there, so that the machines learn to recover from their own mistakes.

    X holds the frames of all sequences, one after another, and `lengths` says how many each has; without it,
    X is one sequence. A label that is None, NaN or equal to `missing` is filled in from α. `depth` and the
    other arguments are those of `GiniSVM`.
    """

    machine: str = "gini"
    epochs: int = 2
    missing: Any = None
    depth: float = 2.0

    def fit(self, X: Any, y: Any, lengths: Any = None) -> Self:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Train on frames X with one label each."""
        self._check_solver()
        checks.whole_number("epochs", self.epochs, 1, owner=self)
        transition = self._readout()
        labels, known = self._fit_frames(y)
        samples = self._fit_samples(X, labels.argmax(axis=1), known)
        starts = sequence_starts(len(samples), lengths)
        # One more sequence, starting as an average frame does, keeps every first state possible.
        first = labels[starts].sum(axis=0) + labels[known].mean(axis=0)
        readout = Forward(transition, first / first.sum())

        wanted, before = labels, _previous(labels, starts, readout.initial) * known[:, None]
        for epoch in track(range(1, self.epochs + 1), "Epochs"):
            fits = [self._fit_state(samples, wanted, weights, known, transition) for weights in before.T]
            coef = np.hstack([coef for coef, _ in fits])
            self._keep_support(samples, coef, [part for _, parts in fits for part in parts], readout)
            if epoch < self.epochs:
                steps = readout.transitions(self.expansion_.scores(samples))
                wanted = _filled(labels, known, steps, starts, readout.initial)
                before = _looking_back(wanted, steps, starts, readout.initial, epoch)
        return self

    def predict_proba(self, X: Any, lengths: Any = None) -> np.ndarray:
        """α, the probability of each of `classes_` given the frames so far: shape (frames, classes)."""
        return self.to_expansion().predict_proba(self._samples(X), lengths=lengths)

    def predict(self, X: Any, lengths: Any = None) -> np.ndarray:
        """The label of each frame."""
        return self.to_expansion().predict(self._samples(X), lengths=lengths)

    def decision_function(self, X: Any, lengths: Any = None) -> np.ndarray:
        """α; for two classes, α of the second less α of the first. The Expansion gives the raw scores."""
        alpha = self.predict_proba(X, lengths)
        return alpha[:, 1] - alpha[:, 0] if alpha.shape[1] == 2 else alpha

    def score(self, X: Any, y: Any, lengths: Any = None, *, sample_weight: Any = None) -> float:  # pyright: ignore[reportIncompatibleMethodOverride]
        """The share of the labelled frames that are decoded correctly."""
        y, known = self._labelled(y)
        predicted, weights = self.predict(X, lengths), sample_weights(sample_weight, len(known))
        if len(predicted) != len(known):
            raise ValueError(f"X has {len(predicted)} frames, but y has {len(known)}")
        return float(accuracy_score(y, predicted[known], sample_weight=weights[known]))

    def stream(self, chunks: Iterable[Any]) -> Iterator[np.ndarray]:
        """Decode one sequence as it arrives: yields α for each chunk of frames, however they are cut."""
        expansion = self.to_expansion()
        readout = expansion.readout
        assert isinstance(readout, Forward)
        for chunk in chunks:
            alpha = readout.probabilities(expansion.scores(self._samples(chunk)))
            if len(alpha):
                readout = replace(readout, initial=alpha[-1].copy())
            yield alpha

    def _readout(self) -> Logistic | Gini:
        checks.one_of("each state's machine", self.machine, "gini", "logistic", owner=self)
        checks.number("depth", self.depth, above=0, owner=self)
        return Gini(float(self.depth)) if self.machine == "gini" else Logistic()

    def _labelled(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """The labels that are there, and which frames have one."""
        if y is None:
            raise ValueError("FDKM requires y to be passed, but the target y is None")
        y = column_or_1d(np.asarray(y, object), warn=True)
        known = ~pd.isna(y)
        known[known] = y[known] != self.missing
        if not known.any():
            raise ValueError("FDKM needs labels, but y holds none")
        return np.array(y[known].tolist()), known

    def _fit_frames(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Set `classes_`, and return one-hot labels, all zero where missing, and which frames have one."""
        y, known = self._labelled(y)
        labels = self._fit_targets(y, None)[0]
        frames = np.zeros((len(known), labels.shape[1]))
        frames[known] = labels
        return frames, known

    def _fit_state(
        self,
        samples: np.ndarray,
        wanted: np.ndarray,
        weights: np.ndarray,
        known: np.ndarray,
        transition: Logistic | Gini,
    ) -> tuple[np.ndarray, list[Solution]]:
        """The machine of one previous state. If no frame follows that state, it learns from all of them."""
        weights = np.where(weights >= _LEAST_WEIGHT, weights, 0.0)
        return self._solve(samples, wanted, weights if weights.any() else 1.0 * known, transition)


def _previous(alpha: np.ndarray, starts: np.ndarray, initial: np.ndarray) -> np.ndarray:
    """α[n − 1] for each frame n."""
    return np.where(starts[:, None], initial, np.roll(alpha, 1, axis=0))


def _filled(
    labels: np.ndarray, known: np.ndarray, steps: np.ndarray, starts: np.ndarray, initial: np.ndarray
) -> np.ndarray:
    """The labels, with each missing one decoded forward from the last that is known."""
    filled = labels.copy()
    for n in np.flatnonzero(~known):
        filled[n] = (initial if starts[n] else filled[n - 1]) @ steps[n]
    return filled


def _looking_back(
    labels: np.ndarray, steps: np.ndarray, starts: np.ndarray, initial: np.ndarray, frames: int
) -> np.ndarray:
    """α[n − 1] for each frame n, decoded forward from the label that stands so many `frames` earlier."""
    before = _previous(labels, starts, initial)
    for _ in range(frames):
        before = _previous(np.einsum("nj,nji->ni", before, steps), starts, initial)
    return before
