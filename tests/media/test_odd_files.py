"""Files that were joined, remuxed, damaged or flagged are read rightly, or their fault is named."""

import io
import struct
import subprocess
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from PIL import Image
from pillow_heif import from_pillow

import affectfusion
from affectfusion.core.errors import MediaError
from affectfusion.media.pictures import read_picture
from affectfusion.media.recording import Recording
from affectfusion.people import face_search
from affectfusion.sample import PORTRAIT
from tests.kit import difference, film, sound_only, still


@pytest.fixture
def convert(ffmpeg, tmp_path):
    """A function that converts a file with ffmpeg, and returns the path of the result."""

    def convert(source, name, options=""):
        ffmpeg("-i", source, options, tmp_path / name)
        return tmp_path / name

    return convert


@pytest.fixture(scope="module")
def clip(happy, tmp_path_factory):
    return happy.save(tmp_path_factory.mktemp("clip") / "a.mp4")


@pytest.fixture(scope="module")
def long_clip(happy, tmp_path_factory):
    made = happy.then(happy).then(happy).then(happy)
    return made.save(tmp_path_factory.mktemp("long") / "a.mp4")


def concatenate(*paths):
    whole = paths[0].with_stem("joined")
    whole.write_bytes(b"".join(path.read_bytes() for path in paths))
    return whole


def speech_s(timeline):
    return sum(row.details.get("speech_s", 0) for row in timeline)


@pytest.mark.parametrize(("suffix", "step_s"), [("ts", 0), ("ts", 600), ("mpg", 0)])
def test_joined_pieces_follow_each_other(recognizer, happy, clip, convert, suffix, step_s):
    coding = "-q 2 -ar 44100" if suffix == "mpg" else "-c copy"
    first = convert(clip, f"1.{suffix}", coding)
    second = convert(clip, f"2.{suffix}", f"{coding} -output_ts_offset {step_s}")
    single = recognizer.score(first, extras="quality")
    both = recognizer.score(concatenate(first, second), extras="quality")
    assert {(row.person, row.status, row.label) for row in both} == {("1", "ok", "happiness")}
    assert both[-1].end == pytest.approx(2 * happy.seconds, abs=0.4)
    assert speech_s(both) > 1.9 * speech_s(single)


@pytest.mark.parametrize("suffix", ["mp4", "wav", "flv"])
def test_joined_files_that_cannot_be_read_whole_say_so(recognizer, clip, convert, suffix):
    piece = convert(clip, f"a.{suffix}", "-ar 44100")
    *rows, last = recognizer.score(concatenate(piece, piece))
    assert rows[0].voice and "only the first can be read" in last.error


@pytest.mark.parametrize("suffix", ["mkv", "mp4"])
def test_a_pause_in_the_recording_keeps_the_clock_and_has_no_rows(
    recognizer, happy, tmp_path, suffix
):
    paused = replace(film(happy.frames * 2), times=[*happy.times, *(600 + t for t in happy.times)])
    first, second = recognizer.score(paused.save(tmp_path / f"a.{suffix}"))
    assert first.label == second.label == "happiness"
    assert second.start == pytest.approx(600, abs=0.1) and first.end < 6


def test_a_change_of_resolution_shows_the_same_person(recognizer, clip, convert, tmp_path):
    sizes = ["240:180", "960:720", "480:360"]
    path = concatenate(*(convert(clip, f"{n}.ts", f"-s {size}") for n, size in enumerate(sizes)))
    timeline = recognizer.score(path)
    assert list(timeline.people) == ["1"] and timeline.label == "happiness"


@pytest.fixture(scope="module")
def two_tracks(happy, other, tmp_path_factory):
    """The left person speaks on the first track, and then the right one on the second."""
    folder = tmp_path_factory.mktemp("tracks")
    first = happy.beside(still(other.frames[0], 1))
    turns = first.then(still(happy.frames[-1], other.seconds).beside(other).heard(other.sound))
    level = np.where(np.arange(len(turns.sound)) < 16_000 * happy.seconds, 1.0, 0.05)
    sound_only(turns.sound * (1.05 - level)).save(folder / "2.wav", rate=48_000)
    return turns.heard(turns.sound * level).save(folder / "1.mp4"), folder / "2.wav"


def test_the_default_track_is_read_and_the_others_are_named(recognizer, clip, convert, caplog):
    flags = "-disposition:a:0 0 -disposition:a:1 default"
    path = convert(clip, "a.mkv", f"-map 0:a -map 0:a -filter:a:0 volume=0 -c:a flac {flags}")
    assert recognizer.score(path).label and "2 sound tracks, and number 2 is read" in caplog.text
    assert recognizer.score(path, track=1).label is None
    with pytest.raises(MediaError, match=r"no sound track 3\. It has: 1, 2"):
        recognizer.score(path, track=3)


def test_split_takes_a_track_for_each_person(recognizer, two_tracks, convert):
    film_path, second = two_tracks
    path = convert(film_path, "a.mkv", f"-i {second} -map 0 -map 1 -c copy")
    spoken = [row for row in recognizer.score(path, channels="split") if row.voice]
    assert [(row.person, row.box[0] < 480) for row in spoken] == [
        ("channel-1", True),
        ("channel-2", False),
    ]


@pytest.mark.parametrize(
    ("matrix", "stored"),
    [
        ((-1, 0, 0, 1), lambda shown: shown[:, ::-1]),
        ((1, 0, 0, -1), lambda shown: shown[::-1]),
        ((0, 1, 1, 0), lambda shown: shown.swapaxes(0, 1)),
        ((0, -1, -1, 0), lambda shown: shown[::-1, ::-1].swapaxes(0, 1)),
        ((0, 1, -1, 0), np.rot90),
    ],
)
def test_every_display_matrix_is_applied(other, tmp_path, matrix, stored):
    path = still(stored(other.frames[0]), 0.1).save(tmp_path / "a.mp4")

    def packed(a, b, c, d):
        return struct.pack(">9i", a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30)

    before, _, after = path.read_bytes().rpartition(packed(1, 0, 0, 1))
    path.write_bytes(before + packed(*matrix) + after)
    assert np.abs(next(iter(Recording(path))).rgb().astype(int) - other.frames[0]).mean() < 3


@pytest.mark.parametrize(
    "tags", ["matrix_coefficients=8", "matrix_coefficients=14:transfer_characteristics=9"]
)
def test_a_rare_description_of_colour_is_read(recognizer, clip, convert, tags):
    (row,) = recognizer.score(convert(clip, "a.mp4", f"-c copy -bsf:v h264_metadata={tags}"))
    assert row.status == "ok" and difference(row.face, recognizer.score(clip)[0].face) < 0.05


@pytest.mark.parametrize(
    ("name", "colour", "scale", "dtype"),
    [
        ("a.png", False, 1023, np.uint16),
        ("a.png", True, 1023, np.uint16),
        ("a.tif", True, 4095, np.uint16),
        ("a.tif", False, 255, np.int32),
        ("a.tif", False, 2**31 - 1, np.int32),
        ("a.tif", False, 1, np.float32),
        ("a.tif", False, 65535, np.float32),
    ],
)
def test_deep_pictures_keep_their_light(tmp_path, name, colour, scale, dtype):
    plain = np.asarray(Image.open(PORTRAIT).convert("RGB" if colour else "L"))
    deep = (plain / 255 * scale).astype(dtype)
    options = [cv2.IMWRITE_TIFF_COMPRESSION, 1] if name == "a.tif" else []
    cv2.imwrite(str(tmp_path / name), deep[..., ::-1] if colour else deep, options)
    assert np.abs(read_picture(tmp_path / name) - np.atleast_3d(plain).astype(int)).max() <= 1


def test_an_iphones_heic_is_read_upright(recognizer, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = Image.open(PORTRAIT).rotate(90, expand=True)
    from_pillow(sideways).save(tmp_path / "a.HEIC", quality=90, exif=exif.tobytes())
    (expected,), (row,) = recognizer.score(PORTRAIT), recognizer.score(tmp_path)
    assert row.label == expected.label and row.box == pytest.approx(expected.box, abs=8)
    assert recognizer.score(io.BytesIO((tmp_path / "a.HEIC").read_bytes())).label == row.label


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.m4a", "a.flac", "a.ogg", "a.mp3"])
def test_damage_in_the_middle_is_an_error_and_the_rest_is_scored(
    recognizer, long_clip, convert, name
):
    path = convert(long_clip, name, "-vn" if name == "a.m4a" else "-g 15 -preset ultrafast")
    assert not any(row.error for row in recognizer.score(path, only="voice"))
    content = bytearray(path.read_bytes())
    third = len(content) // 3
    content[third : 2 * third] = bytes(third)
    path.write_bytes(content)
    timeline = recognizer.score(path)
    (fault,) = (row for row in timeline if row.error)
    assert "damaged" in fault.error and "no_signal" not in [row.status for row in timeline]
    if name != "a.mp3":  # It has no time stamps, and only comes out short.
        assert 1.5 < fault.start < 3.2 < 4 < fault.end < 6.6 < timeline[-1].end
        assert timeline[0].label and timeline[-1].label
        grid = recognizer.score(path, every=0.5, only="voice")
        assert "no_signal" not in [row.status for row in grid if 3 <= row.start < 4]


@pytest.mark.parametrize("suffix", ["wav", "mp3", "aiff", "w64", "au", "flac", "caf", "avi"])
def test_half_a_file_does_not_pass_as_whole(recognizer, long_clip, convert, suffix):
    path = convert(long_clip, f"a.{suffix}")
    assert not any(row.error for row in recognizer.score(path, only="voice"))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    *rows, last = recognizer.score(path, only="voice")
    assert rows[0].label and "truncated" in last.error


@pytest.mark.parametrize("suffix", ["wav", "mp3", "au", "adts"])
def test_a_file_written_to_a_pipe_states_no_length_and_is_whole(require, recognizer, clip, suffix):
    require(programs=["ffmpeg"])
    piped = subprocess.check_output(["ffmpeg", "-v", "error", "-i", clip, "-f", suffix, "-"])
    assert [row.status for row in recognizer.score(piped)] == ["voice_only"]


def test_a_crowd_costs_only_its_own_moment(recognizer, happy, tmp_path, monkeypatch):
    monkeypatch.setattr(face_search, "MAX_FACES", 3)
    crowd = np.tile(cv2.resize(happy.frames[0][:, 60:420], (160, 180)), (2, 3, 1))
    path = happy.then(still(crowd, 1)).then(happy).save(tmp_path / "a.mp4")
    timeline = recognizer.score(path)
    (fault,) = (row for row in timeline if row.error)
    assert "faces, which is the limit" in fault.error and fault.start == pytest.approx(1.9, abs=0.3)
    assert timeline[-1].face_label == "happiness" and timeline[-1].end > 4.5


def test_a_folder_is_read_whole_and_what_is_skipped_is_counted(
    recognizer, clip, convert, tmp_path, caplog
):
    names = [f"a.{suffix}" for suffix in ("vob", "3g2", "m4b", "weba", "ac3", "w64")]
    options = {"a.3g2": "-c copy", "a.weba": "-vn -f webm", "a.m4b": "-vn", "a.vob": "-ar 48000"}
    for name in names:
        convert(clip, name, options.get(name, "-ar 48000"))
    for stray in ("notes.txt", "b.xyz", "c.xyz", ".hidden.wav", ".DS_Store"):
        (tmp_path / stray).write_text("no recording")
    (tmp_path / "linked").symlink_to(clip.parent)
    (tmp_path / "loop").symlink_to(tmp_path)
    timeline = recognizer.score(tmp_path, only="voice")
    assert {row.file.removeprefix(f"{tmp_path}/"): row.status for row in timeline} == dict.fromkeys(
        [*names, "linked/a.mp4"], "voice_only"
    )
    assert "Skipped 4 files" in caplog.text and "2 .xyz" in caplog.text


def test_render_tags_its_colours_and_keeps_them(recognizer, tmp_path):
    colours = np.array([[200, 30, 30], [30, 200, 30]], np.uint8).repeat(32, 0)[None].repeat(64, 0)
    Image.fromarray(colours).save(path := tmp_path / "a.png")
    affectfusion.render(path, recognizer.score(path), tmp_path / "a.mp4")
    with av.open(tmp_path / "a.mp4") as container:
        frame = next(container.decode(video=0))
    assert (frame.colorspace, frame.color_primaries, frame.color_trc, frame.color_range) == (1,) * 4
    shown = frame.to_ndarray(format="rgb24").astype(int)
    assert np.abs(shown - colours)[32, [8, 56]].max() <= 3


def test_an_avif_picture_is_read(recognizer, tmp_path):
    Image.open(PORTRAIT).save(tmp_path / "a.avif")
    assert recognizer.score(tmp_path / "a.avif")[0].status == "face_only"
