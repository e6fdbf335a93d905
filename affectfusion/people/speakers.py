"""Giving a stretch of speech to the face whose mouth moves with it."""

from collections.abc import Mapping

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.cover import MOUTH
from affectfusion.face.geometry import mouth_opening
from affectfusion.face.landmarks import MOUTH_CORNERS
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.people.records import OFFSCREEN, Track
from affectfusion.voice.activity import TICK_S
from affectfusion.voice.spectrum import HOP, mel_db

# Quick movement of the lips, in units of head size. A silent face's jitter stays below the
# first, and beyond the second, more movement is no more reason to believe in speech.
_STILL, _LIVELY = 0.006, 0.015
_FEWEST_FRAMES = 5
_COARSEST_STEP_S = 0.21
_LIPS_LEAD_S = 0.02
# How ten mel bands follow the mouth's opening and width: a regression on the Javanese clips.
# Mostly the energy around 2 kHz, which closed lips take away.
_BAND_WEIGHTS = np.array(
    [
        [0.2, -0.4, 0.0, 0.1, 0.3, 1.0, 0.5, 0.3, 0.1, 0.0],
        [0.2, -0.3, -0.3, -0.3, 0.1, 1.0, 0.7, -0.1, 0.5, 0.0],
    ]
).T


def find_speaker(
    people: Mapping[str, Mapping[str, Track]], start_s: float, speaking: Array, samples: Array
) -> str:
    """The person who spoke, or `OFFSCREEN`.

    `people` holds each one's tracks. `speaking` has one value for each tick from `start_s`, and
    `samples` is that sound.
    """
    ticks_s = start_s + (np.arange(len(speaking)) + 0.5) * TICK_S
    moving = {}
    for person, tracks in people.items():
        times_s = tracks["mesh"].times_s
        during = np.interp(times_s, ticks_s, speaking) > 0.5
        step_s = float(np.median(np.diff(times_s))) if len(times_s) > 1 else np.inf
        coarse = during.sum() < _FEWEST_FRAMES or step_s > _COARSEST_STEP_S
        if not during.any() or during.sum() * step_s < 0.3 * speaking.sum() * TICK_S:
            continue  # Hardly there while it was said.
        masked = tracks["hidden"].values[:, MOUTH].all(axis=1).mean() > 0.5
        if (coarse or masked) and len(people) == 1:
            return person  # Nothing could show its lips at rest: the benefit of the doubt.
        lips = _lips(tracks["mesh"], step_s)
        if (movement := float(lips[during, 0].std())) > _STILL:
            moving[person] = times_s, step_s, lips, movement
    if len(moving) < 2:
        return next(iter(moving), OFFSCREEN)

    heard = _lips_from_sound(samples)

    def score(person: str) -> float:
        times_s, step_s, lips, movement = moving[person]
        hops = np.round((times_s + _LIPS_LEAD_S - start_s) * SAMPLE_RATE / HOP).astype(int)
        expected = _quick_part(times_s, heard[hops.clip(0, len(heard) - 1)], step_s)
        lengths = np.linalg.norm(lips, axis=0) * np.linalg.norm(expected, axis=0) + 1e-12
        agreement = (lips * expected).sum(axis=0) / lengths @ [1, 0.6]
        return float(agreement + 0.6 * np.log(min(movement, _LIVELY)))

    return max(moving, key=score)


def lips_move(mesh: Track) -> bool:
    """Whether they move as in speech: most of the time, which the start of a smile does not."""
    steps_s = np.diff(mesh.times_s)
    opening = _lips(mesh, float(np.median(steps_s)))[:, 0] if len(steps_s) else np.zeros(1)
    return bool(np.median(np.abs(opening)) > 2 / 3 * _STILL)


def _lips(mesh: Track, step_s: float) -> Array:
    """The quick changes of the mouth's opening and width, of shape (frames, 2)."""
    width = mesh.values[:, MOUTH_CORNERS[1], 0] - mesh.values[:, MOUTH_CORNERS[0], 0]
    return _quick_part(mesh.times_s, np.column_stack([mouth_opening(mesh.values), width]), step_s)


def _lips_from_sound(samples: Array) -> Array:
    """The opening and width that the sound suggests, of shape (hops, 2), on any scale."""
    power = 10 ** (mel_db(samples) / 10)
    bands = 10 * np.log10(power.reshape(len(power), 10, -1).sum(axis=2))
    guessed = np.maximum(bands, bands.max() - 45) @ _BAND_WEIGHTS
    padded = np.pad(guessed, [(6, 6), (0, 0)], "edge")
    return np.column_stack([np.convolve(column, np.hanning(13), "valid") for column in padded.T])


def _quick_part(times_s: Array, values: Array, step_s: float) -> Array:
    """What moves at the pace of syllables. A slow smile does not."""
    nearness = np.exp(-0.5 * ((times_s[:, None] - times_s) / max(0.1, step_s)) ** 2)
    return values - nearness @ values / nearness.sum(axis=1, keepdims=True)
