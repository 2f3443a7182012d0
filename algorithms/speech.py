"""From audio to frames of features: mel-frequency cepstral coefficients."""

from typing import Any

import numpy as np
from scipy import fft

_POWER_FLOOR = 1e-10


def mfcc(
    audio: Any,
    sample_rate: float,
    *,
    n_coefficients: int = 13,
    n_filters: int = 26,
    frame_ms: float = 25.0,
    step_ms: float = 10.0,
    pre_emphasis: float = 0.97,
    deltas: int = 0,
) -> np.ndarray:
    """The cepstra of one channel of audio, a row for each whole frame: shape (frames, coefficients).

    Frame t starts at t · `step_ms`. Samples are floats within ±1, or 16-bit integers. The steps are
    pre-emphasis, a Hamming window, the power spectrum, triangular filters on HTK's mel scale up to half the
    sample rate, the logarithm and an orthonormal DCT. `deltas=2` appends the first and second central
    differences over time, which look one frame ahead each.
    """
    signal = _signal(audio)
    size, step = round(sample_rate * frame_ms / 1000), round(sample_rate * step_ms / 1000)
    if size < 2 or step < 1:
        raise ValueError(f"{frame_ms:g} ms frames every {step_ms:g} ms are too short at {sample_rate:g} Hz")
    if not 1 <= n_coefficients <= n_filters:
        raise ValueError(f"n_coefficients must be from 1 to n_filters ({n_filters}), not {n_coefficients}")
    if deltas not in (0, 1, 2):
        raise ValueError(f"deltas must be 0, 1 or 2, not {deltas!r}")
    if len(signal) < (needed := size + step * (deltas > 0)):
        raise ValueError(f"the audio has {len(signal)} samples, and needs at least {needed}")

    signal[1:] -= pre_emphasis * signal[:-1]
    frames = np.lib.stride_tricks.sliding_window_view(signal, size)[::step] * np.hamming(size)
    n_fft = 1 << (size - 1).bit_length()
    power = np.abs(np.fft.rfft(frames, n_fft)) ** 2
    energies = np.log(power @ mel_filters(n_filters, n_fft, sample_rate).T + _POWER_FLOOR)
    features = [np.asarray(fft.dct(energies, norm="ortho"))[:, :n_coefficients]]
    for _ in range(deltas):
        features.append(np.gradient(features[-1], axis=0))
    return np.hstack(features)


def mel_filters(n_filters: int, n_fft: int, sample_rate: float) -> np.ndarray:
    """Triangles of height 1, evenly spaced in mel = 2595 log10(1 + f / 700): shape (filters, bins)."""
    corners = 700 * np.expm1(np.linspace(0, np.log1p(sample_rate / 1400), n_filters + 2))
    bins = np.fft.rfftfreq(n_fft, 1 / sample_rate)
    return np.array([np.interp(bins, corners[m : m + 3], [0, 1, 0]) for m in range(n_filters)])


def _signal(audio: Any) -> np.ndarray:
    audio = np.asarray(audio)
    if audio.ndim != 1:
        raise ValueError(f"audio must be one channel of samples, but has shape {audio.shape}")
    if audio.dtype != np.int16 and audio.dtype.kind != "f":
        raise ValueError(f"audio must be int16 or floats within ±1, not {audio.dtype}")
    if not np.isfinite(audio).all():
        raise ValueError("the audio contains NaN or infinity")
    return audio / 32768 if audio.dtype == np.int16 else audio.astype(float)
