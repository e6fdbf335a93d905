"""Identity assignment: from a recording's tracklets and turns to its people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import Sections, StageSettings, setting
from affectfusion.people.active_speaker import (
    ActiveSpeakerSettings,
    AvOffsetSettings,
    estimate_av_offset,
    offset_log_posterior,
)
from affectfusion.people.clustering import agglomerate
from affectfusion.people.embeddings import SpeakerEmbeddingSettings, Voice
from affectfusion.people.face_clustering import FaceClusteringSettings, cluster_faces
from affectfusion.people.names import OFFSCREEN, face_number, voice_name
from affectfusion.people.static_faces import StaticFaceSettings
from affectfusion.people.tracklets import SpeakerTurn, Tracklet
from affectfusion.people.voice_clustering import (
    Face,
    VoiceCluster,
    VoiceClusteringSettings,
    same_speaker_evidence,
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
    """The most log odds that this takes away. Raising it gives fewer faces a second voice."""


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
    """Who was who. `faces` lacks the tracklets that are no person. A speaker has the name of their
    face, or else the user's name for them or that of a voice off screen."""

    faces: Mapping[Tracklet, str]
    speakers: Mapping[SpeakerTurn, str]
    av_offset_s: float | None

    def only(self, person: str) -> "Identities":
        """As if no other face were in the picture."""
        return replace(
            self, faces={face: name for face, name in self.faces.items() if name == person}
        )


def assign_identities(
    tracklets: Sequence[Tracklet],
    turns: Sequence[SpeakerTurn],
    settings: IdentitySettings | None = None,
    *,
    duration_s: float,
    speakers: int | None = None,
    one_voice_each: bool = False,
) -> Identities:
    """Decide with hindsight who was seen and who spoke.

    Parameters
    ----------
    tracklets, turns
        All of a recording's. The turns are in the order of time.
    duration_s
        The recording's length.
    speakers
        How many people speak, if that is known.
    one_voice_each
        Whether two voices are surely two people, as those of two microphones are.
    """
    settings = settings or IdentitySettings()
    face_clusters = cluster_faces(
        tracklets,
        duration_s,
        settings.face_clustering,
        settings.static_faces,
        settings.speaker_embedding,
    )
    numbers = {member: str(n) for n, c in enumerate(face_clusters, 1) for member in c.tracklets}
    faces = {
        tracklet: numbers[tracklet.number] for tracklet in tracklets if tracklet.number in numbers
    }

    singles = [
        VoiceCluster.of(turn, place, faces.get, settings.active_speaker)
        for place, turn in enumerate(turns)
    ]
    offset = recording_offset(singles, settings.av_offset)
    evidence = same_speaker_evidence(offset, settings.voice_clustering, settings.speaker_embedding)
    voices = agglomerate(singles, evidence, speakers)
    owners = assign_voices(voices, settings, one_voice_each=one_voice_each)

    names: dict[SpeakerTurn, str] = {}
    offscreen_count = 0
    for voice, owner in zip(voices, owners, strict=True):
        if face_number(voice.name) and voice.name in numbers.values():
            owner = voice.name
        if not (owner or voice.name):
            offscreen_count += 1
        name = str(owner or voice.name or voice_name(offscreen_count))
        names |= {turns[place]: name for place in voice.turns}
    offset = recording_offset(voices, settings.av_offset)
    return Identities(faces, names, estimate_av_offset(offset, settings.av_offset))


def recording_offset(voices: Sequence[VoiceCluster], settings: AvOffsetSettings) -> Array:
    """The log posterior of the audio-visual offset, which all voices of a recording share."""
    return offset_log_posterior(sum(voice.offset_log_likelihood for voice in voices), settings)


def assign_voices(
    voices: Sequence[VoiceCluster], settings: IdentitySettings, *, one_voice_each: bool = False
) -> list[Face | None]:
    """Give each voice to the face that likeliest spoke it, or to none.

    The clearest voices choose first. Each is judged at the offsets that the *other* voices allow,
    since a dubbed voice fits some offset by chance.
    """
    av_offset, assignment = settings.av_offset, settings.assignment
    offset = recording_offset(voices, av_offset) - offset_log_posterior(0, av_offset)
    log_odds = [
        {}
        if (voice.name or "").startswith(OFFSCREEN)
        else voice.face_log_odds(
            offset_log_posterior(offset - voice.offset_log_likelihood, av_offset)
        )
        for voice in voices
    ]
    owners: list[Face | None] = [None] * len(voices)
    owned: dict[Face, Voice] = {}
    for index in np.argsort([-max(odds.values(), default=0) for odds in log_odds], kind="stable"):
        voice, odds = voices[index].voice, log_odds[index]
        for face in odds.keys() & owned.keys():
            same_voice = voice_log_odds(
                [voice], [owned[face]], settings.voice_clustering, settings.speaker_embedding
            ).item()
            penalty = min(
                assignment.second_voice_weight * max(-same_voice, 0),
                assignment.max_second_voice_penalty,
            )
            odds[face] -= np.inf if one_voice_each else penalty
        if odds and odds[best := max(odds, key=odds.__getitem__)] > assignment.min_owner_log_odds:
            owners[index], owned[best] = best, owned.get(best, Voice()) + voice
    return owners
