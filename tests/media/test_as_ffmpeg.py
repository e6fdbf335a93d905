"""Sound and pictures come out as FFmpeg's own programs give them, at their own level."""

import numpy as np
import pytest
from scipy.signal import correlate

from affectfusion import AffectFusionError, Arrays
from affectfusion.media.pixels import to_grey
from affectfusion.media.recording import Recording, read_sound
from affectfusion.sample import SPEECH
from tests.kit import sound_only, take


@pytest.mark.parametrize("edit", ["cut", "late sound", "late picture"])
def test_an_mp4s_edit_list_is_obeyed(ffmpeg, sample, tmp_path, edit):
    maps = "-map 0:v -map 1:a" if edit == "late sound" else "-map 1:v -map 0:a"
    delayed = ("-i", sample, "-itsoffset 0.7 -i", sample, maps)
    ffmpeg(
        *(("-ss 1.3 -i", sample) if edit == "cut" else delayed),
        "-c copy",
        path := tmp_path / "a.mp4",
    )
    decoded = take(path)
    frames = np.frombuffer(ffmpeg("-i", path, "-vsync 0 -f rawvideo -pix_fmt rgb24 -"), np.uint8)
    frames = frames.reshape(-1, *decoded.frames[0].shape)
    assert (
        len(decoded.frames) == len(frames)
        and np.abs(decoded.frames[0] - 1.0 * frames[0]).mean() < 1.5
    )
    assert decoded.times[0] == pytest.approx(0.7 * (edit == "late picture"), abs=0.03)
    sound = ffmpeg("-i", path, "-af aresample=async=1:first_pts=0 -ac 1 -ar 16000 -f f32le -")
    lag = (
        correlate(np.frombuffer(sound, np.float32), decoded.sound).argmax() - len(decoded.sound) + 1
    )
    first = next(iter(Recording(path, picture=False)))
    assert first.time_s == pytest.approx(lag / 16_000, abs=0.002)


@pytest.mark.parametrize("curve", ["smpte2084", "arib-std-b67"])
def test_hdr_video_looks_as_ffmpeg_converts_it(ffmpeg, happy, tmp_path, curve):
    source, path = happy.until(0.1).save(tmp_path / "a.mp4"), tmp_path / "hdr.mkv"
    to_hdr = f"zscale=tin=709:pin=709:min=470bg:t={curve}:p=2020:m=2020_ncl:npl=203"
    tags = f"-color_trc {curve} -color_primaries bt2020 -colorspace bt2020nc"
    ffmpeg("-i", source, f"-vf {to_hdr},format=yuv420p10le {tags} -c:v ffv1 -an", path)
    frame = next(iter(Recording(path)))

    def luma(filters):
        pixels = ffmpeg("-i", path, f"-frames:v 1 -vf {filters} -f rawvideo -pix_fmt rgb24 -")
        return to_grey(np.frombuffer(pixels, np.uint8).reshape(frame.rgb().shape)).astype(float)

    converted, flat = luma("zscale=t=709:p=709:m=470bg:npl=203,format=yuv420p"), luma("null")
    # Only the face is compared. Tone mapping each channel cannot restore the green screen.
    face = np.s_[90:250, 190:290]
    error = np.abs(to_grey(frame.rgb()) - converted)[face].mean()
    unconverted_error = np.abs(flat - converted)[face].mean()
    assert error < min(6, unconverted_error / 2)
    assert np.array_equal(frame.rgbx()[..., :3], frame.rgb())


def test_speech_on_the_centre_channel_keeps_its_level(tmp_path):
    speech = read_sound(SPEECH)
    surround = np.zeros((6, len(speech)), np.float32)
    surround[2] = speech
    mixed = read_sound(sound_only(surround).save(tmp_path / "a.wav", layout="5.1"))
    assert mixed.std() == pytest.approx(speech.std(), rel=0.02)


@pytest.mark.parametrize(
    "chunked",
    [
        lambda samples: np.split(samples, 16),
        lambda samples: tuple(np.split(samples, [40_000, 90_000])),
        lambda samples: iter(np.split(np.c_[samples, samples], 2)),
    ],
)
def test_a_list_of_chunks_is_one_sound(recognizer, chunked):
    samples = read_sound(SPEECH)[:96_000]
    whole, joined = (
        recognizer.score(Arrays(audio=audio, sample_rate=16_000))
        for audio in (samples, chunked(samples))
    )
    assert joined == whole


def test_a_list_that_may_be_channels_is_refused():
    with pytest.raises(AffectFusionError, match="may be channels or chunks"):
        Arrays(audio=[np.zeros(16_000)] * 2, sample_rate=16_000)
