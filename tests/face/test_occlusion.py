"""A face is read if one side of it shows, however it is framed. Occluded faces and full profiles
are not read, and rotated ones read as upright ones do."""

import cv2
import numpy as np
import pytest

from affectfusion.face.alignment import crop_region, face_box
from affectfusion.face.regions import crop_square
from affectfusion.media.pictures import read_picture
from affectfusion.media.recording import Recording
from affectfusion.people.tracker import FaceTracker
from tests.kit import difference, still, take

# Left, top, right and bottom as shares of the face's box, and a colour.
OCCLUDERS = {
    "mask": ((-0.05, 0.5, 1.05, 1.05), (156, 196, 228)),
    "scarf": ((-0.2, 0.62, 1.2, 1.3), (20, 20, 25)),
    "dark glasses": ((0.03, 0.18, 0.97, 0.42), (15, 15, 15)),
    "one side": ((-0.1, 0.0, 0.45, 1.0), (190, 140, 120)),
    "eye patch": ((0.55, 0.17, 0.92, 0.42), (240, 240, 240)),
}


def occluder(frame, name):
    (face,) = FaceTracker().update(0.0, frame).values()
    box, (shares, colour) = face_box(face.points), OCCLUDERS[name]
    corners = (np.reshape(shares, (2, 2)) * box[2:] + box[:2]).astype(int)
    return lambda picture: cv2.rectangle(picture.copy(), *corners, colour, -1)


def final_rows(recognizer, clip, **options):
    return [row for row in recognizer.stream(clip.events(), **options) if row.final]


@pytest.mark.parametrize("cover", ["mask", "scarf", "dark glasses"])
def test_a_covered_face_is_not_read(recognizer, other, cover):
    face = still(other.frames[0], 0.5)
    (row,) = final_rows(recognizer, face.each(occluder(other.frames[0], cover)))
    assert row.status == "no_signal" and final_rows(recognizer, face)[0].label


@pytest.mark.parametrize("cover", ["one side", "eye patch"])
def test_a_face_is_read_from_the_side_that_shows(recognizer, happy, cover):
    smile = happy.frames[-1]
    (row,) = recognizer.score(occluder(smile, cover)(smile), extras="aus")
    assert row.label == "happiness" and row.details["hidden_side"]


def test_faces_of_every_group_are_read_when_cropped_tightly(recognizer, corpora):
    labels = []
    for path in sorted(corpora.glob("london/*.jpg"))[::7]:
        portrait = read_picture(path)
        (face,) = FaceTracker().update(0.0, portrait).values()
        # The picture ends just above the brows and just below the lips.
        region = crop_region(face.points)
        tight = crop_square(portrait, region._replace(side=0.75 * region.side), 100)
        labels.append(recognizer.score(tight).label)
    assert len(labels) == 30 and all(labels)


def frame_at(path, time_s):
    return next(frame for frame in Recording(path, sound=False) if frame.time_s >= time_s).rgb()


@pytest.mark.parametrize(("clip", "time_s"), [("drama-03", 4.2), ("stage", 8.2), ("stage", 9.2)])
def test_a_full_profile_is_a_person_without_a_label(recognizer, corpora, clip, time_s):
    rows = recognizer.score(frame_at(corpora / f"wild-video/{clip}.mp4", time_s))
    nearest = max((row for row in rows if row.box), key=lambda row: row.box[3])
    assert nearest.person and nearest.status == "no_signal"


def test_a_half_profile_is_read_unless_the_settings_forbid_it(recognizer, corpora):
    frame = frame_at(corpora / "wild-video/interpreted.mp4", 3)
    (row,) = recognizer.score(frame, extras="quality")
    assert row.label and row.details["face_yaw"] > 35
    assert not recognizer.score(frame, settings={"occlusion": {"max_yaw_deg": 35}}).label


def test_a_masked_speaker_keeps_the_voice_and_gets_no_description_of_the_face(recognizer, other):
    (row,) = final_rows(recognizer, other.each(occluder(other.frames[0], "mask")), extras="aus")
    assert (row.person, row.status) == ("1", "voice_only") and row.box
    assert "AU12_r" not in row.details and "Face" not in row.details["reason"]


def test_a_passing_hand_leaves_the_other_frames_to_be_read(recognizer, happy):
    smile = still(happy.frames[-1], 1)
    hidden = smile.each(occluder(happy.frames[-1], "scarf"))
    (plain,), (row,) = (
        final_rows(recognizer, clip.silent()) for clip in (smile, smile.then(hidden))
    )
    assert difference(plain.face, row.face) < 0.1


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_face_reads_the_same_whichever_way_up(recognizer, corpora, happy, other, turns):
    tight = take(corpora / "ravdess/Actor_02/01-01-01-01-01-01-02.mp4")
    for clip in (happy, other, tight):
        turned = clip.each(lambda frame: np.ascontiguousarray(np.rot90(frame, turns)))
        (upright,), (row,) = (
            final_rows(recognizer, version, extras="aus") for version in (clip, turned)
        )
        assert row.face_label == upright.face_label and difference(row.face, upright.face) < 0.15
        assert clip is happy or not {event.kind for event in row.events} & {"nod", "shake"}
        assert np.cos(np.radians(row.details["roll"] + 90 * turns)) > 0.95


def test_a_picture_that_turns_over_midway_is_followed(recognizer, happy):
    smile = still(happy.frames[-1], 1)
    clip = smile.then(smile.each(lambda frame: frame[::-1, ::-1].copy())).silent()
    rows = final_rows(recognizer, clip, per="frame")
    assert [row.label for row in rows] == ["happiness"] * 20
