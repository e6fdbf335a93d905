"""The main commands, end to end, with the shipped model and neither a corpus nor a browser.

Every recording here is made from the synthetic sample, so the truth about it is known. Pulling up
the corners of the portrait's mouth makes a smile, which the shipped model reads as happiness.
"""

import io
import json
import re
from itertools import product

import cv2
import httpx
import numpy as np
import pandas
import pytest
from scipy.signal import resample_poly

import affectfusion
from affectfusion.core.labels import DEFAULT_LABELS
from tests.kit import film, run, table_of, take

# The corners of the mouth in the sample's first frame, as (x, y) in pixels.
MOUTH_CORNERS = ((232, 281), (301, 277))
# The size of one person's picture, as (width, height) in pixels: half of the sample's.
PANEL_SIZE = (256, 240)
FPS = 10
# The scene's script, in seconds. Two faces are side by side. The left one talks, and the right one
# listens and breaks into a smile. Then the picture is empty and silent, until a voice speaks alone.
SMILE_AT_S = 4.0
FACES_LEAVE_AT_S = 7.3
VOICE_RETURNS_AT_S = 9.0
SCENE_ENDS_AT_S = 11.0
TALKER, LISTENER = "1", "2"


def portrait_with(sample, smile, tilt_degrees=0.0):
    """The sample's first frame with the mouth's corners raised by `smile` pixels, or lowered."""
    portrait = take(sample).frames[0]
    rows, columns = np.indices(portrait.shape[:2], np.float32)
    source_x, source_y = columns.copy(), rows.copy()
    for (corner_x, corner_y), outwards in zip(MOUTH_CORNERS, (-1, 1), strict=True):
        pull = smile * np.exp(-((columns - corner_x) ** 2 + (rows - corner_y) ** 2) / 800)
        source_x -= 0.6 * outwards * pull
        source_y += pull
    warped = cv2.remap(portrait, source_x, source_y, cv2.INTER_LINEAR)
    rotation = cv2.getRotationMatrix2D((256, 480), tilt_degrees, 1)
    return to_panel(cv2.warpAffine(warped, rotation, (512, 480), borderMode=cv2.BORDER_REPLICATE))


def to_panel(frame):
    return cv2.resize(frame, PANEL_SIZE, interpolation=cv2.INTER_AREA)


def succeed(*arguments):
    process = run(*arguments)
    assert process.returncode == 0, process.stderr
    return process


@pytest.fixture(scope="module")
def scene(sample, tmp_path_factory):
    """The recording that the script above describes."""
    talking = take(sample)
    frames = []
    for index in range(round(SCENE_ENDS_AT_S * FPS)):
        time_s = index / FPS
        if time_s < FACES_LEAVE_AT_S:
            smile = float(np.interp(time_s, [SMILE_AT_S - 0.2, SMILE_AT_S + 0.2], [0, 20]))
            listener = portrait_with(sample, smile, 2 * np.sin(2 * time_s))
            frames.append(np.hstack([to_panel(talking.frames[2 * index]), listener]))
        else:
            frames.append(np.full_like(frames[0], 110))
    sound = np.zeros(round(SCENE_ENDS_AT_S * 16_000), np.float32)
    sound[: len(talking.sound)] = talking.sound
    voice_alone = sound[round(VOICE_RETURNS_AT_S * 16_000) :]
    voice_alone[:] = talking.sound[: len(voice_alone)]
    return film(frames, FPS).heard(sound).save(tmp_path_factory.mktemp("scene") / "scene.mp4")


@pytest.fixture(scope="module")
def results(scene):
    """The scene's rows, as `score` saves them."""
    path = scene.with_name("results.csv")
    succeed("score", scene, "--with", "branches", "--jobs", 1, "-o", path)
    return path


def read_rows(path):
    return pandas.read_csv(path, dtype={"person": str})


def row_at(rows, person, time_s):
    (row,) = rows.query("person == @person and start <= @time_s < end").itertuples()
    return row


def test_score_tells_who_is_there_and_who_speaks_when(results):
    rows = read_rows(results)
    stretches = rows.groupby(["person", "status"], dropna=False).agg({"start": "min", "end": "max"})
    assert stretches.index.get_level_values("status").tolist() == [
        "ok",
        "voice_only",
        "face_only",
        "no_signal",
    ]
    assert stretches.index.get_level_values("person")[:3].tolist() == [TALKER, TALKER, LISTENER]
    script = [
        (0, FACES_LEAVE_AT_S),
        (VOICE_RETURNS_AT_S, SCENE_ENDS_AT_S),
        (0, FACES_LEAVE_AT_S),
        (FACES_LEAVE_AT_S, VOICE_RETURNS_AT_S),
    ]
    np.testing.assert_allclose(stretches, script, atol=0.15)
    assert rows.query("status == 'no_signal'").label.isna().all()
    for person, centre_x in ((TALKER, 130), (LISTENER, 386)):
        row = row_at(rows, person, 1)
        centre = (row.face_x + row.face_w / 2, row.face_y + row.face_h / 2)
        assert centre == pytest.approx((centre_x, 116), abs=15)


def test_score_reads_a_smile_as_happiness_from_when_it_begins(results):
    rows = read_rows(results)
    happy = rows.query("label == 'happiness'")
    assert set(happy.person) == {LISTENER} and happy.p_happiness.min() > 0.6
    assert happy.start.min() == pytest.approx(SMILE_AT_S, abs=0.25)
    before, after = row_at(rows, LISTENER, 2), row_at(rows, LISTENER, 6)
    assert before.p_happiness < 0.1 and before.valence < 0 < after.valence


def test_score_reads_a_calm_voice_as_neutral_and_fuses_it_with_the_face(results):
    rows = read_rows(results)
    assert set(rows.voice_label.dropna()) == {"neutral"}
    assert row_at(rows, TALKER, 10).label == "neutral"
    talking = rows.query("status == 'ok'")
    fused, face, voice = (
        talking[[f"{prefix}p_{label}" for label in DEFAULT_LABELS]].to_numpy()
        for prefix in ("", "face_", "voice_")
    )
    np.testing.assert_allclose(fused.sum(axis=1), 1, atol=1e-4)
    for branch in (face, voice):
        assert np.abs(fused - branch).sum(axis=1).min() > 0.1


def test_live_replay_follows_the_same_scene(scene, tmp_path):
    process = succeed("live", "--replay", scene, "--no-window", "-o", tmp_path / "live.csv")
    printed = [json.loads(line) for line in process.stdout.splitlines()]
    rows = read_rows(tmp_path / "live.csv")
    assert len(rows) == sum(row["final"] for row in printed) < len(printed)
    # A busy machine drops live frames, so these are moments well inside each part of the scene.
    assert row_at(rows, LISTENER, 6).label == "happiness"
    assert set(rows.query("label == 'happiness'").person) == {LISTENER}
    assert rows.query("person == @TALKER and status == 'ok'").voice_label.eq("neutral").any()
    (last,) = rows.query("start <= 10 < end").itertuples()
    assert (last.status, last.label) == ("voice_only", "neutral")
    assert last.start == pytest.approx(VOICE_RETURNS_AT_S, abs=0.3)


def test_analyse_finds_who_responded_to_which_event(scene, tmp_path):
    succeed("score", scene, "--per", "frame", "--jobs", 1, "-o", tmp_path / "frames.csv")
    trials = [(1.5, 1.0, "pause"), (SMILE_AT_S - 0.3, 2.0, "joke")]
    table_of(tmp_path / "trials.csv", trials, ("onset", "duration", "trial_type"))
    study = tmp_path / "study"
    succeed("analyse", tmp_path / "frames.csv", "--events", tmp_path / "trials.csv", "-o", study)

    events = read_rows(study / "events.csv").query("measure == 'p_happiness'")
    changes = events.set_index(["person", "trial_type"]).change.to_dict()
    assert changes.pop((LISTENER, "joke")) > 0.4
    assert list(changes.values()) == pytest.approx([0, 0, 0], abs=0.05)
    people = read_rows(study / "people.csv").set_index("person")
    speech_s = FACES_LEAVE_AT_S + SCENE_ENDS_AT_S - VOICE_RETURNS_AT_S
    assert people.speaking_s.to_dict() == pytest.approx({TALKER: speech_s, LISTENER: 0}, abs=0.3)
    smile_share = 1 - SMILE_AT_S / FACES_LEAVE_AT_S
    shares = people.share_happiness.to_dict()
    assert shares == pytest.approx({TALKER: 0, LISTENER: smile_share}, abs=0.05)
    assert "joke" in (study / "report.html").read_text("utf-8")


def test_review_saves_a_correction_beside_untouched_results(serve, scene, results, tmp_path):
    scored, table = results.read_bytes(), tmp_path / "corrections.csv"
    server = serve("review", scene, "--results", results, "--corrections", table)
    client = httpx.Client(follow_redirects=True, trust_env=False, timeout=60)
    with client:
        page = client.get(server.url)
        data = re.search(r'id="data"[^>]*>(.*?)</script>', page.text, re.DOTALL)
        labels = [row["label"] for row in json.loads(data[1])["rows"]]
        edit = {"row": labels.index("happiness"), "label": "surprise"}
        client.post(f"{page.url}edits", json=edit).raise_for_status()
        exported = read_rows(io.BytesIO(client.get(f"{page.url}results.csv").content))
    server.stop()

    (correction,) = read_rows(table).itertuples()
    assert (correction.person, correction.label) == (LISTENER, "surprise")
    assert correction.start == pytest.approx(SMILE_AT_S, abs=0.25)
    assert row_at(exported, LISTENER, correction.start).label == "surprise"
    assert (exported.label.fillna("") != read_rows(results).label.fillna("")).sum() == 1
    assert results.read_bytes() == scored


# Classes that the shipped model does not know, each as (smile in pixels, speed of the speech).
MOODS = {"cheerful": (18, 1.3), "plain": (4, 1.0), "glum": (-12, 0.75)}


def write_clip(sample, folder, mood, speaker):
    """Write 1.2 s of a mood. Speakers differ in their words, head tilt and a little in the rest."""
    smile, speed = MOODS[mood]
    speech = take(sample).sound[speaker * 12_000 :]
    speech = resample_poly(speech, 100, round(100 * speed) + speaker)[:19_200]
    tilts_degrees = speaker - 3 + np.linspace(0, 2, 12)
    frames = [portrait_with(sample, smile + speaker / 2, tilt) for tilt in tilts_degrees]
    return film(frames, FPS).heard(speech).save(folder / f"{mood}{speaker}.mp4")


@pytest.fixture(scope="module")
def corpus(sample, tmp_path_factory):
    """A table of five speakers in each mood."""
    folder = tmp_path_factory.mktemp("moods")
    clips = [
        (write_clip(sample, folder, mood, speaker), mood, speaker)
        for mood, speaker in product(MOODS, range(5))
    ]
    return table_of(folder / "labels.csv", clips)


@pytest.fixture(scope="module")
def stranger(sample, tmp_path_factory):
    """A sixth speaker's clip for each mood."""
    folder = tmp_path_factory.mktemp("stranger")
    return {mood: write_clip(sample, folder, mood, 5) for mood in MOODS}


@pytest.fixture(scope="module")
def model(corpus):
    folder = corpus.with_name("model")
    succeed("train", corpus, "--jobs", 1, "-o", folder)
    return folder


def test_train_teaches_new_classes_to_the_face_and_to_the_voice(model, stranger):
    trained = affectfusion.load(model)
    assert set(trained.labels) == set(MOODS)
    for mood, path in stranger.items():
        # These lips do not move, so the voice may be given to someone off screen.
        rows = trained.score(path)
        assert {row.label for row in rows} == {mood}
        assert {row.face_label for row in rows if row.face} == {mood}
        assert {row.voice_label for row in rows if row.voice} == {mood}


def test_evaluate_cross_validates_by_speaker(corpus, tmp_path):
    succeed("evaluate", corpus, "--config", "default", "--jobs", 1, "-o", tmp_path / "figures")
    metrics = json.loads((tmp_path / "figures/metrics.json").read_text("utf-8"))
    assert (metrics["clips"], metrics["speakers"], metrics["contaminated"]) == (15, 5, False)
    assert metrics["fused"]["uar"] > 0.9
    assert metrics["face"]["uar"] > 0.8 and metrics["voice"]["uar"] > 0.8
    predictions = pandas.read_csv(tmp_path / "figures/predictions.csv")
    assert predictions.groupby("speaker").fold.nunique().eq(1).all()
    assert predictions.fold.nunique() == 5


def test_evaluate_counts_a_wrong_label_against_a_model(sample, model, stranger, tmp_path):
    clips = [(path, mood, 5) for mood, path in stranger.items()]
    clips.append((write_clip(sample, tmp_path, "cheerful", 6), "glum", 6))
    table = table_of(tmp_path / "labels.csv", clips)
    process = succeed("evaluate", table, "--model", model, "--jobs", 1, "-o", tmp_path / "figures")
    fused = json.loads((tmp_path / "figures/metrics.json").read_text("utf-8"))["fused"]
    # Three clips of four are right. The recalls are 1 for cheerful, 1 for plain and 1/2 for glum.
    assert (fused["accuracy"], fused["uar"]) == pytest.approx((3 / 4, 5 / 6))
    assert re.search(r"fused +0\.750 +0\.833", process.stdout)
