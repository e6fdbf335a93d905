"""Log-mel spectrograms and mel-frequency cepstral coefficients (MFCCs) of 16 kHz audio, in NumPy.

mel_bank.npy holds ``librosa.filters.mel(sr=16000, n_fft=400, n_mels=80)``, which is also Whisper's
filter bank. Importing librosa itself would cost every process seconds.
"""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from affectfusion.core.arrays import Array

# The STFT's window length in samples, which is 25 ms.
WINDOW_LENGTH = 400
# The STFT's hop length in samples, which is 10 ms.
HOP_LENGTH = 160
# The number of mel bands.
MEL_BANDS = 80
# The (80, 201) mel filter bank.
MEL_BANK = np.load(Path(__file__).with_name("mel_bank.npy"))
# The periodic Hann window.
_HANN = np.hanning(WINDOW_LENGTH + 1)[:-1]
# A spectrogram is floored this many decibels below its peak, as by librosa's `top_db`.
_TOP_DB = 80


def normalise_level(samples: Array, *, deviation: float = 0.05) -> Array:
    """Scale (n,) samples to zero mean and this standard deviation, so that gain does not matter."""
    centred = samples - samples.mean()
    return centred * (deviation / max(float(centred.std()), 1e-9))


def log_mel_db(samples: Array) -> Array:
    """Compute the log-mel spectrogram of (n,) samples.

    Returns
    -------
    (frames, 80) array
        Filter-bank energies in decibels, floored 80 dB below the peak. Frame i is centred on i
        times 10 ms.
    """
    padded = np.pad(samples, WINDOW_LENGTH // 2, "reflect")
    frames = sliding_window_view(padded, WINDOW_LENGTH)[::HOP_LENGTH]
    power = np.square(np.abs(np.fft.rfft(frames * _HANN))).astype(np.float32)
    decibels = 10 * np.log10(np.maximum(power @ MEL_BANK.T, 1e-10))
    return np.maximum(decibels, decibels.max() - _TOP_DB)


def mfcc(decibels: Array, *, count: int = 20) -> Array:
    """Compute MFCCs, as the orthonormal DCT-II of a log-mel spectrogram.

    Parameters
    ----------
    decibels : (frames, bands) array
        From `log_mel_db`.
    count
        The number of coefficients, the zeroth included.

    Returns
    -------
    (frames, count) array
    """
    bands = decibels.shape[1]
    basis = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(count)))
    return decibels @ (basis / np.linalg.norm(basis, axis=0))


def whisper_input(samples: Array) -> Array:
    """Compute the (80, frames) scaled log-mel spectrogram that Whisper's encoder expects.

    Unlike in Whisper's own front end, the level of the (n,) samples is normalised first, and they
    are not padded to 30 s.
    """
    return ((log_mel_db(normalise_level(samples))[:-1].T + 40) / 40).astype(np.float32)
