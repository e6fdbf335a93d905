import numpy as np
import pytest

import affectfusion
from affectfusion.descriptions.compounds import CompoundSettings, name_compound
from affectfusion.descriptions.cues import CUE_FEATURES, DEFAULT_TREE_PATH, CueTree
from affectfusion.descriptions.reasons import ReasonSettings, explain_label
from affectfusion.face.action_units import ACTION_UNITS
from affectfusion.people.tracker import FaceTracker
from tests.kit import film, run, still, table_of


def turn_head(frame, yaw, pitch):
    """Warp a real frame as if the head had turned by these degrees."""
    import cv2
    from scipy.interpolate import RBFInterpolator
    from scipy.spatial.transform import Rotation

    key = frame.tobytes()[::997]
    if key not in turn_head.meshes:
        turn_head.meshes[key] = next(iter(FaceTracker().update(0.0, frame).values())).points[:468:4]
    points = turn_head.meshes[key]
    pivot = points.mean(axis=0) + np.array([0, 0, 40])
    moved = Rotation.from_euler("yx", [-yaw, -pitch], degrees=True).apply(points - pivot) + pivot
    height, width = frame.shape[:2]
    y, x = np.indices((height, width), np.float32)
    coarse = np.dstack([x[4::8, 4::8], y[4::8, 4::8]])
    back = RBFInterpolator(moved[:, :2], (points - moved)[:, :2], kernel="linear", smoothing=1)
    shift = cv2.resize(back(coarse.reshape(-1, 2)).reshape(coarse.shape), (width, height)).astype(
        np.float32
    )
    return cv2.remap(frame, x + shift[..., 0], y + shift[..., 1], cv2.INTER_LINEAR)


turn_head.meshes = {}


def gesture(frame, kind, before_s):
    """Make a silent video of a still face that nods or shakes for 1.2 s, from `before_s` on."""
    swing = 12 * np.sin(np.linspace(0, 4 * np.pi, 36))
    frames = [turn_head(frame, *((0, angle) if kind == "nod" else (angle, 0))) for angle in swing]
    return still(frame, before_s).then(film(frames)).then(still(frame, 0.8)).silent()


def final_rows(recognizer, video, **options):
    return [row for row in recognizer.stream(video.events(), extras="aus", **options) if row.final]


@pytest.mark.parametrize(("kind", "cue"), [("nod", "agreeing"), ("shake", "disagreeing")])
@pytest.mark.parametrize("start_s", [1.0, 2.6], ids=["inside a segment", "across a cut"])
def test_nods_and_shakes_are_found_once_at_their_times(recognizer, other, kind, cue, start_s):
    video = gesture(other.frames[0], kind, start_s).then(still(other.frames[0], 1)).silent()
    rows = final_rows(recognizer, video)
    (event,) = [event for row in rows for event in row.events]
    assert event.kind == kind
    assert (event.start, event.end) == pytest.approx((start_s, start_s + 1.2), abs=0.25)
    assert cue in [row.details["cue"] for row in rows]


def test_a_brief_smile_is_found_only_where_the_frame_rate_can_show_it(recognizer, corpora, happy):
    from tests.kit import take

    calm = take(corpora / "crema-d/video/1001_DFA_NEU_XX.flv").frames[0]
    video = film([calm] * 30 + [happy.frames[-1]] * 8 + [calm] * 30)
    events = {event.kind: event for event in final_rows(recognizer, video, fps=30)[0].events}
    assert events["micro AU12"][1:] == pytest.approx((1.0, 1.27), abs=0.07)
    assert not [event for event in final_rows(recognizer, video)[0].events if "micro" in event.kind]
    held = film([calm] * 30 + [happy.frames[-1]] * 24 + [calm] * 30)
    rows = final_rows(recognizer, held, fps=30)
    assert not [event for row in rows for event in row.events if "micro" in event.kind]


def test_a_still_face_gives_no_events(recognizer, other):
    rng = np.random.default_rng(0)
    grainy = still(other.frames[0], 3).each(
        lambda f: (f + rng.normal(0, 4, f.shape)).clip(0, 255).astype(np.uint8)
    )
    assert [event for row in final_rows(recognizer, grainy, fps=30) for event in row.events] == []


def test_states_and_the_reason_describe_a_real_smile(recognizer, happy):
    (row,) = final_rows(recognizer, happy)
    assert (row.details["lip_curve"], row.details["mouth"], row.details["hidden_side"]) == (
        "up",
        "open",
        "",
    )
    explanation = row.details["reason"]
    assert (
        explanation.startswith("Happiness, carried by")
        and "the face's look" in explanation.partition(".")[0]
    )
    assert "Hz" in explanation and "syllables a second" in explanation


@pytest.mark.parametrize(
    ("probabilities", "name"),
    [
        ({"happiness": 0.5, "surprise": 0.4}, "happily surprised"),
        ({"happiness": 0.8, "surprise": 0.2}, None),
        ({"anger": 0.33, "disgust": 0.33, "neutral": 0.33}, None),
        ({"happiness": 0.5, "sadness": 0.5}, None),
    ],
)
def test_a_compound_needs_two_well_supported_emotions(probabilities, name):
    assert name_compound(probabilities, CompoundSettings()) == name


def test_the_cue_tree_asks_in_order_of_priority():
    tree, at_rest = CueTree.read(DEFAULT_TREE_PATH), dict.fromkeys(CUE_FEATURES, 0.0)
    assert tree(at_rest) is None
    assert tree({**at_rest, "looking_away": 1}) == "thinking"
    assert tree({**at_rest, "looking_away": 1, "nods": 1}) == "agreeing"


def test_users_can_train_their_own_cues(corpora, tmp_path):
    def clips(actors):
        names = {"03": "amused", "01": "none"}
        return [
            (corpora / f"ravdess/Actor_0{a}/01-01-{c}-01-01-01-0{a}.mp4", names[c])
            for a in actors
            for c in names
        ]

    table = table_of(tmp_path / "t.csv", clips(range(1, 8)), ("file", "label"))
    assert run("train-cues", table, "-o", tmp_path / "cues.json", "--jobs", 1).returncode == 0
    cues = [
        affectfusion.load().score(file, cues=tmp_path / "cues.json")[0].details["cue"]
        for file, _ in clips([8])
    ]
    assert cues == ["amused", None]


@pytest.mark.parametrize("kind", ["nod", "shake"])
def test_a_speakers_head_movements_are_no_agreement(recognizer, other, tmp_path, kind):
    path = gesture(other.frames[0], kind, 1.0).heard(other.sound).save(tmp_path / "a.mp4")
    (tmp_path / "who.csv").write_text("start,end,speaker\n0,9,1\n")
    (row,) = recognizer.score(path, extras="aus", segments=tmp_path / "who.csv")
    assert [event.kind for event in row.events] == [kind] and not row.details.get("cue")


@pytest.mark.parametrize(
    ("label", "named"),
    [("happiness", ["AU06", "AU12"]), ("sadness", ["AU01", "AU04", "AU15"]), ("neutral", [])],
)
def test_a_reason_names_only_units_that_tell_its_emotion(recognizer, label, named):
    all_active = {f"{unit}_r": 4.0 for unit in ACTION_UNITS}
    uniform = np.full((4, 7), 1 / 7)
    explanation = explain_label(
        recognizer.model, label, uniform, all_active, {}, {}, ReasonSettings(), speaking=False
    )
    assert [unit for unit in ACTION_UNITS if unit in explanation] == named
