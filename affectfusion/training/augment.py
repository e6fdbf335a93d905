"""Other rooms and microphones, so that a voice model does not learn its own."""

import numpy as np
from scipy import fft, signal

from affectfusion.arrays import Array
from affectfusion.media.events import SAMPLE_RATE


def another_recording(samples: Array, rng: np.random.Generator) -> Array:
    """The same speech from a slightly different throat, in a random room and channel."""
    if rng.random() < 0.6:
        samples = signal.resample_poly(samples, 20, int(rng.integers(18, 23)))
    size = fft.next_fast_len(len(samples) + SAMPLE_RATE // 2, real=True)
    hertz = fft.rfftfreq(size, 1 / SAMPLE_RATE)
    spectrum = fft.rfft(samples, size) * _microphone(hertz, rng)
    if rng.random() < 0.3:
        spectrum *= fft.rfft(_room(rng), size)
    if rng.random() < 0.5:
        tilt = np.maximum(hertz, 50) ** -rng.choice([0, 0, 0.5, 1])
        noise = fft.rfft(rng.normal(size=size)) * tilt
        level = np.linalg.norm(spectrum) / np.linalg.norm(noise)
        spectrum += noise * level * 10 ** (-rng.uniform(10, 35) / 20)
    if rng.random() < 0.3:
        low, high = rng.uniform(100, 400), rng.choice([3400, 3400, 3800, 5500])
        spectrum /= np.sqrt((1 + (low / (hertz + 1)) ** 8) * (1 + (hertz / high) ** 60))
    samples = fft.irfft(spectrum, size)[: len(samples)]
    if rng.random() < 0.15:
        samples = _mu_law(samples)
    return (samples * 10 ** (rng.uniform(-20, 6) / 20)).astype(np.float32)


def _microphone(hertz: Array, rng: np.random.Generator) -> Array:
    """A smooth random frequency response."""
    knots = np.log(np.geomspace(60, 8000, 7))
    return 10 ** (np.interp(np.log(hertz + 1), knots, rng.normal(0, 4, len(knots))) / 20)


def _room(rng: np.random.Generator) -> Array:
    """An impulse response: the direct sound, then noise that dies away."""
    time_s = np.arange(SAMPLE_RATE // 2) / SAMPLE_RATE
    response = rng.normal(size=len(time_s)) * 1000 ** (-time_s / rng.uniform(0.15, 0.7))
    response *= 10 ** (-rng.uniform(0, 15) / 20) / np.linalg.norm(response)
    response[0] = 1
    return response


def _mu_law(samples: Array) -> Array:
    """Through the telephone's 8-bit codec and back."""
    peak = np.abs(samples).max() + 1e-9
    coded = np.round(127 * np.log1p(255 * np.abs(samples) / peak) / np.log(256))
    return np.sign(samples) * peak * (256 ** (coded / 127) - 1) / 255
