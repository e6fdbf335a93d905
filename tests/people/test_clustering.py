"""The stages of identity assignment, on made-up embeddings."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectfusion.core.arrays import l2_normalise
from affectfusion.face.appearance import _TEXTURE_WIDTH, _WEIGHTS
from affectfusion.people import clustering, online
from affectfusion.people.active_speaker import LipEvidence
from affectfusion.people.assignment import assign_identities
from affectfusion.people.embeddings import AppearanceStats, SpeakerStats
from affectfusion.people.lip_sync import OFFSETS_S
from affectfusion.people.overlap import assign_overlapped_speech
from affectfusion.people.tracker import TrackletUpdate
from affectfusion.people.tracklets import SpeakerTurn
from affectfusion.segments.settings import EngineSettings

SETTINGS = EngineSettings()
rng = np.random.default_rng(0)
FACES, VOICES = rng.normal(size=(3, _TEXTURE_WIDTH)), rng.normal(size=(3, 384))


def appearance(person, noise=0.7):
    """Of texture alone, less the likeness that two clear faces are allowed."""
    embedding = np.zeros(len(_WEIGHTS))
    embedding[:_TEXTURE_WIDTH] = l2_normalise(
        FACES[person] + noise * rng.normal(size=_TEXTURE_WIDTH)
    )
    embedding[-1] = 1
    return AppearanceStats(5 * embedding, 5.0, 50.0)


def turn(index, person, lips=None, **fields):
    voice = SpeakerStats.from_embedding(
        l2_normalise(VOICES[person] + 0.6 * rng.normal(size=384)), 2.0, SETTINGS.speaker_embedding
    )
    return SpeakerTurn(3 * index, 3 * index + 2, voice, lips or {}, **fields)


def lips(motion, synchrony):
    """Two seconds of a face, with this share of the expected synchrony at an offset of 0.2 s."""
    peak = np.exp(-np.square((OFFSETS_S - 0.2) / 0.04))
    return LipEvidence(
        2.0, np.full(len(OFFSETS_S), motion), 4 * synchrony * peak, np.full(len(OFFSETS_S), 4.0)
    )


def test_a_long_film_keeps_its_people_online_and_offline(monkeypatch):
    monkeypatch.setattr(clustering, "_BLOCK_SIZE", 40)
    monkeypatch.setattr(online, "_MAX_TRACKLETS", 5)
    live, tracklets = online.OnlineIdentities(SETTINGS), []
    for number in range(1, 151):
        tracklets += live.add_frame({number: TrackletUpdate(appearance((number - 1) % 3))}, 1.0)
    faces = assign_identities(tracklets, [], SETTINGS, duration_s=150).faces
    assert [faces[t] for t in tracklets] == [t.person.name for t in tracklets] == [*"123"] * 50


def test_a_long_talk_keeps_its_people_online_and_offline(monkeypatch):
    monkeypatch.setattr(clustering, "_BLOCK_SIZE", 40)
    live, turns = (
        online.OnlineIdentities(SETTINGS),
        [turn(index, index % 3) for index in range(150)],
    )
    for speaker_turn in turns:
        live.add_turn(speaker_turn)
    speakers = assign_identities([], turns, SETTINGS, duration_s=450).speakers
    names = ["offscreen", "offscreen-2", "offscreen-3"] * 50
    assert [speakers[t] for t in turns] == [t.speaker.name for t in turns] == names


@given(st.lists(st.sets(st.integers(1, 6), min_size=1), min_size=1, max_size=8))
def test_two_faces_in_one_frame_are_two_people_however_alike(frames):
    live = online.OnlineIdentities(SETTINGS)
    in_view = [
        live.add_frame({number: TrackletUpdate(appearance(0)) for number in frame}, 1.0)
        for frame in frames
    ]
    faces = assign_identities(
        list({t for frame in in_view for t in frame}), [], SETTINGS, duration_s=8
    ).faces
    assert all(len({faces[t] for t in frame}) == len(frame) for frame in in_view)
    assert set(faces.values()) == {str(n + 1) for n in range(len(set(faces.values())))}


@pytest.fixture
def face():
    return online.OnlineIdentities(SETTINGS).add_frame({1: TrackletUpdate(appearance(0))}, 30.0)[0]


def test_a_voice_is_decided_on_all_its_turns(face):
    """The participant mumbles once, and laughs along with the interviewer once."""
    participant = [
        turn(2 * n, 0, {face: lips(*cues)}) for n, cues in enumerate([(5, 1), (-2, 0.2), (5, 1)])
    ]
    interviewer = [
        turn(2 * n + 1, 1, {face: lips(*cues)})
        for n, cues in enumerate([(-5, 0), (4, 0.3), (-5, 0)])
    ]
    identities = assign_identities(
        [face], sorted(participant + interviewer, key=lambda t: t.start_s), SETTINGS, duration_s=30
    )
    names = [identities.speakers[t] for t in participant + interviewer]
    assert names == ["1"] * 3 + ["offscreen"] * 3
    assert identities.av_offset_s == pytest.approx(0.2)


def test_overlap_goes_to_the_nearest_other_speaker():
    turns = [turn(0, 0), turn(1, 1), turn(2, 2, overlapped=((6.0, 7.0),))]
    identities = assign_identities([], turns, SETTINGS, duration_s=9)
    assert assign_overlapped_speech(
        turns, identities, SETTINGS.overlap, speaker_count_known=False
    ) == [("offscreen-2", 6.0, 7.0)]
