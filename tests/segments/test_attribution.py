"""Whoever each face and turn turns out to be, a person has one segment at a time, and only while
seen or heard."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectfusion.segments.attribution import (
    AttributionSettings,
    attribute_candidates,
    collect_tracklets_and_turns,
)
from affectfusion.segments.segmenter import Segmenter
from tests.kit import film, take


@pytest.fixture(scope="module")
def windows(corpora):
    """Two real talkers with cuts, and a third face that comes and goes beside them."""
    first, second = (take(corpora / f"javanese/{name}_01.mp4") for name in ("01-01-01", "02-02-02"))
    talk = first.then(second).then(first)
    visitor = take(corpora / "javanese/04-03-01_01.mp4").frames[-30:]
    blank = [np.full_like(visitor[0], 90)]
    frames = (visitor[:20] + blank * 25 + visitor[:6] + blank * 9) * 9
    return list(Segmenter([]).windows(talk.beside(film(frames)).events()))


@given(data=st.data())
def test_any_attribution_gives_one_segment_at_a_time(windows, data):
    tracklets, turns = collect_tracklets_and_turns(windows)
    assert len(tracklets) > 3 and len(turns) > 2
    faces = {}
    for tracklet in tracklets:
        taken = {name for other, name in faces.items() if other.number in tracklet.cannot_link}
        faces[tracklet] = data.draw(st.sampled_from([None, *sorted({"1", "2", "3"} - taken)]))
    speakers = {turn: data.draw(st.sampled_from(["1", "2", "offscreen"])) for turn in turns}
    parts = [
        part
        for window in windows
        for part in attribute_candidates(window, faces.get, speakers.get, AttributionSettings())
    ]

    for person in ("1", "2", "3", "offscreen"):
        persons_parts = [part for part in parts if part.person == person]
        assert all(a.start_s < a.end_s <= b.start_s for a, b in pairwise(persons_parts))
        evidence_times_s = []
        for part in persons_parts:
            if part.candidate.segment.has("box"):
                evidence_times_s.extend(part.candidate.segment.tracks["box"].times_s)
        for turn in turns:
            if speakers[turn] == person:
                evidence_times_s.extend(np.arange(turn.start_s, turn.end_s, 0.05))
        for part in persons_parts:
            moments_s = np.linspace(part.start_s, part.end_s, 20)
            assert np.abs(moments_s[:, None] - evidence_times_s).min(axis=1).max() <= 0.7
    for turn in turns:
        assert {
            part.person
            for part in parts
            if part.candidate.turn is turn and part.candidate.speech_intervals
        } == {speakers[turn]}
