"""Shots and tracklets: a face that stays in place is one person, unless it is replaced."""

import cv2
import numpy as np
import pytest

from affectfusion.media.pictures import read_picture
from affectfusion.people.shots import FrameChange, ShotDetectionSettings, ShotDetector
from affectfusion.people.tracker import FaceTracker
from affectfusion.sample import PORTRAIT
from tests import scenes
from tests.kit import film


@pytest.fixture(scope="module")
def talkers(corpora):
    """Two people who are framed alike, at ten frames a second."""
    clips = (scenes.sampled(corpora / f"wild-video/address-{number}.mp4") for number in (1, 2))
    return [[cv2.resize(frame, (320, 320)) for frame in clip.frames[:40]] for clip in clips]


def dissolved(first, second, count):
    shares = np.linspace(0, 1, count + 2)[1:-1]
    blend = [
        cv2.addWeighted(a, 1 - s, b, s, 0)
        for a, b, s in zip(first[-count:], second, shares, strict=False)
    ]
    return [*first[:-count], *blend, *second[count:]]


def boundaries(frames):
    detector = ShotDetector(ShotDetectionSettings())
    changes = [detector(index / 10, frame) for index, frame in enumerate(frames)]
    return [(index, change) for index, change in enumerate(changes) if change >= FrameChange.CUT]


def tracklets(frames):
    tracker = FaceTracker()
    return {
        number for index, frame in enumerate(frames) for number in tracker.update(index / 10, frame)
    }


def test_a_cut_is_found_at_its_frame(talkers):
    assert boundaries([*talkers[0], *talkers[1]]) == [(40, FrameChange.CUT)]


@pytest.mark.parametrize("count", [5, 10, 20])
def test_a_dissolve_parts_two_people_in_one_place(recognizer, talkers, count):
    frames = dissolved(*talkers, count)
    assert any(40 - count <= index <= 42 for index, _ in boundaries(frames))
    rows = recognizer.score(scenes.as_arrays(film(frames, 10).until(99)))
    assert (rows[0].person, rows[-1].person) == ("1", "2") and len(rows.people) == 2


def test_a_change_of_light_is_no_new_shot_and_no_new_tracklet(talkers):
    gains = [*[1.0] * 10, *[0.4] * 10, *np.linspace(0.4, 1.3, 20)]
    frames = [
        cv2.convertScaleAbs(frame, alpha=gain)
        for frame, gain in zip(talkers[0], gains, strict=True)
    ]
    assert boundaries(frames) == [] and tracklets(frames) == {1}


def test_a_face_that_is_hidden_for_a_second_keeps_its_tracklet(talkers):
    frames = [np.pad(frame, [(0, 0), (160, 160), (0, 0)], "reflect") for frame in talkers[0]]
    for frame in frames:
        frame[:, :200] = frame[:, -200:] = 255
    for frame in frames[15:25]:
        frame[20:190, 250:390] = 130
    assert tracklets(frames) == {1}


def test_a_tile_that_shows_someone_else_begins_a_tracklet(talkers):
    first, second = talkers
    frames = [np.zeros((960, 960, 3), np.uint8) for _ in range(20)]
    for index, frame in enumerate(frames):
        frame[:640, :640] = cv2.resize(second[index], (640, 640))
        frame[640:, 640:] = (first if index < 10 else second)[index + 20]
    assert len(tracklets(frames)) == 3


def test_no_animal_is_a_person(recognizer, corpora):
    pictures = [read_picture(path) for path in sorted(corpora.glob("animals/*.jpg"))]
    assert [recognizer.score(picture)[0].person for picture in pictures] == [None] * 6


@pytest.mark.parametrize(("height", "read"), [(24, False), (48, True)])
def test_a_face_that_is_too_small_has_a_box_and_no_emotion(recognizer, talkers, height, read):
    side = round(320 * height / recognizer.score(talkers[1][0])[0].box[3])
    (row,) = recognizer.score(cv2.resize(talkers[1][0], (side, side), interpolation=cv2.INTER_AREA))
    assert row.person == "1" and row.box and bool(row.label) == read


def test_a_second_detection_of_a_face_after_a_long_frame_begins_a_tracklet(monkeypatch):
    tracker, picture = FaceTracker(), read_picture(PORTRAIT)
    assert list(tracker.track_frame(0, picture)) == [1]
    monkeypatch.setattr(tracker.search, "is_new", lambda region, faces: True)
    assert list(tracker.track_frame(30, picture)) == [2]
