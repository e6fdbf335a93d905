"""Offline identity assignment: from a whole recording's tracklets and turns to its people.

`assign_identities` runs re-identification and speaker diarization, and `assign_voices` then chooses
the face that each voice belongs to. `online` is the counterpart for live input.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import Sections, StageSettings, setting
from affectfusion.people.active_speaker import ActiveSpeakerSettings
from affectfusion.people.av_offset import AvOffsetSettings, estimate_av_offset, offset_log_posterior
from affectfusion.people.clustering import agglomerate
from affectfusion.people.embeddings import SpeakerEmbeddingSettings, SpeakerStats
from affectfusion.people.face_clustering import FaceCluster, FaceClusteringSettings, cluster_faces
from affectfusion.people.names import OFFSCREEN, offscreen_name, parse_face_number
from affectfusion.people.static_faces import StaticFaceSettings
from affectfusion.people.tracklets import SpeakerTurn, Tracklet
from affectfusion.people.voice_clustering import (
    FaceId,
    VoiceCluster,
    VoiceClusteringSettings,
    speaker_linkage,
    voice_log_odds,
)


@dataclass(frozen=True)
class AssignmentSettings(StageSettings):
    """Which face, if any, each whole voice belongs to."""

    min_owner_log_odds: float = setting(0.0, low=-50, high=50)
    """The log odds that a face needs to get a voice. Raising it leaves more voices off screen."""
    second_voice_weight: float = setting(0.5, low=0, high=10)
    """The share of the log odds against two voices being one that counts against a face having
    both. It is below 1 because a laugh or a shout sounds like someone else. Raising it gives fewer
    faces a second voice."""
    max_second_voice_penalty: float = setting(3.0, low=0, high=50)
    """The limit of that penalty, in log odds. Raising it gives fewer faces a second voice."""


@dataclass(frozen=True)
class IdentitySettings(Sections):
    """The settings of every stage that decides who is who from tracklets and turns."""

    static_faces: StaticFaceSettings = field(default_factory=StaticFaceSettings)
    face_clustering: FaceClusteringSettings = field(default_factory=FaceClusteringSettings)
    speaker_embedding: SpeakerEmbeddingSettings = field(default_factory=SpeakerEmbeddingSettings)
    voice_clustering: VoiceClusteringSettings = field(default_factory=VoiceClusteringSettings)
    active_speaker: ActiveSpeakerSettings = field(default_factory=ActiveSpeakerSettings)
    av_offset: AvOffsetSettings = field(default_factory=AvOffsetSettings)
    assignment: AssignmentSettings = field(default_factory=AssignmentSettings)


@dataclass(frozen=True)
class Identities:
    """The result of offline identity assignment.

    Attributes
    ----------
    faces
        The name of each tracklet's person. Tracklets that `cluster_faces` dropped, such as a
        poster's, are missing.
    speakers
        The name of each turn's speaker: that of their face, or else the user's name for them, or
        else "offscreen", "offscreen-2" and so on.
    av_offset_s
        Seconds by which the sound comes after the picture, or None if the estimate is too
        uncertain.
    """

    faces: Mapping[Tracklet, str]
    speakers: Mapping[SpeakerTurn, str]
    av_offset_s: float | None

    def restrict_to_face(self, person: str) -> "Identities":
        """Return the identities as if no other person's face were in the picture."""
        faces = {tracklet: name for tracklet, name in self.faces.items() if name == person}
        return replace(self, faces=faces)


def assign_identities(
    tracklets: Sequence[Tracklet],
    turns: Sequence[SpeakerTurn],
    settings: IdentitySettings,
    *,
    duration_s: float,
    speaker_count: int | None = None,
    one_voice_each: bool = False,
) -> Identities:
    """Decide who was in view and who spoke, by audio-visual diarization of a whole recording.

    Parameters
    ----------
    tracklets
        All of the recording's tracklets.
    turns
        All of its speaker turns, in order of time.
    settings
        The settings of each stage.
    duration_s
        The recording's length.
    speaker_count
        How many people speak, if that is known.
    one_voice_each
        Whether two voices are certainly two people, as those of two microphones are.

    Returns
    -------
    Identities
        A name for every turn, and for every tracklet that `cluster_faces` kept.
    """
    # 1. Re-identification: cluster the tracklets into people.
    face_clusters = cluster_faces(
        tracklets,
        duration_s,
        settings.face_clustering,
        settings.static_faces,
        settings.speaker_embedding,
    )
    face_names = _name_faces(tracklets, face_clusters)

    # 2. Estimate the audio-visual offset from the single turns.
    singletons = [
        VoiceCluster.from_turn(turn, index, face_names.get, settings.active_speaker)
        for index, turn in enumerate(turns)
    ]
    offset_posterior = recording_offset_log_posterior(singletons, settings.av_offset)

    # 3. Speaker diarization: cluster the turns into voices.
    linkage = speaker_linkage(
        offset_posterior, settings.voice_clustering, settings.speaker_embedding
    )
    voices = agglomerate(singletons, linkage, n_clusters=speaker_count)

    # 4. Give each voice to a face, or to none.
    voice_faces = assign_voices(voices, settings, one_voice_each=one_voice_each)
    voice_names = _name_voices(voices, voice_faces, face_names.values())
    speaker_names: dict[SpeakerTurn, str] = {}
    for voice, name in zip(voices, voice_names, strict=True):
        speaker_names |= {turns[index]: name for index in voice.turns}

    # 5. Estimate the offset again, from the whole voices.
    offset_posterior = recording_offset_log_posterior(voices, settings.av_offset)
    av_offset_s = estimate_av_offset(offset_posterior, settings.av_offset)
    return Identities(face_names, speaker_names, av_offset_s)


def recording_offset_log_posterior(
    voices: Sequence[VoiceCluster], settings: AvOffsetSettings
) -> Array:
    """Return the log posterior of the audio-visual offset that a recording's voices share."""
    return offset_log_posterior(sum(voice.offset_log_likelihood for voice in voices), settings)


def assign_voices(
    voices: Sequence[VoiceCluster], settings: IdentitySettings, *, one_voice_each: bool = False
) -> list[FaceId | None]:
    """Choose each voice's face: the one that most probably spoke it, or none.

    The matching is our own, and greedy: the voices with the highest odds choose first. It is not
    one to one, since a person's laugh or shout may have been clustered as a second voice.

    Parameters
    ----------
    voices
        All of a recording's voice clusters.
    settings
        The settings of each stage.
    one_voice_each
        Whether a face can have only one voice. Otherwise a second is penalised for sounding unlike
        the first.

    Returns
    -------
    list
        For each voice its face, or None for a speaker off screen.
    """
    log_odds_by_voice = _leave_one_out_face_log_odds(voices, settings.av_offset)
    best_log_odds = np.array([max(odds.values(), default=0) for odds in log_odds_by_voice])
    voice_faces: list[FaceId | None] = [None] * len(voices)
    stats_by_face: dict[FaceId, SpeakerStats] = {}
    for index in np.argsort(-best_log_odds, kind="stable"):
        stats, log_odds = voices[index].speaker_stats, log_odds_by_voice[index]
        if not log_odds:
            continue
        for face in log_odds.keys() & stats_by_face.keys():
            if one_voice_each:
                log_odds[face] = -np.inf
            else:
                log_odds[face] -= _second_voice_penalty(stats, stats_by_face[face], settings)
        best_face = max(log_odds, key=lambda face: log_odds[face])
        if log_odds[best_face] > settings.assignment.min_owner_log_odds:
            voice_faces[index] = best_face
            stats_by_face[best_face] = stats_by_face.get(best_face, SpeakerStats()) + stats
    return voice_faces


def _leave_one_out_face_log_odds(
    voices: Sequence[VoiceCluster], settings: AvOffsetSettings
) -> list[dict[FaceId, float]]:
    """Return each voice's log odds for each face, marginalised over the audio-visual offset.

    The offset's posterior comes from the *other* voices alone, because a dubbed voice would fit
    some offset by chance. A voice whose name from the user begins with "offscreen" gets no faces.
    """
    log_prior = offset_log_posterior(0, settings)
    log_likelihood = recording_offset_log_posterior(voices, settings) - log_prior
    log_odds_by_voice: list[dict[FaceId, float]] = []
    for voice in voices:
        if (voice.name or "").startswith(OFFSCREEN):
            log_odds_by_voice.append({})
        else:
            posterior = offset_log_posterior(log_likelihood - voice.offset_log_likelihood, settings)
            log_odds_by_voice.append(voice.face_log_odds(posterior))
    return log_odds_by_voice


def _second_voice_penalty(
    voice: SpeakerStats, assigned_voice: SpeakerStats, settings: IdentitySettings
) -> float:
    """Return the log odds against giving `voice` to a face that already has `assigned_voice`."""
    same_speaker_log_odds = voice_log_odds(
        [voice], [assigned_voice], settings.voice_clustering, settings.speaker_embedding
    ).item()
    penalty = settings.assignment.second_voice_weight * max(-same_speaker_log_odds, 0)
    return min(penalty, settings.assignment.max_second_voice_penalty)


def _name_faces(
    tracklets: Sequence[Tracklet], clusters: Sequence[FaceCluster]
) -> dict[Tracklet, str]:
    """Name the clusters "1", "2", ..., and give each clustered tracklet its cluster's name."""
    names: dict[int, str] = {}
    for face_number, cluster in enumerate(clusters, 1):
        names |= dict.fromkeys(cluster.tracklets, str(face_number))
    return {tracklet: names[tracklet.number] for tracklet in tracklets if tracklet.number in names}


def _name_voices(
    voices: Sequence[VoiceCluster], voice_faces: Sequence[str | None], face_names: Collection[str]
) -> list[str]:
    """Name each voice after its face, or else by the user's name, or else as off screen.

    If the user's name is the number of an existing face, it overrules the face that we chose.
    """
    names = []
    offscreen_count = 0
    for voice, face in zip(voices, voice_faces, strict=True):
        user_chose_face = parse_face_number(voice.name) and voice.name in face_names
        if face and not user_chose_face:
            names.append(face)
        elif voice.name:
            names.append(voice.name)
        else:
            offscreen_count += 1
            names.append(offscreen_name(offscreen_count))
    return names
