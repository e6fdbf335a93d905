"""Giving a stretch of speech to the face whose mouth moves with it."""

from collections.abc import Mapping

import numpy as np

from affectfusion.arrays import Array
from affectfusion.face.geometry import mouth_opening
from affectfusion.segments.records import OFFSCREEN, Track
from affectfusion.voice.activity import TICK_S

# In units of head size. Jitter of the mesh on a silent face stays below this.
_STILL = 0.005
_LIVELY = 0.03
_FEWEST_FRAMES = 5
_COARSEST_STEP_S = 0.21
# Lips open a little before the sound, and files are rarely in perfect step.
_LAGS_S = (0.0, 0.05, 0.1)


def find_speaker(
    meshes: Mapping[str, Track], start_s: float, speaking: Array, loudness: Array
) -> str:
    """The person who spoke, or `OFFSCREEN`.

    `speaking` and `loudness` have one value for each tick from `start_s`.
    """
    ticks_s = start_s + (np.arange(len(speaking)) + 0.5) * TICK_S
    envelope = np.convolve(np.sqrt(loudness), np.ones(3), "same")
    scores = {OFFSCREEN: -np.inf}
    for person, (times_s, mesh) in meshes.items():
        during = np.interp(times_s, ticks_s, speaking) > 0.5
        step_s = float(np.median(np.diff(times_s))) if len(times_s) > 1 else np.inf
        if not during.any() or during.sum() * step_s < 0.3 * speaking.sum() * TICK_S:
            continue  # Hardly there while it was said.
        if during.sum() < _FEWEST_FRAMES or step_s > _COARSEST_STEP_S:
            # Too few frames to show the lips at rest, so the face gets the benefit of the doubt.
            if len(meshes) == 1:
                return person
            if during.sum() < 2:
                continue
        opening = mouth_opening(mesh)
        movement = float(opening[during].std())
        if movement > _STILL:
            agreement = max(
                _agreement(opening, np.interp(times_s + lag_s, ticks_s, envelope), step_s)
                for lag_s in _LAGS_S
            )
            scores[person] = agreement + 0.4 * np.log(min(movement, _LIVELY))
    return max(scores, key=lambda person: scores[person])


def _agreement(opening: Array, envelope: Array, step_s: float) -> float:
    """Correlation of the two, and of their changes over a tenth of a second."""
    lag = min(max(round(0.1 / step_s), 1), len(opening) - 1)
    changes = opening[lag:] - opening[:-lag], envelope[lag:] - envelope[:-lag]
    return (_correlation(opening, envelope) + _correlation(*changes)) / 2


def _correlation(first: Array, second: Array) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-12))
