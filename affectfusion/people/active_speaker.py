"""Active speaker detection, and the audio-visual offset.

A face that is in view during speech either says it, or rests, or moves its lips to something else:
it laughs, chews, or is dubbed. Lip motion tells the second from the others, and synchrony the
first. Both depend on the offset, so all evidence is kept for each of `OFFSETS_S`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.cover import MOUTH
from affectfusion.people.lip_motion import frame_step_s, lip_activity
from affectfusion.people.lip_sync import OFFSETS_S, expected_correlation, sync_correlation
from affectfusion.people.records import Track

# The log likelihood ratio for talking, from a second of full lip activity.
_MOTION_PER_S = 3.0
# With frames further apart than this, lips that talk may seem to rest.
_COARSEST_STEP_S = 0.21
_FEWEST_FRAMES = 4
# Lips are half as legible at this angle of the head, and less so in a face less high than this.
_TURNED_DEGREES, _CLEAR_HEIGHT = 50, 70
# The share of listeners whose lips move all the same, and of speakers whose lips seem to rest.
_RESTLESS, _MUMBLING = 0.5, 0.02
# The shares of their `expected_correlation` that talkers reach, and how common each is.
_TALKERS = {0.15: 0.03, 0.45: 0.12, 0.75: 0.3, 1.05: 0.38, 1.35: 0.17}
# The deviation of the correlation with a stranger's speech, times the root of the frames.
_CHANCE = 0.68
# Frames that are closer together than this add nothing independent.
_INDEPENDENT_S = 0.1
# The log odds that a voice is that of the only face in view, before its lips are looked at. They
# fall with the share of the speech during which the face is in view, and alone there.
_IN_VIEW = 0.55
# A gasp or half a word is no reason to believe in someone off screen. These log odds are added for
# the briefest sound, and half of them at this length.
_BRIEF, _BRIEF_S = 1.5, 0.5
# Most recordings are nearly in step, and any may be far out of it.
_OFFSET_DENSITY = np.exp(-0.5 * np.square((OFFSETS_S - 0.02) / 0.18)) + 0.1
OFFSET_LOG_PRIOR = np.log(_OFFSET_DENSITY / _OFFSET_DENSITY.sum())
# An offset is reported if it lies within this of the estimate with this probability.
_OFFSET_TOLERANCE_S, _OFFSET_CONFIDENCE = 0.061, 0.9
_Face = TypeVar("_Face")


def _for_each_offset() -> Array:
    return np.zeros(len(OFFSETS_S), np.float32)


@dataclass(frozen=True)
class LipEvidence:
    """What one face did during some speech. The evidence of several turns is their sum.

    `in_view_s` is the speech during which it was in view, shared with the other faces there.
    `motion` is the log likelihood ratio of talking against resting. `observed` and `expected` are
    sums over the frames: of the expected correlation times the observed one, and of its square.
    """

    in_view_s: float = 0.0
    motion: Array = field(default_factory=_for_each_offset)
    observed: Array = field(default_factory=_for_each_offset)
    expected: Array = field(default_factory=_for_each_offset)

    def __add__(self, other: "LipEvidence") -> "LipEvidence":
        return LipEvidence(
            **{name: value + getattr(other, name) for name, value in vars(self).items()}
        )


def summed_lips(pairs: Iterable[tuple[_Face, LipEvidence]]) -> dict[_Face, LipEvidence]:
    """Each face's total."""
    totals: dict[_Face, LipEvidence] = {}
    for face, evidence in pairs:
        totals[face] = totals[face] + evidence if face in totals else evidence
    return totals


class Lips(NamedTuple):
    """A face's meshes and poses where its mouth shows. Their `quality`, up to 1, is the share of a
    clear face's motion and synchrony that can be expected of them."""

    mesh: Track
    poses: Array
    quality: float


def readable_lips(tracks: Mapping[str, Track]) -> Lips | None:
    """None if the mouth shows in too few frames."""
    shows = ~tracks["hidden"].values[:, MOUTH].all(axis=1)
    if shows.sum() < _FEWEST_FRAMES:
        return None
    poses = tracks["pose"].values[shows]
    turned = np.hypot(*poses[:, :2].T) / _TURNED_DEGREES
    size = np.minimum(tracks["box"].values[shows, 3] / _CLEAR_HEIGHT, 1)
    times_s, meshes = tracks["mesh"]
    return Lips(Track(times_s[shows], meshes[shows]), poses, float(np.mean(size / (1 + turned**4))))


def seconds_in_view(
    boxes: Sequence[Track], frames_s: Array, spoken_s: Array, tick_s: float
) -> Array:
    """How much of some speech each face was in view for, as `LipEvidence.in_view_s`.

    `spoken_s` are the times of its ticks, and `frames_s` those of all frames. Among several faces,
    a tick counts for each by its size, since the camera favours whoever speaks.
    """
    their_frames_s = frames_s[np.maximum(np.searchsorted(frames_s, spoken_s) - 1, 0)]
    areas = np.array(
        [np.isin(their_frames_s, times_s) * values[:, 3].mean() ** 2 for times_s, values in boxes]
    )
    return np.sqrt(areas / np.maximum(areas.sum(axis=0), 1)).sum(axis=1) * tick_s


def lip_evidence(
    tracks: Mapping[str, Track], spoken: Track, heard: Track | None, in_view_s: float
) -> LipEvidence:
    """Weigh one face's lips against one turn.

    Parameters
    ----------
    tracks
        Those of the face, during the turn.
    spoken
        Whether each tick of the turn is speech.
    heard
        The speech's `heard_articulation`. Without it, only motion counts.
    in_view_s
        As in `LipEvidence`.
    """
    if not (lips := readable_lips(tracks)):
        return LipEvidence(in_view_s)
    mesh, poses, quality = lips
    step_s, activity = frame_step_s(mesh), lip_activity(mesh)
    if step_s > _COARSEST_STEP_S:
        activity = np.maximum(activity, 0)
    during = np.interp(mesh.times_s + OFFSETS_S[:, None], *spoken, left=0, right=0)
    motion = quality * _MOTION_PER_S * min(step_s, _COARSEST_STEP_S) * during @ activity
    if heard is None:
        return LipEvidence(in_view_s, motion.astype(np.float32))
    correlations, frames = sync_correlation(mesh, poses, heard)
    frames = frames * min(step_s / _INDEPENDENT_S, 1)
    expected = quality * expected_correlation(tracks["box"], tracks["pose"], heard)
    sums = motion, frames * expected * correlations, frames * expected**2
    return LipEvidence(in_view_s, *np.array(sums, np.float32))


def speaking_log_odds(evidence: LipEvidence, speech_s: float) -> Array:
    """For each offset, the log odds that this face spoke, against someone out of the picture.

    `speech_s` is all of the speech in question, whether or not the face was in view.
    """
    reached, shares = np.array([*_TALKERS.items()]).T[..., None]
    gains = reached * evidence.observed - np.square(reached) * evidence.expected / 2
    synchrony = np.logaddexp.reduce(np.log(shares) + gains / _CHANCE**2)
    motion = -np.logaddexp(np.log(_RESTLESS), np.log(1 - _RESTLESS) - evidence.motion)
    motion = np.logaddexp(motion, np.log(_MUMBLING))
    presence = _IN_VIEW + np.log(np.clip(evidence.in_view_s / speech_s, 1e-3, 1))
    brevity = _BRIEF / (1 + (speech_s / _BRIEF_S) ** 2)
    return synchrony + motion + presence + brevity


def offset_log_likelihood(faces_log_odds: Iterable[Array]) -> Array:
    """What one voice says of each offset, from each face's `speaking_log_odds` for it."""
    return np.logaddexp.reduce([_for_each_offset(), *faces_log_odds])


def offset_log_posterior(log_likelihood: Array | float) -> Array:
    """Normalised, from the sum of the voices' `offset_log_likelihood`."""
    unnormalised = OFFSET_LOG_PRIOR + log_likelihood
    return unnormalised - np.logaddexp.reduce(unnormalised)


def estimate_av_offset(log_posterior: Array) -> float | None:
    """Seconds by which the sound comes after the picture; None where the lips do not tell."""
    probabilities = np.exp(log_posterior)
    near = np.abs(OFFSETS_S - OFFSETS_S[probabilities.argmax()]) < _OFFSET_TOLERANCE_S
    if probabilities[near].sum() < _OFFSET_CONFIDENCE:
        return None
    return round(float(np.average(OFFSETS_S[near], weights=probabilities[near])), 2) + 0.0
