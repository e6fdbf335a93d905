"""Active speaker detection (ASD): the odds that a face in view is the one who speaks.

During speech, a face is either the speaker's, or at rest, or moving its lips for another reason: it
laughs, chews, or is dubbed. Lip motion (`lip_motion`) separates the resting face from the other
two, and audio-visual synchrony (`lip_sync`) separates the speaker from the third. Both depend on
the audio-visual offset, which is known only later (`av_offset`), so all evidence is kept for each
of `OFFSETS_S`.

`lip_evidence` measures one face during one turn, and `speaking_log_odds` turns the evidence into
log odds. The probabilistic model is our own. `assignment.assign_voices` chooses the speaker.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.face.occlusion import MOUTH
from affectfusion.people.feature_series import FeatureSeries
from affectfusion.people.lip_motion import LipMotionSettings, frame_step_s, lip_activity
from affectfusion.people.lip_sync import (
    OFFSETS_S,
    box_heights_px,
    expected_correlation,
    sync_correlation,
    zeros_per_offset,
)

# Talkers differ in how clearly their lips follow their speech. These are the multiples of the
# `expected_correlation` that they reach, as a column that broadcasts against the offsets.
_TALKER_GAINS = np.array([0.15, 0.45, 0.75, 1.05, 1.35])[:, None]
# The share of talkers who reach each of `_TALKER_GAINS`.
_TALKER_SHARES = np.array([0.03, 0.12, 0.3, 0.38, 0.17])[:, None]

_Face = TypeVar("_Face")


@dataclass(frozen=True)
class ActiveSpeakerSettings(StageSettings):
    """Active speaker detection: the log odds that a face in view spoke, against someone off
    screen."""

    on_screen_log_odds: float = setting(0.55, low=-20, high=20)
    """The prior log odds that a voice is that of the only face in view. They are lower for a face
    that is in view during only a part of the speech, or together with other faces. Raising it gives
    more speech to faces."""
    brief_speech_log_odds: float = setting(1.5, low=0, high=20)
    """The log odds added for a very short sound, since a gasp is too little evidence of another
    person off screen. Raising it gives more short sounds to faces."""
    brief_speech_s: float = setting(0.5, low=0.01, high=10)
    """The length of speech at which half of those log odds are added. Raising it gives longer
    sounds to faces."""
    motion_log_odds_per_s: float = setting(3.0, low=0, high=50)
    """The log likelihood ratio for talking from one second of full lip activity. Raising it trusts
    lip motion more."""
    restless_listener_share: float = setting(0.5, low=0.001, high=0.999)
    """The share of listeners whose lips move although they are not speaking. Raising it makes
    moving lips weaker evidence of speaking."""
    mumbling_speaker_share: float = setting(0.02, low=0.0001, high=1)
    """The share of speakers whose lips seem to rest. Raising it makes resting lips weaker evidence
    against speaking."""
    chance_correlation: float = setting(0.68, low=0.05, high=10)
    """The standard deviation of the lips' correlation with someone else's speech, times the square
    root of the number of frames. Raising it trusts synchrony less."""
    independent_frame_s: float = setting(0.1, low=0.01, high=2)
    """The spacing below which frames add no independent evidence of synchrony. Raising it trusts
    synchrony less."""
    max_lip_frame_step_s: float = setting(0.21, low=0.01, high=2)
    """The spacing of frames above which talking lips may seem to rest, so that rest is no evidence.
    Raising it trusts lip motion at lower frame rates."""
    min_lip_frames: int = setting(4, low=2, high=100)
    """The number of frames in which the mouth must be visible for its lips to be judged. Raising it
    ignores more briefly seen faces."""
    half_legible_angle_deg: float = setting(50.0, low=1, high=180)
    """The angle of the head at which lips count half. Raising it trusts the lips of a profile
    more."""
    legible_face_height_px: float = setting(70.0, low=1, high=1000)
    """The height of a face below which its lips count less, in proportion. Raising it trusts the
    lips of small faces less."""


@dataclass(frozen=True)
class LipEvidence:
    """What one face's lips did during some speech. The evidence of several turns is their sum.

    Attributes
    ----------
    in_view_s
        The seconds of speech during which the face was in view, from `seconds_in_view`.
    motion_log_ratio : (offsets,) array
        The log likelihood ratio of talking against resting, from lip motion alone.
    sync_observed : (offsets,) array
        The sum, over independent frames, of the expected correlation times the observed one.
    sync_expected : (offsets,) array
        The sum, over the same frames, of the squared expected correlation.
    """

    in_view_s: float = 0.0
    motion_log_ratio: Array = field(default_factory=zeros_per_offset)
    sync_observed: Array = field(default_factory=zeros_per_offset)
    sync_expected: Array = field(default_factory=zeros_per_offset)

    def __add__(self, other: "LipEvidence") -> "LipEvidence":
        return LipEvidence(
            self.in_view_s + other.in_view_s,
            self.motion_log_ratio + other.motion_log_ratio,
            self.sync_observed + other.sync_observed,
            self.sync_expected + other.sync_expected,
        )


def sum_by_face(pairs: Iterable[tuple[_Face, LipEvidence]]) -> dict[_Face, LipEvidence]:
    """Add up the evidence of the (face, evidence) pairs that have the same face."""
    totals: dict[_Face, LipEvidence] = {}
    for face, evidence in pairs:
        totals[face] = totals[face] + evidence if face in totals else evidence
    return totals


class VisibleLips(NamedTuple):
    """The frames of a face in which at least one side of its mouth is not occluded.

    Attributes
    ----------
    mesh
        Its frontal meshes.
    poses : (frames, 3) array
        Its yaw, pitch and roll, in degrees.
    quality
        A factor from 0 to 1 for the lips' evidence. It is 1 for a large frontal face, and less for
        a small or turned one.
    """

    mesh: FeatureSeries
    poses: Array
    quality: float


def visible_lips(
    features: Mapping[str, FeatureSeries], settings: ActiveSpeakerSettings
) -> VisibleLips | None:
    """Select the frames in which a face's mouth is visible. Return None if they are too few."""
    # The series "hidden" is (frames, part, side): whether that side of that part is occluded.
    visible = ~features["hidden"].values[:, MOUTH].all(axis=1)
    if visible.sum() < settings.min_lip_frames:
        return None
    poses = features["pose"].values[visible]
    yaw, pitch, _ = poses.T
    relative_angle = np.hypot(yaw, pitch) / settings.half_legible_angle_deg
    heights_px = box_heights_px(features["box"])[visible]
    relative_size = np.minimum(heights_px / settings.legible_face_height_px, 1)
    quality = float(np.mean(relative_size / (1 + relative_angle**4)))
    times_s, meshes = features["mesh"]
    return VisibleLips(FeatureSeries(times_s[visible], meshes[visible]), poses, quality)


def seconds_in_view(
    boxes: Sequence[FeatureSeries], frame_times_s: Array, speech_times_s: Array, vad_frame_s: float
) -> Array:
    """Measure for how much of some speech each face was in view.

    Among several faces, each one's time is weighted by the square root of its share of their area,
    since the camera favours whoever speaks. So each of four equal faces gets half of the time.

    Parameters
    ----------
    boxes
        Each face's boxes.
    frame_times_s : (frames,) array
        The times of all analysed video frames, with or without faces.
    speech_times_s : (n,) array
        The times of the VAD frames that are speech.
    vad_frame_s
        The length of a VAD frame.

    Returns
    -------
    (faces,) array
        Seconds.
    """
    # A VAD frame belongs to the last video frame before it.
    latest_frames = np.maximum(np.searchsorted(frame_times_s, speech_times_s) - 1, 0)
    shown_times_s = frame_times_s[latest_frames]
    areas = np.array(
        [np.isin(shown_times_s, box.times_s) * box_heights_px(box).mean() ** 2 for box in boxes]
    )
    area_shares = areas / np.maximum(areas.sum(axis=0), 1)
    return np.sqrt(area_shares).sum(axis=1) * vad_frame_s


def lip_evidence(
    features: Mapping[str, FeatureSeries],
    is_speech: FeatureSeries,
    articulation: FeatureSeries | None,
    in_view_s: float,
    settings: ActiveSpeakerSettings,
    lip_motion: LipMotionSettings,
) -> LipEvidence:
    """Measure one face's lip motion and synchrony during one turn, at every offset.

    Parameters
    ----------
    features
        The face's "mesh", "pose", "box" and "hidden" (occlusion) series during the turn.
    is_speech
        Whether each VAD frame of the turn is speech.
    articulation
        From `predict_articulation`. Without it, only motion is measured.
    in_view_s
        From `seconds_in_view`.
    settings, lip_motion
        The settings of this stage, and of `lip_activity`.

    Returns
    -------
    LipEvidence
        Motion and synchrony are zero if the mouth was visible in too few frames.
    """
    lips = visible_lips(features, settings)
    if lips is None:
        return LipEvidence(in_view_s)

    # 1. Motion: integrate the lip activity over the video frames that coincide with speech.
    step_s = frame_step_s(lips.mesh)
    activity = lip_activity(lips.mesh, lip_motion)
    if step_s > settings.max_lip_frame_step_s:
        # At a low frame rate talking lips may seem to rest, so rest is no evidence.
        activity = np.maximum(activity, 0)
    audio_times_s = lips.mesh.times_s + OFFSETS_S[:, None]
    during_speech = np.interp(audio_times_s, is_speech.times_s, is_speech.values, left=0, right=0)
    frame_s = min(step_s, settings.max_lip_frame_step_s)
    motion = (lips.quality * settings.motion_log_odds_per_s * frame_s * during_speech) @ activity
    if articulation is None:
        return LipEvidence(in_view_s, motion.astype(np.float32))

    # 2. Synchrony: compare the correlation with what this face would reach if it spoke.
    observed, frame_counts = sync_correlation(lips.mesh, lips.poses, articulation)
    independent_frames = frame_counts * min(step_s / settings.independent_frame_s, 1)
    expected = lips.quality * expected_correlation(features["box"], features["pose"], articulation)
    return LipEvidence(
        in_view_s,
        motion_log_ratio=motion.astype(np.float32),
        sync_observed=(independent_frames * expected * observed).astype(np.float32),
        sync_expected=(independent_frames * expected**2).astype(np.float32),
    )


def speaking_log_odds(
    evidence: LipEvidence, speech_s: float, settings: ActiveSpeakerSettings
) -> Array:
    """Compute the log odds that a face spoke, against someone off screen.

    They are the sum of two log likelihood ratios, for synchrony and for motion, and a prior.

    Parameters
    ----------
    evidence
        The face's evidence, summed over the speech in question.
    speech_s
        The length of all that speech, whether or not the face was in view.
    settings
        The parameters of the model.

    Returns
    -------
    (offsets,) array
        The log odds at each of `OFFSETS_S`.
    """
    # 1. Synchrony. A correlation over n frames is Gaussian with variance chance_correlation² / n.
    # Its mean is gain * expected for the speaker, and 0 for anyone else. The talker's gain is
    # unknown, so the likelihood ratio is averaged over `_TALKER_GAINS`.
    scaled_log_ratios = (
        _TALKER_GAINS * evidence.sync_observed
        - np.square(_TALKER_GAINS) * evidence.sync_expected / 2
    )
    log_ratios = scaled_log_ratios / settings.chance_correlation**2
    synchrony = np.logaddexp.reduce(np.log(_TALKER_SHARES) + log_ratios)

    # 2. Motion. Some listeners move their lips and some speakers hardly do, which bounds the ratio:
    #     1 / (restless + (1 - restless) * exp(-motion_log_ratio)) + mumbling
    restless = settings.restless_listener_share
    motion = -np.logaddexp(np.log(restless), np.log(1 - restless) - evidence.motion_log_ratio)
    motion = np.logaddexp(motion, np.log(settings.mumbling_speaker_share))

    # 3. The prior favours a face that is in view throughout, and any face for a very brief sound.
    in_view_share = np.clip(evidence.in_view_s / speech_s, 1e-3, 1)
    presence = settings.on_screen_log_odds + np.log(in_view_share)
    brevity = settings.brief_speech_log_odds / (1 + (speech_s / settings.brief_speech_s) ** 2)
    return synchrony + motion + presence + brevity
