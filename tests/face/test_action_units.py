"""Action units and gaze follow the face, and ignore how it was filmed."""

import cv2
import numpy as np
import pytest

from affectfusion.face.action_units import ACTION_UNITS, landmark_offsets
from affectfusion.face.average import AVERAGE_MESH
from affectfusion.face.gaze import estimate_gaze
from affectfusion.face.landmarks import IRISES, NOSE_TIP
from affectfusion.face.occlusion import OcclusionSettings, visible_sides
from affectfusion.face.skin import au_intensities_with_skin, skin_activations
from affectfusion.people.tracker import FaceTracker


def units_of(frame):
    (face,) = FaceTracker().update(0.0, np.ascontiguousarray(frame)).values()
    offsets = landmark_offsets(face.mesh[None], visible_sides(face, OcclusionSettings())[None])
    values = au_intensities_with_skin(offsets, skin_activations(face.crop)[None])
    return dict(zip(ACTION_UNITS, values[0], strict=True))


def test_a_smile_raises_the_lip_corner_puller(happy, other):
    assert units_of(happy.frames[-1])["AU12"] > units_of(other.frames[0])["AU12"] + 1


@pytest.mark.parametrize("change", ["tilt", "mirror", "half"])
def test_units_ignore_tilt_mirroring_and_size(happy, change):
    turn = cv2.getRotationMatrix2D((240, 180), 30, 1)
    changed = {
        "tilt": lambda frame: cv2.warpAffine(frame, turn, (480, 360)),
        "mirror": lambda frame: frame[:, ::-1].copy(),
        "half": lambda frame: cv2.resize(frame, (240, 180), interpolation=cv2.INTER_AREA),
    }[change]
    pairs = [(units_of(frame), units_of(changed(frame))) for frame in happy.frames[::8]]
    moves = [abs(a[unit] - b[unit]) for a, b in pairs for unit in ACTION_UNITS if a[unit] >= 1]
    assert len(moves) > 8 and np.mean(moves) <= 0.5


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_covered_side_is_noticed_and_named(recognizer, other, tmp_path, side):
    frame = other.frames[40].copy()
    (face,) = FaceTracker().update(0.0, frame).values()
    assert visible_sides(face, OcclusionSettings()).all()
    nose = int(face.points[NOSE_TIP, 0])
    frame[
        60:320, slice(nose - 100, nose - 15) if side == "left" else slice(nose + 15, nose + 100)
    ] = (190, 140, 120)
    cv2.imwrite(str(tmp_path / "a.png"), frame[..., ::-1])
    (row,) = recognizer.score(tmp_path / "a.png", extras="aus")
    assert row.details["hidden_side"] == side


def test_gaze_follows_the_irises():
    mesh = AVERAGE_MESH.copy()
    mesh[list(IRISES), :2] += (0.06, -0.03)
    right, up = estimate_gaze(mesh[None], np.ones((1, 2)))[0]
    assert right == pytest.approx(18, abs=2) and up == pytest.approx(9, abs=2)
