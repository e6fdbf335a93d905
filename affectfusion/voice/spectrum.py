"""Mel spectra and MFCCs, in NumPy.

`mel_bank.npy` is `librosa.filters.mel(sr=16000, n_fft=400, n_mels=80)`, which is also
Whisper's bank. Importing librosa itself would cost every process seconds.
"""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from affectfusion.core.arrays import Array

WINDOW, HOP, BANDS = 400, 160, 80
_BANK = np.load(Path(__file__).with_name("mel_bank.npy"))
_HANN = np.hanning(WINDOW + 1)[:-1]


def levelled(samples: Array, *, deviation: float = 0.05) -> Array:
    """The sound at one level, so that a microphone's gain does not matter."""
    centred = samples - samples.mean()
    return centred * (deviation / max(float(centred.std()), 1e-9))


def mel_db(samples: Array) -> Array:
    """Filter-bank energies of shape (frames, 80), every 10 ms, down to 80 dB below the peak."""
    frames = sliding_window_view(np.pad(samples, WINDOW // 2, "reflect"), WINDOW)[::HOP]
    power = np.square(np.abs(np.fft.rfft(frames * _HANN))).astype(np.float32)
    decibels = 10 * np.log10(np.maximum(power @ _BANK.T, 1e-10))
    return np.maximum(decibels, decibels.max() - 80)


def mfcc(decibels: Array, *, count: int = 20) -> Array:
    """Cepstral coefficients of shape (frames, count), from `mel_db`."""
    bands = decibels.shape[1]
    basis = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(count)))
    return decibels @ (basis / np.linalg.norm(basis, axis=0))


def whisper_input(samples: Array) -> Array:
    """What Whisper's encoder expects, of shape (80, frames), without its padding to 30 s."""
    return ((mel_db(levelled(samples))[:-1].T + 40) / 40).astype(np.float32)
