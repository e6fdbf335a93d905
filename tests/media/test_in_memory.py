"""Arrays, open files and pictures give the result of their file."""

import io
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.io import wavfile
from scipy.signal import resample_poly

from affectfusion import AffectFusionError, Arrays
from affectfusion.media.pictures import read_picture
from affectfusion.sample import PORTRAIT
from tests.kit import take

FULL_SCALE = {"uint8": 127, "int16": 2**15 - 1, "int32": 2**31 - 1, "float32": 1, "float64": 1}


def nameless(timeline):
    return replace(timeline, predictions=[replace(row, file="") for row in timeline])


@pytest.fixture(scope="module")
def angry(corpora):
    return take(corpora / "ravdess/Actor_02/01-01-05-02-01-01-02.mp4")


@settings(max_examples=15)
@given(
    rate=st.sampled_from([8000, 11025, 16000, 22050, 44100, 48000, 96000]),
    gains=st.lists(st.sampled_from([0.9, 0.5, -0.7, 0.05]), min_size=1, max_size=9),
    dtype=st.sampled_from(list(FULL_SCALE)),
    channels_first=st.booleans(),
)
def test_samples_score_as_their_wav(
    recognizer, angry, tmp_path_factory, rate, gains, dtype, channels_first
):
    sound = resample_poly(angry.sound, rate, 16000)
    scaled = np.outer(sound / np.abs(sound).max(), gains) * FULL_SCALE[dtype]
    samples = (scaled + 128 * (dtype == "uint8")).astype(dtype)
    wavfile.write(path := tmp_path_factory.mktemp("wav") / "a.wav", rate, samples)
    arrays = Arrays(
        audio=samples.T if channels_first else samples, sample_rate=rate, name=str(path)
    )
    from_arrays = recognizer.score(arrays, extras="quality")
    from_file = recognizer.score(path, extras="quality")
    assert from_arrays.label and list(from_arrays.rows()) == list(from_file.rows())


def test_anger_at_48_khz_is_anger(recognizer, angry):
    samples = resample_poly(angry.sound, 3, 1)
    assert recognizer.score(Arrays(audio=samples, sample_rate=48_000)).label == "anger"


def lossless(path, frames, fps, samples):
    with av.open(str(path), "w") as file:
        video, audio = (
            file.add_stream("png", fps),
            file.add_stream("pcm_f32le", 16000, layout="mono"),
        )
        video.height, video.width, video.pix_fmt = *frames[0].shape[:2], "rgb24"
        sound = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        sound.sample_rate, sound.pts, sound.time_base = 16000, 0, Fraction(1, 16000)
        file.mux(audio.encode(sound) + audio.encode())
        for frame in frames:
            file.mux(video.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        file.mux(video.encode())
    return path


FORMS = {
    "a list": list,
    "one array": np.array,
    "a generator": iter,
    "floats": lambda frames: np.array(frames) / 255,
    "colours first": lambda frames: np.moveaxis(frames, 3, 1),
    "PIL images": lambda frames: [Image.fromarray(frame) for frame in frames],
}


@settings(max_examples=8)
@given(st.sampled_from([5, 12, 30]), st.sampled_from(list(FORMS)), st.booleans())
def test_frames_score_as_their_film(recognizer, happy, tmp_path_factory, fps, form, timed):
    frames = [frame[20:300, 120:360].copy() for frame in happy.frames[:: round(30 / fps)]]
    path = lossless(tmp_path_factory.mktemp("film") / "a.mov", frames, fps, happy.sound)
    timing = {"times": np.arange(len(frames)) / fps} if timed else {"fps": fps}
    arrays = Arrays(audio=happy.sound, sample_rate=16000, frames=FORMS[form](frames), **timing)
    from_arrays = recognizer.score(arrays, extras="branches")
    assert from_arrays[0].status == "ok"
    assert nameless(from_arrays) == nameless(recognizer.score(path, extras="branches"))


def test_a_generator_that_reuses_its_buffer_is_read_rightly_and_only_once(recognizer, happy):
    def camera():
        buffer = np.empty_like(happy.frames[0])
        for frame in happy.frames:
            buffer[:] = frame
            yield buffer

    sound = {"audio": happy.sound, "sample_rate": 16000}
    arrays = Arrays(frames=camera(), fps=30, **sound)
    assert recognizer.score(arrays) == recognizer.score(
        Arrays(frames=happy.frames, fps=30, **sound)
    )
    with pytest.raises(AffectFusionError, match="has been read"):
        recognizer.score(arrays)


def test_open_files_score_as_their_path(recognizer, sample):
    for path in (sample, PORTRAIT):
        expected = recognizer.score(path)
        with path.open("rb") as file:
            assert recognizer.score(file) == expected
        written = io.BytesIO()
        written.write(path.read_bytes())
        script = f"import sys; sys.stdout.buffer.write(open({str(path)!r}, 'rb').read())"
        with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as piped:
            for source in (written, piped.stdout, path.read_bytes()):
                assert nameless(recognizer.score(source)) == nameless(expected)


def test_an_open_playlist_does_not_reach_for_files(recognizer, sample, monkeypatch, tmp_path):
    monkeypatch.chdir(sample.parent)
    (playlist := sample.with_name("list.txt")).write_text("ffconcat version 1.0\nfile sample.mp4\n")
    assert recognizer.score(playlist).label
    with playlist.open("rb") as file, pytest.raises(AffectFusionError, match="not a video"):
        recognizer.score(file)


def test_pictures_score_as_their_file(recognizer):
    rgb, expected = read_picture(PORTRAIT), nameless(recognizer.score(PORTRAIT))
    opaque = np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)])
    deep = rgb.astype(np.uint16) * 257
    for picture in (
        Image.open(PORTRAIT),
        rgb,
        rgb / 255,
        rgb * 1.0,
        deep,
        opaque,
        rgb.T.swapaxes(1, 2),
    ):
        assert nameless(recognizer.score(picture)) == expected


SOUND, FRAMES = np.zeros(8000, np.float32), np.zeros((2, 32, 32, 3), np.uint8)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "audio, frames or both"),
        ({"audio": SOUND}, "sample_rate"),
        ({"audio": SOUND, "sample_rate": 44.1}, "in hertz"),
        ({"audio": SOUND + 9000, "sample_rate": 8000}, "divide by 32768"),
        ({"audio": SOUND.astype(np.int64), "sample_rate": 8000}, "no known full scale"),
        ({"audio": np.arange(8000, dtype=np.int32), "sample_rate": 8000}, "wider type"),
        ({"audio": np.zeros((100, 100)), "sample_rate": 8000}, r"\(100, 100\)"),
        ({"frames": FRAMES}, "either fps"),
        ({"frames": FRAMES, "fps": 0}, "fps must"),
        ({"frames": FRAMES[0], "fps": 30}, "several pictures"),
        ({"frames": FRAMES, "times": [0]}, "2 frames, but 1 times"),
        ({"frames": iter(FRAMES), "times": [0]}, "more frames than times"),
        ({"frames": FRAMES, "times": [1, 0]}, "rising"),
        ({"frames": FRAMES, "times": [0, 33]}, "milliseconds"),
        ({"frames": FRAMES, "times": [1.7e9, 1.7e9 + 1]}, "recording's start"),
        ({"frames": FRAMES - 1.0, "fps": 30}, "negative"),
    ],
)
def test_arrays_that_would_be_misread_are_refused(recognizer, arguments, words):
    with pytest.raises(AffectFusionError, match=words):
        recognizer.score(Arrays(**arguments))


@pytest.mark.parametrize(
    ("source", "words"),
    [(SOUND, "Arrays"), (np.zeros((8000, 2)), "Arrays"), (io.StringIO(), '"rb"'), (["a"], "many")],
)
def test_what_cannot_be_scored_is_named(recognizer, source, words):
    with pytest.raises(AffectFusionError, match=words):
        recognizer.score(source)
