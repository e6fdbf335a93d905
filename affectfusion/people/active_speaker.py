"""Active speaker detection, and the audio-visual offset.

A face that is in view during speech either says it, or rests, or moves its lips to something else:
it laughs, chews, or is dubbed. Lip motion tells the second from the others, and synchrony the
first. Both depend on the offset, so all evidence is kept for each of `OFFSETS_S`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.face.cover import MOUTH
from affectfusion.people.lip_motion import LipMotionSettings, frame_step_s, lip_activity
from affectfusion.people.lip_sync import OFFSETS_S, expected_correlation, sync_correlation
from affectfusion.people.records import Track

# The shares of their `expected_correlation` that talkers reach, and how common each is.
_TALKERS = {0.15: 0.03, 0.45: 0.12, 0.75: 0.3, 1.05: 0.38, 1.35: 0.17}
_Face = TypeVar("_Face")


@dataclass(frozen=True)
class ActiveSpeakerSettings(StageSettings):
    """Active speaker detection: the log odds that a face in view spoke, against someone off
    screen."""

    on_screen_log_odds: float = setting(0.55, low=-20, high=20)
    """The prior log odds that a voice is that of the only face in view. They fall with the share of
    the speech during which the face is in view, and alone there. Raising it gives more speech to
    faces."""
    brief_speech_log_odds: float = setting(1.5, low=0, high=20)
    """The log odds added for the briefest sound, since a gasp is no reason to believe in someone
    off screen. Raising it gives more short sounds to faces."""
    brief_speech_s: float = setting(0.5, low=0.01, high=10)
    """The length of speech at which half of those log odds are added. Raising it gives longer
    sounds to faces."""
    motion_log_odds_per_s: float = setting(3.0, low=0, high=50)
    """The log likelihood ratio for talking from one second of full lip activity. Raising it trusts
    lip motion more."""
    restless_listener_share: float = setting(0.5, low=0.001, high=0.999)
    """The share of listeners whose lips move all the same. Raising it makes moving lips weaker
    evidence of speaking."""
    mumbling_speaker_share: float = setting(0.02, low=0.0001, high=1)
    """The share of speakers whose lips seem to rest. Raising it makes resting lips weaker evidence
    against speaking."""
    chance_correlation: float = setting(0.68, low=0.05, high=10)
    """The deviation of the lips' correlation with a stranger's speech, times the root of the number
    of frames. Raising it trusts synchrony less."""
    independent_frame_s: float = setting(0.1, low=0.01, high=2)
    """The spacing below which frames add no independent evidence of synchrony. Raising it trusts
    synchrony less."""
    max_lip_frame_step_s: float = setting(0.21, low=0.01, high=2)
    """The spacing of frames above which talking lips may seem to rest, so that rest is no evidence.
    Raising it trusts lip motion at lower frame rates."""
    min_lip_frames: int = setting(4, low=2, high=100)
    """The number of frames in which the mouth must show for its lips to be judged. Raising it
    ignores more briefly seen faces."""
    half_legible_angle_deg: float = setting(50.0, low=1, high=180)
    """The angle of the head at which lips count half. Raising it trusts the lips of a profile
    more."""
    legible_face_height_px: float = setting(70.0, low=1, high=1000)
    """The height of a face below which its lips count less, in proportion. Raising it trusts the
    lips of small faces less."""


@dataclass(frozen=True)
class AvOffsetSettings(StageSettings):
    """The audio-visual offset: how late the sound is against the picture. The prior is a Gaussian
    on a floor, since most recordings are nearly in step and any may be far out of it."""

    prior_offset_s: float = setting(0.02, low=-0.64, high=0.64)
    """The centre of the prior. Raising it expects the sound later."""
    prior_offset_deviation_s: float = setting(0.18, low=0.01, high=10)
    """The deviation of the prior. Raising it accepts large offsets on less evidence."""
    prior_offset_floor: float = setting(0.1, low=0.000001, high=100)
    """The prior's floor, as a share of the Gaussian's peak. Raising it accepts any offset on less
    evidence."""
    offset_tolerance_s: float = setting(0.061, low=0.01, high=1)
    """An offset is reported if it probably lies within this of the estimate. Raising it reports
    more offsets, less exactly."""
    min_offset_probability: float = setting(0.9, low=0, high=1)
    """The probability that this needs. Raising it reports fewer offsets."""

    @cached_property
    def log_prior(self) -> Array:
        """The log probability of each of `OFFSETS_S`."""
        deviations = (OFFSETS_S - self.prior_offset_s) / self.prior_offset_deviation_s
        density = np.exp(-0.5 * np.square(deviations)) + self.prior_offset_floor
        return np.log(density / density.sum())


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


def readable_lips(tracks: Mapping[str, Track], settings: ActiveSpeakerSettings) -> Lips | None:
    """None if the mouth shows in too few frames."""
    shows = ~tracks["hidden"].values[:, MOUTH].all(axis=1)
    if shows.sum() < settings.min_lip_frames:
        return None
    poses = tracks["pose"].values[shows]
    turned = np.hypot(*poses[:, :2].T) / settings.half_legible_angle_deg
    size = np.minimum(tracks["box"].values[shows, 3] / settings.legible_face_height_px, 1)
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
    tracks: Mapping[str, Track],
    spoken: Track,
    heard: Track | None,
    in_view_s: float,
    settings: ActiveSpeakerSettings,
    lip_motion: LipMotionSettings,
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
    if not (lips := readable_lips(tracks, settings)):
        return LipEvidence(in_view_s)
    mesh, poses, quality = lips
    step_s, activity = frame_step_s(mesh), lip_activity(mesh, lip_motion)
    if step_s > settings.max_lip_frame_step_s:
        activity = np.maximum(activity, 0)
    during = np.interp(mesh.times_s + OFFSETS_S[:, None], *spoken, left=0, right=0)
    frame_s = min(step_s, settings.max_lip_frame_step_s)
    motion = quality * settings.motion_log_odds_per_s * frame_s * during @ activity
    if heard is None:
        return LipEvidence(in_view_s, motion.astype(np.float32))
    correlations, frames = sync_correlation(mesh, poses, heard)
    frames = frames * min(step_s / settings.independent_frame_s, 1)
    expected = quality * expected_correlation(tracks["box"], tracks["pose"], heard)
    sums = motion, frames * expected * correlations, frames * expected**2
    return LipEvidence(in_view_s, *np.array(sums, np.float32))


def speaking_log_odds(
    evidence: LipEvidence, speech_s: float, settings: ActiveSpeakerSettings
) -> Array:
    """For each offset, the log odds that this face spoke, against someone out of the picture.

    `speech_s` is all of the speech in question, whether or not the face was in view.
    """
    reached, shares = np.array([*_TALKERS.items()]).T[..., None]
    gains = reached * evidence.observed - np.square(reached) * evidence.expected / 2
    synchrony = np.logaddexp.reduce(np.log(shares) + gains / settings.chance_correlation**2)
    restless = settings.restless_listener_share
    motion = -np.logaddexp(np.log(restless), np.log(1 - restless) - evidence.motion)
    motion = np.logaddexp(motion, np.log(settings.mumbling_speaker_share))
    presence = settings.on_screen_log_odds + np.log(np.clip(evidence.in_view_s / speech_s, 1e-3, 1))
    brevity = settings.brief_speech_log_odds / (1 + (speech_s / settings.brief_speech_s) ** 2)
    return synchrony + motion + presence + brevity


def offset_log_likelihood(faces_log_odds: Iterable[Array]) -> Array:
    """What one voice says of each offset, from each face's `speaking_log_odds` for it."""
    return np.logaddexp.reduce([_for_each_offset(), *faces_log_odds])


def offset_log_posterior(log_likelihood: Array | float, settings: AvOffsetSettings) -> Array:
    """Normalised, from the sum of the voices' `offset_log_likelihood`."""
    unnormalised = settings.log_prior + log_likelihood
    return unnormalised - np.logaddexp.reduce(unnormalised)


def estimate_av_offset(log_posterior: Array, settings: AvOffsetSettings) -> float | None:
    """Seconds by which the sound comes after the picture; None where the lips do not tell."""
    probabilities = np.exp(log_posterior)
    near = np.abs(OFFSETS_S - OFFSETS_S[probabilities.argmax()]) < settings.offset_tolerance_s
    if probabilities[near].sum() < settings.min_offset_probability:
        return None
    return round(float(np.average(OFFSETS_S[near], weights=probabilities[near])), 2) + 0.0
