"""Recordings as they come give the result of the clean clip."""

import io
import struct
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from affectfusion.core.errors import MediaError
from affectfusion.sample import PORTRAIT
from tests.kit import Take, difference, film, sound_only, still


@pytest.fixture(scope="module")
def clean(recognizer, happy, tmp_path_factory):
    (row,) = recognizer.score(happy.save(tmp_path_factory.mktemp("clean") / "clean.mp4"))
    assert row.label == row.face_label == "happiness"
    return row


def assert_same(timeline, clean, tolerance=0.15):
    (row,) = timeline
    assert (row.status, row.person, row.label) == ("ok", "1", clean.label)
    assert difference(row.probabilities, clean.probabilities) < tolerance
    assert row.end == pytest.approx(clean.end, abs=0.15)
    return row


@pytest.mark.parametrize(
    ("name", "seconds", "size"),
    [
        ("crema-d/video/1001_DFA_ANG_XX.flv", 2.24, (480, 360)),
        ("ravdess-720p/01-01-01-01-01-01-01.mp4", 3.35, (1280, 720)),
    ],
)
def test_original_clips_give_correctly_timed_rows(recognizer, corpora, name, seconds, size):
    (row,) = recognizer.score(corpora / name)
    assert (row.status, row.start) == ("ok", 0)
    assert row.end == pytest.approx(seconds, abs=0.08)
    x, y, width, height = row.box
    assert x < size[0] / 2 < x + width and y < size[1] / 2 < y + height


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_phone_rotation(recognizer, happy, clean, tmp_path, degrees):
    sideways = happy.each(lambda frame: np.rot90(frame, -degrees // 90))
    row = assert_same(recognizer.score(sideways.save(tmp_path / "a.mp4", rotation=degrees)), clean)
    assert row.box == pytest.approx(clean.box, abs=4)


def test_variable_frame_rate(recognizer, happy, clean, tmp_path):
    indices = [i for i in range(len(happy.frames)) if i < 20 or i % 3 == 0]
    uneven = Take(
        [happy.frames[i] for i in indices], [happy.times[i] for i in indices], happy.sound
    )
    path = uneven.save(tmp_path / "a.mkv")
    assert_same(recognizer.score(path), clean)
    starts = [row.start for row in recognizer.score(path, per="frame", fps=60)]
    assert starts == pytest.approx(
        [starts[0] + t - uneven.times[0] for t in uneven.times], abs=0.002
    )


def test_120_frames_a_second(recognizer, happy, clean, tmp_path):
    quick = film([frame for frame in happy.frames for _ in range(4)], 120).heard(happy.sound)
    timeline = recognizer.score(quick.save(tmp_path / "a.mp4"), extras="quality")
    assert assert_same(timeline, clean).details["face_frames"] == pytest.approx(19, abs=2)


def test_sound_that_starts_late_stays_with_its_picture(recognizer, happy, clean, tmp_path):
    late = still(happy.frames[0], 4).then(happy).heard(happy.sound)
    rows = list(recognizer.score(late.save(tmp_path / "a.mkv", sound_at=4)))
    assert [row.status for row in rows] == ["face_only", "ok"]
    assert 3.3 < rows[1].start < 4.3 and rows[1].label == clean.label


def test_picture_that_starts_late_stays_with_its_sound(recognizer, happy, clean, tmp_path):
    sound = np.concatenate([np.zeros(64_000, np.float32), happy.sound])
    late = Take(happy.frames, [4 + time for time in happy.times], sound)
    rows = list(recognizer.score(late.save(tmp_path / "a.mkv")))
    assert [(row.status, row.label) for row in rows] == [("no_signal", None), ("ok", clean.label)]


def test_webm_without_a_duration(recognizer, happy, clean, tmp_path):
    path = happy.save(tmp_path / "a.webm", rate=48_000, options={"live": "1"})
    with av.open(path) as container:
        assert container.duration is None
    assert_same(recognizer.score(path), clean)


def test_4k(recognizer, happy, clean, tmp_path):
    sparse = Take(happy.frames[::3], happy.times[::3], happy.sound)
    large = sparse.each(lambda f: np.pad(cv2.resize(f, (2880, 2160)), [(0, 0), (480, 480), (0, 0)]))
    row = assert_same(recognizer.score(large.save(tmp_path / "a.mp4")), clean)
    assert row.box[3] == pytest.approx(6 * clean.box[3], rel=0.05)


def test_a_small_distant_face(recognizer, happy, clean, tmp_path):
    margins = [(300, 660), (1200, 560), (0, 0)]
    sparse = Take(happy.frames[::3], happy.times[::3], happy.sound)
    far = sparse.each(lambda f: np.pad(cv2.resize(f, (160, 120), interpolation=3), margins, "edge"))
    row = assert_same(recognizer.score(far.save(tmp_path / "a.mp4")), clean, 0.25)
    assert row.box[3] < 75


@pytest.mark.parametrize("gamma", [1.0, 0.6], ids=["grey", "infrared-like"])
def test_video_without_colour(recognizer, happy, clean, tmp_path, gamma):
    def pale(frame):
        light = frame[..., 0] if gamma != 1 else cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        return np.dstack([(255 * (light / 255) ** gamma).astype(np.uint8)] * 3)

    assert_same(recognizer.score(happy.each(pale).save(tmp_path / "a.mp4")), clean, 0.2)


@pytest.mark.parametrize(
    ("layout", "gains", "rate"),
    [
        ("stereo", [0, 1], 44_100),
        ("stereo", [1, -1], 44_100),
        ("5.1", [0, 0, 1, 0, 0, 0], 48_000),
        ("mono", [1], 8000),
        ("mono", [0.05], 48_000),
    ],
)
def test_any_channels_rate_and_level(recognizer, happy, clean, tmp_path, layout, gains, rate):
    path = happy.heard(np.outer(gains, happy.sound)).save(
        tmp_path / "a.mp4", rate=rate, layout=layout
    )
    row = assert_same(recognizer.score(path), clean)
    assert difference(row.voice, clean.voice) < (0.4 if rate == 8000 else 0.2)


def test_cover_art_is_no_face(recognizer, happy, tmp_path):
    path = sound_only(happy.sound).save(tmp_path / "a.mp3", options={"id3v2_version": "0"})
    art = b"\0image/jpeg\0\3\0" + PORTRAIT.read_bytes()
    frame = b"APIC" + struct.pack(">IH", len(art), 0) + art
    size = bytes(len(frame) >> shift & 127 for shift in (21, 14, 7, 0))
    path.write_bytes(b"ID3\3\0\0" + size + frame + path.read_bytes())
    with av.open(path) as container:
        assert container.streams.video
    assert [row.status for row in recognizer.score(path)] == ["voice_only"]


@pytest.mark.parametrize("kind", ["hum", "music", "noise"])
def test_sound_without_speech_has_no_label(recognizer, tmp_path, kind):
    time = np.arange(96_000) / 16_000
    notes = 220 * 2 ** (np.array([0, 4, 7, 12, 9, 5])[(time * 3).astype(int) % 6] / 12)
    sound = {
        "hum": sum(np.sin(2 * np.pi * 50 * k * time) / k for k in (1, 2, 3, 5)),
        "music": sum(np.sin(2 * np.pi * notes * k * time) / k for k in range(1, 6))
        * (1 - time * 3 % 1),
        "noise": np.random.default_rng(0).normal(size=len(time)),
    }[kind]
    timeline = recognizer.score(sound_only(0.1 * sound).save(tmp_path / "a.wav"))
    assert {row.status for row in timeline} == {"no_signal"} and timeline.label is None


def test_a_clip_shorter_than_a_window(recognizer, happy, tmp_path):
    (row,) = recognizer.score(film(happy.frames[30:36]).save(tmp_path / "a.mp4"))
    assert (row.status, row.label) == ("face_only", "happiness")
    assert row.end == pytest.approx(0.2, abs=0.04)


def test_a_face_that_leaves_and_returns_keeps_its_number(recognizer, happy, tmp_path):
    away = happy.then(still(np.zeros_like(happy.frames[0]), 7)).then(happy)
    timeline = recognizer.score(away.save(tmp_path / "a.mp4"))
    assert list(timeline.people) == ["1"]
    assert "no_signal" in [row.status for row in timeline]
    assert timeline[0].label == timeline[-1].label == "happiness"


def test_odd_names_and_stray_files(recognizer, happy, clean, tmp_path):
    folder = tmp_path / "Запись 録画"
    folder.mkdir()
    path = happy.save(tmp_path / "a.mp4").rename(folder / "take: 100%d [é].MP4")
    for stray in ("notes.txt", "Thumbs.db", "._take.MP4"):
        (folder / stray).write_text("no recording")
    assert assert_same(recognizer.score(folder), clean, 1e-6).file == str(path)


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_a_truncated_file_gives_what_it_has_and_says_where_it_stopped(
    recognizer, happy, tmp_path, name, options
):
    path = happy.then(happy).then(happy).save(tmp_path / name, options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    *rows, last = recognizer.score(path)
    assert rows[0].label == "happiness"
    assert last.status == "error" and "truncated" in last.error
    assert last.start == rows[-1].end == pytest.approx(2.9, abs=0.6)


@pytest.mark.parametrize("form", ["exif", "alpha", "16-bit", "cmyk"])
def test_pictures_as_cameras_and_editors_save_them(recognizer, tmp_path, form):
    portrait, path = (
        Image.open(PORTRAIT),
        tmp_path / ("a.png" if form in ("alpha", "16-bit") else "a.JPG"),
    )
    if form == "exif":
        exif = Image.Exif()
        exif[0x0112] = 6
        portrait.rotate(90, expand=True).save(path, exif=exif, quality=98)
    elif form == "alpha":
        # A second face lies under the transparent half, where no viewer shows it.
        hidden = np.dstack([np.hstack([portrait] * 2), np.tile(np.repeat([255, 0], 512), (600, 1))])
        Image.fromarray(hidden.astype(np.uint8)).save(path)
    elif form == "16-bit":
        Image.fromarray(np.asarray(portrait.convert("L"), np.uint16) * 257).save(path)
    else:
        portrait.convert("CMYK").save(path, quality=98)
    portrait.convert("L" if form == "16-bit" else "RGB").save(tmp_path / "plain.png")
    (expected,), (row,) = recognizer.score(tmp_path / "plain.png"), recognizer.score(path)
    assert (row.status, row.start, row.end) == ("face_only", 0, 0)
    assert difference(row.probabilities, expected.probabilities) < 0.15
    assert row.box == pytest.approx(expected.box, abs=8)


def test_pictures_past_the_limit_are_refused_by_their_header(recognizer, tmp_path):
    header = io.BytesIO()
    Image.new("1", (13_000, 13_000)).save(header, "PNG")
    (tmp_path / "a.png").write_bytes(header.getvalue()[:200])
    with pytest.raises(MediaError, match="limit of 160 megapixels"):
        recognizer.score(tmp_path / "a.png")
    wide = film([np.zeros((16, 8200, 3), np.uint8)]).save(tmp_path / "a.mp4")
    with pytest.raises(MediaError, match="limit of 8192 pixels"):
        recognizer.score(wide)


def test_separately_recorded_sound(recognizer, happy, clean, tmp_path):
    happy.silent().save(tmp_path / "take.mp4")
    replace(happy, frames=[], times=[]).save(tmp_path / "take.wav")
    assert_same(recognizer.score(tmp_path / "take.mp4", audio=tmp_path / "take.wav"), clean)
    assert_same(recognizer.score(tmp_path, audio=tmp_path), clean)


def test_a_title_in_another_encoding_does_no_harm(recognizer, happy, tmp_path):
    path = sound_only(happy.sound).save(tmp_path / "a.wav")
    plain = recognizer.score(path)
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Café".encode("cp1252")))
    assert recognizer.score(path) == plain
