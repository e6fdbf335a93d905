"""Face detection, the mesh, alignment and key frames, and following several faces."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from affectfusion.core.errors import MediaError
from affectfusion.face.alignment import frontal_mesh, head_pose
from affectfusion.face.average import AVERAGE_MESH
from affectfusion.face.detector import FaceDetectionSettings, detect_faces
from affectfusion.face.keyframes import select_key_frames
from affectfusion.face.landmarks import FOREHEAD, NOSE_TIP
from affectfusion.face.mesh import find_mesh
from affectfusion.face.regions import Region
from affectfusion.media.pictures import read_picture
from affectfusion.people import tracker
from affectfusion.sample import PORTRAIT

angles = st.floats(-60, 60)


@given(angles, angles, angles, st.floats(10, 500), st.floats(-1000, 1000))
def test_the_frontal_mesh_ignores_pose_size_and_place(yaw, pitch, roll, size, shift):
    turned = Rotation.from_euler("yxz", [yaw, pitch, roll], degrees=True).apply(AVERAGE_MESH)
    assert frontal_mesh(turned * size + shift) == pytest.approx(
        frontal_mesh(AVERAGE_MESH), abs=1e-4
    )


@pytest.mark.parametrize(("axis", "angle", "moves"), [("y", 0, 0), ("x", 1, 1), ("z", 2, 0)])
def test_pose_signs_follow_the_picture(axis, angle, moves):
    turned = Rotation.from_euler(axis, 20 if axis == "z" else -20, degrees=True).apply(AVERAGE_MESH)
    # The nose goes right for yaw and up for pitch; the brow goes right for a clockwise roll.
    point, sign = (FOREHEAD if axis == "z" else NOSE_TIP), (-1 if axis == "x" else 1)
    assert sign * (turned - AVERAGE_MESH)[point, moves] > 0
    assert head_pose(turned) == pytest.approx(20 * np.eye(3)[angle], abs=1)


def test_key_frames_cover_each_distinct_shape():
    shapes = np.repeat([[0.0, 0], [5, 5], [9, 0]], [20, 14, 11], axis=0)
    assert {tuple(shapes[i]) for i in select_key_frames(shapes, 3)} == {(0, 0), (5, 5), (9, 0)}


@pytest.fixture(scope="module")
def gallery():
    return np.tile(cv2.resize(read_picture(PORTRAIT)[:400], (256, 200)), (3, 4, 1))


def test_a_gallery_of_faces_is_numbered_from_the_left(gallery):
    faces = tracker.FaceTracker().update(0.0, gallery)
    assert len(faces) == 12
    columns = [int(faces[number].points[NOSE_TIP, 0] // 256) for number in range(1, 13)]
    assert columns == sorted([0, 1, 2, 3] * 3)


def test_faces_followed_on_threads_keep_their_tracks_and_meshes(gallery):
    moved, before = np.roll(gallery, 5, axis=1), threading.active_count()
    moved[:200, 256:512] = 0

    def follow_with(map_function):
        face_tracker = tracker.FaceTracker()
        face_tracker.track_frame(0.0, gallery)
        tracklets = face_tracker.track_frame(0.1, moved, map_function)
        return {n: tracklet.face.points.tobytes() for n, tracklet in tracklets.items()}

    with ThreadPoolExecutor(2) as threads:
        threaded = follow_with(threads.map)
        assert threading.active_count() > before
    assert threaded == follow_with(map) and len(threaded) == 11


def test_too_many_faces_are_refused(recognizer, gallery):
    with pytest.raises(MediaError, match="more than 32 faces"):
        recognizer.score(np.tile(gallery[:200, 50:210], (6, 7, 1)))


def test_the_converted_networks_give_what_mediapipe_gives():
    """The stored values are from MediaPipe 0.10.21's face_tracker runtime, at a score of 0.6."""
    portrait = read_picture(PORTRAIT)
    stored = np.load(Path(__file__).with_name("mediapipe_portrait.npz"))
    (region,) = detect_faces(portrait, FaceDetectionSettings(min_detection_score=0.6))
    assert region == pytest.approx(tuple(stored["region"]), abs=0.01)
    assert find_mesh(portrait, Region(*stored["region"])) == pytest.approx(stored["mesh"], abs=0.01)
