"""Other rooms and microphones, so that a voice model does not learn its own.

Acted and calm speech go through the same ones, or a home microphone would come to mean neutral.
"""

import av
import numpy as np
from scipy import fft, signal

from affectfusion.core.arrays import Array
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.training.data.sounds import Sounds, samples_of

_SHORTEST = SAMPLE_RATE * 3 // 4


def another_recording(samples: Array, rng: np.random.Generator, sounds: Sounds) -> Array:
    """The same speech cut otherwise, from a slightly different throat, in a random room and
    channel. Where `sounds` lacks a kind, rooms and noise are synthetic."""
    if rng.random() < 0.6:
        samples = _part(samples, rng)
    if rng.random() < 0.6:
        samples = signal.resample_poly(samples, 20, int(rng.integers(18, 23)))
    samples = in_another_room(samples, rng, sounds)
    if rng.random() < 0.15:
        limit = np.abs(samples).max() * 10 ** (-rng.uniform(6, 28) / 20)
        samples = samples.clip(-limit, limit)
    samples = samples / (np.abs(samples).max() + 1e-9)
    if rng.random() < 0.3:
        samples = _mu_law(samples) if rng.random() < 0.3 else _opus(samples, rng)
    return (samples * 10 ** (rng.uniform(-26, 0) / 20)).astype(np.float32)


def in_another_room(samples: Array, rng: np.random.Generator, sounds: Sounds) -> Array:
    """With echo and a background, through another microphone."""
    if rng.random() < 0.5:
        samples = signal.fftconvolve(samples, _room(rng, sounds))[: len(samples)]
    if rng.random() < 0.65:
        background = _background(len(samples), rng, sounds)
        samples = samples + background * samples.std() * 10 ** (-rng.uniform(8, 32) / 20)
    size = fft.next_fast_len(len(samples) + 512, real=True)
    response = _microphone(fft.rfftfreq(size, 1 / SAMPLE_RATE), rng)
    return fft.irfft(fft.rfft(samples, size) * response, size)[: len(samples)]


def _part(samples: Array, rng: np.random.Generator) -> Array:
    """Without up to two fifths, taken from the two ends."""
    length = max(round(len(samples) * rng.uniform(0.6, 1)), min(_SHORTEST, len(samples)))
    return samples[rng.integers(len(samples) - length + 1) :][:length]


def _room(rng: np.random.Generator, sounds: Sounds) -> Array:
    """An impulse response, from close to the speaker to the far end of a table."""
    if sounds.rooms and rng.random() < 0.6:
        recorded = samples_of(sounds.rooms[rng.integers(len(sounds.rooms))])
        echo = recorded[np.abs(recorded).argmax() :][:SAMPLE_RATE]
        echo = signal.resample_poly(echo, int(rng.integers(14, 27)), 20)  # A room of another size.
    else:
        time_s = np.arange(SAMPLE_RATE // 2) / SAMPLE_RATE
        echo = rng.normal(size=len(time_s)) * 1000 ** (-time_s / rng.uniform(0.15, 0.8))
    echo = echo * 10 ** (rng.uniform(-14, 6) / 20) / np.linalg.norm(echo)
    return np.concatenate([[1.0], echo])


def _background(length: int, rng: np.random.Generator, sounds: Sounds) -> Array:
    """Noise or music, with a deviation of 1 over the whole of its recording."""
    if paths := ((), sounds.noise, sounds.music)[rng.integers(3)]:
        whole = samples_of(paths[rng.integers(len(paths))])
        # At another speed, so that a few pieces stand for many.
        places = rng.integers(len(whole)) + np.arange(length) * rng.uniform(0.75, 1.3)
        return np.interp(places % len(whole), np.arange(len(whole)), whole) / whole.std()
    size = fft.next_fast_len(length, real=True)
    tilt = np.maximum(fft.rfftfreq(size, 1 / SAMPLE_RATE), 50) ** -rng.choice([0, 0.5, 1])
    noise = fft.irfft(fft.rfft(rng.normal(size=size)) * tilt, size)[:length]
    return noise / noise.std()


def _microphone(hertz: Array, rng: np.random.Generator) -> Array:
    """A smooth random frequency response, now and then within a telephone's band."""
    knots = np.log(np.geomspace(60, 8000, 7))
    response = 10 ** (np.interp(np.log(hertz + 1), knots, rng.normal(0, 4, len(knots))) / 20)
    if rng.random() < 0.2:
        low, high = rng.uniform(100, 400), rng.choice([3400, 3400, 3800, 5500])
        response /= np.sqrt((1 + (low / (hertz + 1)) ** 8) * (1 + (hertz / high) ** 60))
    return response


def _mu_law(samples: Array) -> Array:
    """Sound of at most full scale, through the telephone's 8-bit codec and back."""
    coded = np.round(127 * np.log1p(255 * np.abs(samples)) / np.log(256))
    return np.sign(samples) * (256 ** (coded / 127) - 1) / 255


def _opus(samples: Array, rng: np.random.Generator) -> Array:
    """Through a call's codec and back."""
    encoder = av.AudioCodecContext.create("libopus", "w")
    encoder.sample_rate, encoder.layout, encoder.format = SAMPLE_RATE, "mono", "flt"
    encoder.bit_rate = int(rng.integers(8_000, 20_000))
    encoder.options = {"compression_level": "2"}
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
    frame.sample_rate = SAMPLE_RATE
    packets = [*encoder.encode(frame), *encoder.encode(None)]
    decoder = av.AudioCodecContext.create("opus", "r")
    decoder.extradata = encoder.extradata
    decoded = [part.to_ndarray()[0] for packet in packets for part in decoder.decode(packet)]
    return signal.resample_poly(np.concatenate(decoded), SAMPLE_RATE, 48_000)[: len(samples)]
