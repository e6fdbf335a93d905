"""Audio data augmentation: reverberation, noise, speed perturbation, filtering and codecs.

It stops a voice model from learning a corpus's acoustics and microphone. Acted and everyday neutral
speech are augmented alike, or else the model would classify any home recording as neutral.
"""

import av
import numpy as np
from scipy import fft, signal

from affectfusion.core.arrays import Array
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.training.data.sounds import AugmentationSounds, load_samples

# A random crop keeps at least this many samples, which is 0.75 s.
_MIN_CROP_SAMPLES = SAMPLE_RATE * 3 // 4
# Opus always decodes at this sample rate, in Hz.
_OPUS_RATE = 48_000


def augment_speech(samples: Array, rng: np.random.Generator, sounds: AugmentationSounds) -> Array:
    """Augment speech, as if it were recorded again by a similar speaker somewhere else.

    Each of these is applied at random: cropping, speed perturbation, `simulate_room`, clipping
    and a lossy codec. The peak level is then set to between -26 and 0 dB of full scale.

    Parameters
    ----------
    samples : (n,) array
        Mono speech at `SAMPLE_RATE`.
    rng
        The source of every random choice.
    sounds
        Recorded room impulse responses, noise and music. A missing kind is replaced by synthetic
        reverberation or noise.

    Returns
    -------
    (m,) float32 array
        The augmented speech, whose length may differ.
    """
    if rng.random() < 0.6:
        samples = _random_crop(samples, rng)
    if rng.random() < 0.6:
        # Changing the speed by up to 10% shifts pitch and formants, as another vocal tract would.
        samples = signal.resample_poly(samples, 20, int(rng.integers(18, 23)))
    samples = simulate_room(samples, rng, sounds)
    if rng.random() < 0.15:
        clip_level = np.abs(samples).max() * _amplitude(-rng.uniform(6, 28))
        samples = samples.clip(-clip_level, clip_level)
    samples = samples / (np.abs(samples).max() + 1e-9)
    if rng.random() < 0.3:
        if rng.random() < 0.3:
            samples = _mu_law_round_trip(samples)
        else:
            samples = _opus_round_trip(samples, rng)
    return (samples * _amplitude(rng.uniform(-26, 0))).astype(np.float32)


def simulate_room(samples: Array, rng: np.random.Generator, sounds: AugmentationSounds) -> Array:
    """Add reverberation and background sound at random, and filter as a random microphone would.

    The parameters are those of `augment_speech`. Length and timing are kept.
    """
    if rng.random() < 0.5:
        samples = signal.fftconvolve(samples, _room_impulse_response(rng, sounds))[: len(samples)]
    if rng.random() < 0.65:
        background = _background(len(samples), rng, sounds)
        snr_db = rng.uniform(8, 32)
        samples = samples + background * samples.std() * _amplitude(-snr_db)
    fft_size = fft.next_fast_len(len(samples) + 512, real=True)
    response = _microphone_response(fft.rfftfreq(fft_size, 1 / SAMPLE_RATE), rng)
    return fft.irfft(fft.rfft(samples, fft_size) * response, fft_size)[: len(samples)]


def _amplitude(gain_db: float) -> float:
    """Convert decibels to a factor of amplitude."""
    return 10 ** (gain_db / 20)


def _random_crop(samples: Array, rng: np.random.Generator) -> Array:
    """Cut off up to 40% of the samples, from the two ends."""
    length = max(round(len(samples) * rng.uniform(0.6, 1)), min(_MIN_CROP_SAMPLES, len(samples)))
    start = rng.integers(len(samples) - length + 1)
    return samples[start : start + length]


def _room_impulse_response(rng: np.random.Generator, sounds: AugmentationSounds) -> Array:
    """Draw a room's impulse response, from close to the speaker to the far end of a table."""
    if sounds.rooms and rng.random() < 0.6:
        recorded = load_samples(sounds.rooms[rng.integers(len(sounds.rooms))])
        reverb = recorded[np.abs(recorded).argmax() :][:SAMPLE_RATE]
        # Stretching the response in time gives a room of another size.
        reverb = signal.resample_poly(reverb, int(rng.integers(14, 27)), 20)
    else:
        time_s = np.arange(SAMPLE_RATE // 2) / SAMPLE_RATE
        noise = rng.normal(size=len(time_s))
        rt60_s = rng.uniform(0.15, 0.8)
        reverb = noise * 1000 ** (-time_s / rt60_s)
    reverb = reverb * _amplitude(rng.uniform(-14, 6)) / np.linalg.norm(reverb)
    direct_sound = [1.0]
    return np.concatenate([direct_sound, reverb])


def _background(length: int, rng: np.random.Generator, sounds: AugmentationSounds) -> Array:
    """Draw `length` samples of synthetic noise, recorded noise or music, with variance near 1."""
    paths = ((), sounds.noise, sounds.music)[rng.integers(3)]
    if paths:
        recorded = load_samples(paths[rng.integers(len(paths))])
        # It is looped from a random start at a random speed, to get variety from a few files.
        positions = rng.integers(len(recorded)) + np.arange(length) * rng.uniform(0.75, 1.3)
        looped = np.interp(positions % len(recorded), np.arange(len(recorded)), recorded)
        return looped / recorded.std()
    fft_size = fft.next_fast_len(length, real=True)
    # The three exponents give white, pink and brown noise.
    tilt = np.maximum(fft.rfftfreq(fft_size, 1 / SAMPLE_RATE), 50) ** -rng.choice([0, 0.5, 1])
    noise = fft.irfft(fft.rfft(rng.normal(size=fft_size)) * tilt, fft_size)[:length]
    return noise / noise.std()


def _microphone_response(frequencies_hz: Array, rng: np.random.Generator) -> Array:
    """Draw a smooth frequency response, which is sometimes limited to a telephone's band."""
    knots = np.log(np.geomspace(60, 8000, 7))
    gains_db = np.interp(np.log(frequencies_hz + 1), knots, rng.normal(0, 4, len(knots)))
    response = 10 ** (gains_db / 20)
    if rng.random() < 0.2:
        low_hz, high_hz = rng.uniform(100, 400), rng.choice([3400, 3400, 3800, 5500])
        high_pass = 1 + (low_hz / (frequencies_hz + 1)) ** 8
        low_pass = 1 + (frequencies_hz / high_hz) ** 60
        response /= np.sqrt(high_pass * low_pass)
    return response


def _mu_law_round_trip(samples: Array) -> Array:
    """Encode and decode samples within [-1, 1] by the telephone's 8-bit mu-law."""
    coded = np.round(127 * np.log1p(255 * np.abs(samples)) / np.log(256))
    return np.sign(samples) * (256 ** (coded / 127) - 1) / 255


def _opus_round_trip(samples: Array, rng: np.random.Generator) -> Array:
    """Encode and decode by Opus, at a random bit rate that is typical of a call."""
    encoder = av.AudioCodecContext.create("libopus", "w")
    encoder.sample_rate, encoder.layout, encoder.format = SAMPLE_RATE, "mono", "flt"
    encoder.bit_rate = int(rng.integers(8_000, 20_000))
    encoder.options = {"compression_level": "2"}
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
    frame.sample_rate = SAMPLE_RATE
    packets = [*encoder.encode(frame), *encoder.encode(None)]
    decoder = av.AudioCodecContext.create("opus", "r")
    decoder.extradata = encoder.extradata
    decoded: list[Array] = []
    for packet in packets:
        decoded += [block.to_ndarray()[0] for block in decoder.decode(packet)]
    return signal.resample_poly(np.concatenate(decoded), SAMPLE_RATE, _OPUS_RATE)[: len(samples)]
