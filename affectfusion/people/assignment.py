"""Identity assignment: from a recording's tracklets and turns to its people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.people.active_speaker import estimate_av_offset, offset_log_posterior
from affectfusion.people.clustering import agglomerate
from affectfusion.people.embeddings import Voice
from affectfusion.people.face_clustering import cluster_faces
from affectfusion.people.names import OFFSCREEN, face_number, voice_name
from affectfusion.people.tracklets import SpeakerTurn, Tracklet
from affectfusion.people.voice_clustering import (
    Face,
    VoiceCluster,
    same_speaker_evidence,
    voice_log_odds,
)

# A face may have a voice already that sounds otherwise. Half of those log odds count against a
# second one, since a laugh or a shout sounds otherwise too, and this much at most.
_SECOND_VOICE = 3.0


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
    face_clusters = cluster_faces(tracklets, duration_s)
    numbers = {member: str(n) for n, c in enumerate(face_clusters, 1) for member in c.tracklets}
    faces = {
        tracklet: numbers[tracklet.number] for tracklet in tracklets if tracklet.number in numbers
    }

    singles = [VoiceCluster.of(turn, place, faces.get) for place, turn in enumerate(turns)]
    voices = agglomerate(singles, same_speaker_evidence(recording_offset(singles)), speakers)
    owners = assign_voices(voices, one_voice_each=one_voice_each)

    names: dict[SpeakerTurn, str] = {}
    offscreen_count = 0
    for voice, owner in zip(voices, owners, strict=True):
        if face_number(voice.name) and voice.name in numbers.values():
            owner = voice.name
        if not (owner or voice.name):
            offscreen_count += 1
        name = str(owner or voice.name or voice_name(offscreen_count))
        names |= {turns[place]: name for place in voice.turns}
    return Identities(faces, names, estimate_av_offset(recording_offset(voices)))


def recording_offset(voices: Sequence[VoiceCluster]) -> Array:
    """The log posterior of the audio-visual offset, which all voices of a recording share."""
    return offset_log_posterior(sum(voice.offset_log_likelihood for voice in voices))


def assign_voices(
    voices: Sequence[VoiceCluster], *, one_voice_each: bool = False
) -> list[Face | None]:
    """Give each voice to the face that likeliest spoke it, or to none.

    The clearest voices choose first. Each is judged at the offsets that the *other* voices allow,
    since a dubbed voice fits some offset by chance.
    """
    offset = recording_offset(voices) - offset_log_posterior(0)
    log_odds = [
        {}
        if (voice.name or "").startswith(OFFSCREEN)
        else voice.face_log_odds(offset_log_posterior(offset - voice.offset_log_likelihood))
        for voice in voices
    ]
    owners: list[Face | None] = [None] * len(voices)
    owned: dict[Face, Voice] = {}
    for index in np.argsort([-max(odds.values(), default=0) for odds in log_odds], kind="stable"):
        voice, odds = voices[index].voice, log_odds[index]
        for face in odds.keys() & owned.keys():
            unlike = min(voice_log_odds([voice], [owned[face]]).item(), 0)
            odds[face] += -np.inf if one_voice_each else max(unlike / 2, -_SECOND_VOICE)
        if odds and odds[best := max(odds, key=odds.__getitem__)] > 0:
            owners[index], owned[best] = best, owned.get(best, Voice()) + voice
    return owners
